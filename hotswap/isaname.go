package hotswap

import "github.com/hotlit/hotlit/internal/amdgpu/stepping"

// These live in a package of their own, so that the verifier can use them
// without linking the back ends.

// GFX1250 is the unmarked ISA name: B0 as a source, A0 as a target.
const GFX1250 = stepping.GFX1250

// A Stepping is a revision of gfx1250.
type Stepping = stepping.Stepping

// The steppings. Processors other than gfx1250 are always Unmarked.
const (
	Unmarked = stepping.Unmarked
	A0       = stepping.A0
	B0       = stepping.B0
)

// An ISA is a parsed ISA name. Its fields are Processor, a string, and Stepping.
type ISA = stepping.ISA

// Flags ask for more than the default patches. They are the bits of a uint64.
type Flags = stepping.Flags

// The flags that comgr knows.
const (
	EntryTrampolines = stepping.EntryTrampolines
	StrictMode       = stepping.StrictMode
)

// ParseISA reads amdgcn-amd-amdhsa--PROCESSOR[:FEATURE(+|-)]... for a
// processor that hotswap serves.
func ParseISA(name string) (ISA, error) { return stepping.ParseISA(name) }

// ParsePair reads the two ISA names of a rewrite. On gfx1250 it marks an
// unmarked source B0 and an unmarked target A0, as comgr does.
func ParsePair(source, target string) (from, to ISA, err error) {
	return stepping.ParsePair(source, target)
}
