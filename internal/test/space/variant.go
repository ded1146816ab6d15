package space

import (
	"fmt"
	"hash/crc64"
	"math/rand/v2"
	"slices"

	"github.com/hotlit/hotlit/elfcheck/verify"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/amdgpu/stepping"
)

// A Variant is the code of a test in one other surrounding.
type Variant struct {
	Name    string
	Program *Program
}

// Variants puts an object's code in each surrounding that applies to one of its
// sites. The details depend on nothing but that code, so they are the same in every run.
func (s *Space) Variants(object []byte, opts verify.Options) (all []Variant, err error) {
	routines, err := s.routinesOf(object, opts)
	if err != nil {
		return nil, err
	}
	body, sites := bodyOf(routines)
	if len(sites) == 0 {
		return nil, nil
	}
	// A test of one patch should not fail for the fault of another, so neighbours are of its own opcodes.
	v := varier{space: s.withOpcodesOf(sites), opts: opts, body: body, padding: paddingOf(routines)}
	for _, surrounding := range Surroundings {
		if site, applies := siteFor(surrounding, sites); applies {
			all = append(all, v.variantIn(surrounding, site))
		}
	}
	// These two join several surroundings.
	all = append(all, Variant{"mixed-banks", v.padded(inMixedBanks(v.scene(sites[0], 0)))})
	return append(all, Variant{"all-live", v.padded(v.withAllLive(v.scene(sites[0], 0)))}), nil
}

// A varier makes scenes of one body.
type varier struct {
	space *Space
	opts  verify.Options
	body  []Line
	// padding is what the test has after its code, for a rewriter that needs the room.
	padding []Line
}

// padded returns a scene's program, with the test's padding after each copy of the body.
func (v varier) padded(s *Scene) *Program {
	p := s.Program()
	for i := range p.Functions {
		f := &p.Functions[i]
		if onlyCalls := s.InFunction && f.Name == kernelName; !onlyCalls {
			f.Lines = append(f.Lines, v.padding...)
		}
	}
	return p
}

// paddingOf returns the s_nop or s_code_end after the last instruction that can run, of the first routine that has any.
func paddingOf(routines []*routine) []Line {
	for _, r := range routines {
		var padding Line
		for _, s := range slices.Backward(r.steps) {
			if s.isReached {
				break
			}
			if s.Op == isa.S_NOP || s.Op == isa.S_CODE_END {
				padding = Line{Inst: s.line().Inst, Copies: padding.Copies + 1}
			}
		}
		if padding.Copies > 0 {
			return []Line{padding}
		}
	}
	return nil
}

// scene leaves what leads up to the site outside the surroundings, so that they come next to the site itself.
func (v varier) scene(site isa.Inst, draw uint64, chosen ...*Surrounding) *Scene {
	start := slices.IndexFunc(v.body, func(l Line) bool { return l.Inst == site })
	rng := rand.New(rand.NewPCG(fingerprint(v.body), draw))
	scene := v.space.Surround(v.body[start:], site, rng, chosen...)
	scene.prepend(v.body[:start]...)
	return scene
}

// variantIn draws again if the details have undone the surrounding, as a look-alike does that is a true cure.
func (v varier) variantIn(surrounding *Surrounding, site isa.Inst) Variant {
	const draws, roomySled = 4, 256
	variant := Variant{Name: surrounding.Name}
	if variant.Name == "pool" { // Scripts know the variant's files by this name.
		variant.Name = "no-sled"
	}
	for draw := range uint64(draws) {
		scene := v.scene(site, draw, surrounding)
		if scene.Sled > 0 { // A test has this one try, so the sled must be long enough to be used.
			scene.Sled = roomySled
		}
		if surrounding.group == "room" {
			variant.Program = scene.Program()
		} else {
			variant.Program = v.padded(scene)
		}
		if surrounding.isCostly || v.isIn(variant.Program, surrounding) {
			break
		}
	}
	return variant
}

func (v varier) isIn(p *Program, surrounding *Surrounding) bool {
	sightings, _ := v.space.Survey(p.Object(), v.opts)
	return slices.ContainsFunc(sightings, func(s Sighting) bool { return slices.Contains(s.Surroundings, surrounding) })
}

// siteFor chooses the last site for a surrounding that is about what follows, and else the first.
func siteFor(surrounding *Surrounding, sites []isa.Inst) (isa.Inst, bool) {
	fitting := slices.DeleteFunc(slices.Clone(sites), func(in isa.Inst) bool { return !surrounding.AppliesTo(in) })
	switch {
	case len(fitting) == 0:
		return isa.Inst{}, false
	case surrounding.group == "next":
		return fitting[len(fitting)-1], true
	}
	return fitting[0], true
}

func inMixedBanks(s *Scene) *Scene {
	// No source shares its bank with another, and none is in bank 0.
	const mixed = isa.Mode(0x79)
	s.moveBanks(func() isa.Mode { return mixed })
	return s
}

// withAllLive leaves a rewriter no register to work with.
func (v varier) withAllLive(s *Scene) *Scene {
	liveSCC(s)
	// An entry stub may use any SGPR that a kernel is not given, so the kernel has to set them before it reads them.
	if v.opts.Flags&stepping.EntryTrampolines != 0 {
		scalars := run(isa.S0, isa.NumSGPRs)
		scalars.Add(isa.VCCLo, 2)
		for r := range scalars.All() {
			s.prepend(Line{Inst: isa.Encode(isa.V_READFIRSTLANE_B32, r.Operand(), isa.V0.Operand())})
		}
	}
	everything := run(isa.V0, isa.NumVGPRs)
	everything.Add(isa.S0, isa.NumSGPRs)
	everything.Add(isa.VCCLo, 2)
	everything.Add(isa.M0, 1)
	s.Ending = readsOf(everything)
	return s
}

func (s *Space) withOpcodesOf(sites []isa.Inst) *Space {
	part := &Space{recipes: s.recipes}
	isForeign := func(f Form) bool { return !slices.ContainsFunc(sites, func(in isa.Inst) bool { return in.Op == f.Op }) }
	for _, e := range s.errata {
		own := *e
		own.forms = slices.DeleteFunc(slices.Clone(e.forms), isForeign)
		part.errata = append(part.errata, &own)
	}
	return part
}

func fingerprint(body []Line) uint64 {
	var code []byte
	for _, l := range body {
		code = l.Inst.Append(code)
	}
	return crc64.Checksum(code, crc64.MakeTable(crc64.ISO))
}

// longestBody bounds the lines of a variant's body, so that a branch can pass it and a test stays quick.
const longestBody = 1000

// bodyOf joins the code of the routines that have sites. One that cannot be
// moved gives its sites alone. If none has a site, every instruction stands for one.
func bodyOf(routines []*routine) (body []Line, sites []isa.Inst) {
	hasSites := slices.ContainsFunc(routines, func(r *routine) bool { return len(r.sites) > 0 })
	for _, r := range routines {
		if hasSites && len(r.sites) == 0 {
			continue
		}
		own := r.siteLines()
		own = own[:min(len(own), longestBody-len(body))]
		lines, canMove := r.lines()
		if !canMove || len(body)+len(lines) > longestBody {
			lines = own
		}
		body = append(body, lines...)
		if !hasSites {
			own = lines
		}
		for _, l := range own {
			if l.Label == "" {
				sites = append(sites, l.Inst)
			}
		}
	}
	return body, sites
}

func (s step) line() Line {
	in := s.Inst
	in.Addr = 0
	return Line{Inst: in, Mode: s.mode}
}

// siteLines leaves out the sites that jump.
func (r *routine) siteLines() (lines []Line) {
	for _, i := range r.sites {
		if s := r.steps[i]; canStandAlone(s.Op) {
			lines = append(lines, s.line())
		}
	}
	return lines
}

// lines returns the code that can run, without the bank switches, which a
// scene puts back, and without the last s_endpgm, so that more code can follow.
func (r *routine) lines() (lines []Line, canMove bool) {
	label := func(i int) string { return fmt.Sprintf(".Lat%x", uint64(r.steps[i].Addr)) }
	for i, s := range r.steps {
		if !s.isReached && s.patch == "" {
			continue
		}
		isShortBranch := s.target != noStep && s.Op != isa.S_ADD_PC_I64
		usesAddress := !isShortBranch && (s.UsesPC() || s.Flow() == isa.IndirectJump)
		if usesAddress || !s.isReached { // A site that no branch leads to is reached by its address.
			return nil, false
		}
		if s.isBranchTarget {
			lines = append(lines, Line{Label: label(i), Mode: s.mode})
		}
		switch {
		case isShortBranch:
			lines = append(lines, Line{Inst: isa.Encode(s.Op), Target: label(s.target)})
		case s.Op != isa.S_SET_VGPR_MSB:
			lines = append(lines, s.line())
		}
	}
	if last := len(lines) - 1; last >= 0 && lines[last].Inst.Op == isa.S_ENDPGM {
		lines = lines[:last]
	}
	return lines, true
}
