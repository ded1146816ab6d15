package errata

import (
	"slices"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A Profile is the errata that one rewriter sets out to avoid.
type Profile struct {
	// Base names the built-in profile that this one is, or starts from.
	Base   string
	Errata []*Erratum
	// Dropped has the errata of the base that a file has taken out. Their instructions may stay or change.
	Dropped []*Erratum
	Habits  Habits
	// Text is an errata file that parses to this profile.
	Text string
}

// Habits are what a rewriter is known to leave stale. They are faults only where they can do harm.
type Habits struct {
	// KeepsMetadata says that the note is never edited: not its register counts, its sizes or its revision.
	KeepsMetadata bool
}

// Comgr is the default profile.
var Comgr = builtIn("comgr", Habits{},
	&sClause,
	&barrierIsFirst,
	&clusterLoad,
	&clusterMask,
	&tensorMask,
	&dsTwoAddress,
	&dsAddTID,
	&wmmaHazard,
	&wmmaSplit,
	&wmmaScale16,
	&vop3px2Src2,
	&e5m3,
	&addPC,
)

// Rocjitsu comes from reading rocjitsu's source, and has not met the program.
var Rocjitsu = builtIn("rocjitsu", Habits{KeepsMetadata: true},
	&sClause,
	&clusterBarrier,
	&clusterLoad,
	&clusterMask,
	&tensorMask,
	&dsTwoAddress,
	&dsAddTID,
	&modeWrite,
	&flatScratchBase,
	&wmmaSpacing,
	&wmmaSplit,
	&wmmaScale16Rows,
	&wmmaUnscaled,
	&vop3px2Src2,
	&wmmaCompletion,
	&e5m3Magnitude,
)

var builtIns = []*Profile{Comgr, Rocjitsu, builtIn("none", Habits{})}

func builtIn(name string, habits Habits, errata ...*Erratum) *Profile {
	return &Profile{Base: name, Errata: errata, Habits: habits, Text: file{Version: fileVersion, Base: name}.text()}
}

// Names returns the names of the built-in profiles.
func Names() []string {
	var names []string
	for _, p := range builtIns {
		names = append(names, p.Base)
	}
	return names
}

// Named returns a built-in profile, or nil.
func Named(name string) *Profile {
	if i := slices.Index(Names(), name); i >= 0 {
		return builtIns[i]
	}
	return nil
}

// Rival returns the same changes to the other rewriter's profile, or nil if p starts from neither's.
func (p *Profile) Rival() *Profile {
	base := map[string]*Profile{Comgr.Base: Rocjitsu, Rocjitsu.Base: Comgr}[p.Base]
	if base == nil {
		return nil
	}
	rival := base.without(namesOf(p.Dropped))
	for _, e := range p.Errata {
		if e.Custom {
			rival.Errata = append(rival.Errata, e)
		}
	}
	return rival
}

// without returns a profile that starts from p, and drops the named errata.
func (p *Profile) without(names []string) *Profile {
	less := &Profile{Base: p.Base, Habits: p.Habits}
	for _, e := range p.Errata {
		if slices.Contains(names, e.Name) {
			less.Dropped = append(less.Dropped, e)
		} else {
			less.Errata = append(less.Errata, e)
		}
	}
	return less
}

// Match returns the first of the profile's errata that is about an instruction, or nil.
func (p *Profile) Match(in *isa.Inst) *Erratum {
	for _, e := range p.Errata {
		if e.Matches(in) {
			return e
		}
	}
	return nil
}

func namesOf(errata []*Erratum) []string {
	var names []string
	for _, e := range errata {
		names = append(names, e.Name)
	}
	return names
}
