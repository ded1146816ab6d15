// Package finding has what a rule says about a rewrite, before it is put into words.
package finding

import (
	"fmt"

	"github.com/hotlit/hotlit/elfcheck/verify/internal/image"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A Verdict is a rule's answer. A greater one is worse.
type Verdict uint8

// The verdicts, in the order of the public ones.
const (
	OK Verdict = iota
	Unproven
	Wrong
)

// WrongUnless returns Wrong, or Unproven if there is doubt.
func WrongUnless(doubt bool) Verdict {
	if doubt {
		return Unproven
	}
	return Wrong
}

// WrongIf returns the verdict on a fault that is there, may be there or is not.
func WrongIf(fault image.Answer) Verdict {
	return [...]Verdict{image.No: OK, image.Maybe: Unproven, image.Yes: Wrong}[fault]
}

// A Kind names a kind of finding in a few words joined by hyphens. Users store
// kinds, so one is never respelt, and it holds no address, register or name.
type Kind string

// NotFollowed is the kind for code that could not be followed at all.
const NotFollowed Kind = "not-followed"

// A Place is what a finding is about: an instruction, a kernel, an address or,
// if it is zero, the whole object.
type Place struct {
	// Image holds the instruction at Addr. It is nil if the place is no instruction.
	Image *image.Image
	Addr  isa.Addr
	// Kernel is for a place that is no instruction.
	Kernel string
}

// At returns the place of the instruction at addr, in the input or in the output.
func At(m *image.Image, addr isa.Addr) Place { return Place{Image: m, Addr: addr} }

// A Finding is a place where a rule is broken or cannot be decided.
type Finding struct {
	Verdict Verdict
	Kind    Kind
	Place
	// Format and Args are the reason. Most findings are only counted, and never formatted.
	Format string
	Args   []any
}

// New returns a finding.
func New(v Verdict, kind Kind, at Place, format string, args ...any) Finding {
	return Finding{Verdict: v, Kind: kind, Place: at, Format: format, Args: args}
}

// Reason returns the finding in words.
func (f *Finding) Reason() string { return fmt.Sprintf(f.Format, f.Args...) }

// Soften makes a Wrong finding Unproven, because it rests on an assumption.
func (f *Finding) Soften(assumption string) {
	if f.Verdict == Wrong {
		f.Verdict, f.Format = Unproven, assumption+": "+f.Format
	}
}
