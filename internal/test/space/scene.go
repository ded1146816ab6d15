package space

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/amdgpu/tinyelf"
)

// A Line is an instruction or a label.
type Line struct {
	// Label, if set, is all that the line holds beside Mode.
	Label string
	Inst  isa.Inst
	// Mode has the banks of the instruction's VGPRs, or those in force at the label. Switches are added as needed.
	Mode isa.Mode
	// Target is the label or function to which a branch or a call leads.
	Target string
	// Copies, if above 1, repeats an instruction that neither reads nor writes a register.
	Copies int
	// OpensClause puts this memory instruction, and those of its sort that follow, in an s_clause.
	OpensClause bool
}

// A Scene is some instructions under test, and what has been put around them.
// It says nothing of waits, spacing or bank switches, so any of its lines can be taken out.
type Scene struct {
	// Before, Body and After run in turn. Site is the instruction of Body that the surroundings are chosen for.
	Before, Body, After []Line
	Site                isa.Inst
	// Ending runs last, and always in the kernel.
	Ending []Line
	// InFunction puts all but the ending in a device function. Twice adds a second kernel with the same body.
	InFunction, Twice bool
	// Sled counts the s_nop after the end, and Far adds more code than a branch can pass.
	Sled int
	Far  bool
	// VGPRs and SGPRs are the least counts to declare. Crowded declares the largest workgroup that fits.
	VGPRs, SGPRs int
	Crowded      bool

	space  *Space
	rng    *rand.Rand
	mode   isa.Mode
	labels int
}

// Lines returns an instruction with whatever must go with it: a clause's loads, or a barrier's wait.
func Lines(in isa.Inst, mode isa.Mode) []Line {
	switch {
	case in.Op == isa.S_CLAUSE:
		const lengthMask = 63
		var loads []Line
		for i := range isa.Reg(in.Imm()&lengthMask) + 1 {
			loads = append(loads, Line{Inst: globalLoad(isa.V0+1+i, isa.V0), Mode: mode, OpensClause: i == 0})
		}
		return loads
	case isBarrierSignal(in.Op) && in.Operand(isa.Src0, 0).Kind == isa.Constant:
		return []Line{{Inst: in}, {Inst: isa.Encode(isa.S_BARRIER_WAIT).WithImm(uint16(in.Operand(isa.Src0, 0).Value))}}
	}
	return []Line{{Inst: in, Mode: mode}}
}

// Surround returns a scene that has body in some surroundings, whose details are drawn by chance.
// site is the instruction of body that they are about. One that does not apply to it is left out.
func (s *Space) Surround(body []Line, site isa.Inst, rng *rand.Rand, chosen ...*Surrounding) *Scene {
	scene := &Scene{Body: slices.Clone(body), Site: site, space: s, rng: rng}
	if i := slices.IndexFunc(body, func(l Line) bool { return l.Inst == site }); i >= 0 {
		scene.mode = body[i].Mode
	}
	for _, surrounding := range Surroundings { // They are listed from the inside out.
		if slices.Contains(chosen, surrounding) && surrounding.AppliesTo(site) {
			surrounding.add(scene)
		}
	}
	return scene
}

func (s *Scene) line(in isa.Inst) Line { return Line{Inst: in, Mode: s.mode} }

func (s *Scene) prepend(lines ...Line) { s.Before = slices.Concat(lines, s.Before) }

func (s *Scene) append(lines ...Line) { s.After = append(s.After, lines...) }

func (s *Scene) newLabel(purpose string) Line {
	s.labels++
	return Line{Label: fmt.Sprintf(".L%s%d", purpose, s.labels), Mode: s.mode}
}

func branch(op isa.Op, to Line) Line { return Line{Inst: isa.Encode(op), Target: to.Label} }

func (s *Scene) lines() []Line { return slices.Concat(s.Before, s.Body, s.After) }

// used returns every register that the scene names.
func (s *Scene) used() isa.RegSet { return registersOf(slices.Concat(s.lines(), s.Ending)) }

func registersOf(lines []Line) (used isa.RegSet) {
	const widestOperand = 32
	var accesses []isa.Access
	for _, l := range lines {
		if l.Label != "" {
			continue
		}
		accesses = l.Inst.AppendAccesses(accesses[:0], l.Mode)
		for _, a := range accesses {
			if a.Count <= widestOperand { // A longer run is all that M0 could index.
				used.Add(a.Reg, int(a.Count))
			}
		}
	}
	return used
}

// spare returns one of the first registers from first on that the scene does not name, which a rewriter may well take for free.
// If there is none, it returns the last before end.
func (s *Scene) spare(first, end isa.Reg) isa.Reg {
	used, skip := s.used(), s.rng.IntN(3)
	for r := first; r < end; r++ {
		if used.Has(r) {
			continue
		}
		if skip--; skip < 0 {
			return r
		}
	}
	return end - 1
}

func (s *Scene) spareVGPR() isa.Reg { return s.spare(isa.V0, isa.BankSize) }

// lastPlainSGPR comes before those that stand for the flat scratch base.
const lastPlainSGPR = isa.S0 + 101

func (s *Scene) spareSGPR() isa.Reg { return s.spare(isa.S0+2, lastPlainSGPR) }

// The names of the functions of a scene's program.
const (
	kernelName   = "kernel"
	functionName = "function"
	secondName   = "second"
)

// Program returns the scene's code, with the waits, spacing and bank switches that it needs.
func (s *Scene) Program() *Program {
	end := Line{Inst: isa.Encode(isa.S_ENDPGM)}
	var far, sled []Line
	if s.Far {
		// The longer the instruction, the fewer a rewriter has to decode.
		const branchReach = 128 << 10
		filler := isa.Encode(isa.V_CMP_EQ_U32_E64, isa.Null.Operand(), isa.Const(0x1234), isa.Const(0))
		far = []Line{{Inst: filler, Copies: (branchReach + 1000) / int(filler.Size)}}
	}
	if s.Sled > 0 {
		sled = []Line{{Inst: isa.Nop(0), Copies: s.Sled}}
	}

	kernel := slices.Concat(s.lines(), s.Ending, far, []Line{end})
	if sled != nil { // A stanza's kernel always ends in s_endpgm.
		kernel = slices.Concat(kernel, sled, []Line{end})
	}
	var function []Line
	if link, ok := s.linkPair(); s.InFunction && ok {
		call := Line{Inst: isa.Encode(isa.S_CALL_I64, link.Operand()), Target: functionName}
		kernel = slices.Concat([]Line{call}, s.Ending, []Line{end})
		function = slices.Concat(s.lines(), far, []Line{{Inst: isa.Encode(isa.S_SET_PC_I64, link.Operand())}}, sled)
	}
	p := &Program{}
	p.add(kernelName, kernel, s.declare(slices.Concat(kernel, function)))
	if function != nil {
		p.add(functionName, function, nil)
	}
	if s.Twice {
		// Its counts are as low as they can be, so that they differ from the first kernel's.
		second := append(withOtherLabels(s.Body), end)
		p.add(secondName, second, new(Scene).declare(slices.Concat(second, function)))
	}
	return p
}

func withOtherLabels(lines []Line) []Line {
	lines = slices.Clone(lines)
	for i := range lines {
		for _, name := range []*string{&lines[i].Label, &lines[i].Target} {
			if *name != "" {
				*name += "_" + secondName
			}
		}
	}
	return lines
}

// linkPair returns two SGPRs for a return address: the usual ones, unless the function names them.
func (s *Scene) linkPair() (isa.Reg, bool) {
	const usual = isa.S0 + 30
	used := registersOf(s.lines())
	for r := usual; r < lastPlainSGPR; r += 2 {
		if !used.Has(r) && !used.Has(r+1) {
			return r, true
		}
	}
	return 0, false
}

// The limits of a compute unit.
const (
	waveSize         = 32
	simdsPerUnit     = 4
	largestWorkgroup = 1024
	// smallWorkgroup has one wave for each SIMD, and so fits with any number of registers.
	smallWorkgroup = waveSize * simdsPerUnit
)

func roundUpVGPRs(count int) int {
	return (count + tinyelf.VGPRGranule - 1) / tinyelf.VGPRGranule * tinyelf.VGPRGranule
}

// wavesThatFit returns how many waves of a workgroup one SIMD can hold.
func wavesThatFit(vgprs int) int {
	return min(isa.NumVGPRs/roundUpVGPRs(vgprs), largestWorkgroup/smallWorkgroup)
}

// declare returns what a kernel with these lines has to declare.
func (s *Scene) declare(lines []Line) *Counts {
	c := countsOf(lines)
	c.VGPRs, c.SGPRs = max(c.VGPRs, s.VGPRs), max(c.SGPRs, s.SGPRs)
	if s.Crowded {
		c.WorkgroupSize = wavesThatFit(c.VGPRs) * smallWorkgroup
	}
	return &c
}
