// Package stepping reads what a rewrite is asked for: the ISA names of its
// source and its target, and its flags. Package hotswap exports all of it.
package stepping

import (
	"fmt"
	"slices"
	"strings"
)

// GFX1250 is the unmarked ISA name: B0 as a source, A0 as a target.
const GFX1250 = "amdgcn-amd-amdhsa--gfx1250"

const steppingFeature = "gfx1250-b0-specific"

// A Stepping is a revision of gfx1250.
type Stepping uint8

// The steppings. Processors other than gfx1250 are always Unmarked.
const (
	Unmarked Stepping = iota
	A0
	B0
)

// An ISA is a parsed ISA name.
type ISA struct {
	Processor string
	Stepping  Stepping
}

// ParseISA reads amdgcn-amd-amdhsa--PROCESSOR[:FEATURE(+|-)]... for a
// processor that hotswap serves.
func ParseISA(name string) (ISA, error) {
	id, ok := strings.CutPrefix(name, "amdgcn-amd-amdhsa--")
	if !ok {
		id, ok = strings.CutPrefix(name, "amdgcn-amd-amdhsa-unknown-")
	}
	if !ok {
		return ISA{}, fmt.Errorf("ISA name %q does not start with amdgcn-amd-amdhsa--", name)
	}
	parts := strings.Split(id, ":")
	isa := ISA{Processor: parts[0]}
	if !slices.Contains([]string{"gfx1250", "gfx1251", "gfx12-5-generic"}, isa.Processor) {
		return ISA{}, fmt.Errorf("ISA name %q: the processor is not gfx1250, gfx1251 or gfx12-5-generic", name)
	}
	var seen []string
	for _, part := range parts[1:] {
		feature, on := strings.CutSuffix(part, "+")
		if !on {
			if feature, ok = strings.CutSuffix(part, "-"); !ok {
				return ISA{}, fmt.Errorf("ISA name %q: feature %q does not end in + or -", name, part)
			}
		}
		switch {
		case slices.Contains(seen, feature):
			return ISA{}, fmt.Errorf("ISA name %q repeats feature %q", name, feature)
		case feature == steppingFeature && isa.Processor == "gfx1250":
			isa.Stepping = A0
			if on {
				isa.Stepping = B0
			}
		case feature != "xnack" && feature != "sramecc":
			return ISA{}, fmt.Errorf("ISA name %q: %s has no feature %q", name, isa.Processor, feature)
		}
		seen = append(seen, feature)
	}
	return isa, nil
}

// ParsePair reads the two ISA names of a rewrite. On gfx1250 it marks an
// unmarked source B0 and an unmarked target A0, as comgr does.
func ParsePair(source, target string) (from, to ISA, err error) {
	if from, err = ParseISA(source); err != nil {
		return ISA{}, ISA{}, err
	}
	if to, err = ParseISA(target); err != nil {
		return ISA{}, ISA{}, err
	}
	if from.Processor != to.Processor {
		return ISA{}, ISA{}, fmt.Errorf("cannot rewrite from %s to %s: the processors differ", from.Processor, to.Processor)
	}
	if from.Processor == "gfx1250" {
		if from.Stepping == Unmarked {
			from.Stepping = B0
		}
		if to.Stepping == Unmarked {
			to.Stepping = A0
		}
	}
	return from, to, nil
}

// Flags ask for more than the default patches.
type Flags uint64

// The flags that comgr knows.
const (
	EntryTrampolines Flags = 1 << iota
	StrictMode
)
