package rules

import (
	"github.com/hotlit/hotlit/elfcheck/verify/internal/image"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A Request is what a rewrite has to achieve, and what it may do for that.
type Request struct {
	// ToA0 asks for every patch, StrictB0 for B0's tensor mask, and Entry for the entry workaround.
	ToA0, StrictB0, Entry bool
	// MayChange reports whether an instruction of the input is a trigger.
	MayChange func(*image.Image, *isa.Inst) bool
	// MayPad reports whether waits and nops may go before an instruction of the input that is no trigger.
	MayPad func(*image.Image, *isa.Inst) bool
	// KeepsMetadata says that the rewriter leaves the metadata as it is.
	KeepsMetadata bool
}

// shared is the work that several rules of a Pass need.
type shared struct{}
