package builtin

import (
	"strings"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// spacing finds the instructions that follow a WMMA too closely.
type spacing struct {
	// nopsBefore and nopsAfter are how many v_nop an instruction is to get.
	nopsBefore, nopsAfter map[isa.Addr]int
	// spareSteps is how many more steps the searches may take, which keeps them linear.
	spareSteps int
	// The searches reuse these.
	found []conflict
	paths []path
}

func newSpacing(p *program) spacing {
	return spacing{nopsBefore: map[isa.Addr]int{}, nopsAfter: map[isa.Addr]int{}, spareSteps: len(p.file.Data)}
}

// A conflict is a place that comes some slots too soon after a WMMA.
type conflict struct {
	addr    isa.Addr
	missing int
	// isVALU is false for another WMMA, and where a path leads out of sight.
	isVALU bool
}

// A path leads from a WMMA to addr, through some slots.
type path struct {
	addr  isa.Addr
	slots int
	mode  isa.Mode
}

// missingSlots returns how many v_nop must follow a WMMA so that nothing conflicts with it.
func (p *plan) missingSlots(wmma *isa.Inst, regs *use, slots int) (missing int) {
	for _, c := range p.conflicts(wmma, regs, slots) {
		missing = max(missing, c.missing)
	}
	return missing
}

// conflicts returns the first conflict on each path from a WMMA that needs some slots.
// The list is valid until the next call.
func (p *plan) conflicts(wmma *isa.Inst, regs *use, slots int) []conflict {
	const ownSteps = 64
	p.spareSteps += ownSteps
	p.found, p.paths = p.found[:0], append(p.paths[:0], path{wmma.End(), 0, p.modeAt(wmma.Addr)})
	var fewest map[isa.Addr]int // the slots with which each branch target has been reached
	for len(p.paths) > 0 {
		at := p.paths[len(p.paths)-1]
		p.paths = p.paths[:len(p.paths)-1]
		if p.has(at.addr, isTarget) {
			if before, seen := fewest[at.addr]; seen && before <= at.slots {
				continue
			}
			if fewest == nil {
				fewest = map[isa.Addr]int{}
			}
			fewest[at.addr], at.mode = at.slots, p.modeAt(at.addr)
		}
		p.follow(at, regs, slots)
	}
	return p.found
}

// follow takes one step along a path.
func (p *plan) follow(at path, regs *use, slots int) {
	report := func(missing int, isVALU bool) {
		if missing > 0 {
			p.found = append(p.found, conflict{at.addr, missing, isVALU})
		}
	}
	if !p.has(at.addr, isInst) || p.spareSteps == 0 {
		report(slots-at.slots, false)
		return
	}
	p.spareSteps--
	var in isa.Inst
	p.decode(&in, at.addr)
	switch {
	case !in.Family.IsVALU():
		at.mode = in.NextMode(at.mode)
	case in.Op.IsMatrix() && multiplies(&in, at.mode, &regs.writes):
		report(slots+1-at.slots, false)
		return
	case at.slots == slots:
		return
	case !in.Op.IsMatrix() && dependsOn(&in, at.mode, regs):
		report(slots-at.slots, true)
		return
	default:
		at.slots++
	}
	flow := in.Flow()
	if flow == isa.Next || flow == isa.CondBranch {
		p.paths = append(p.paths, path{in.End(), at.slots, at.mode})
	}
	if flow == isa.Next || flow == isa.Stop {
		return
	}
	if target, known := p.target(&in); known {
		p.paths = append(p.paths, path{target, at.slots, at.mode})
	} else {
		report(slots-at.slots, false)
	}
}

// dependsOn reports whether in reads the result of a WMMA, or writes any of its registers.
func dependsOn(in *isa.Inst, mode isa.Mode, wmma *use) bool {
	var buf [12]isa.Access
	for _, a := range in.AppendAccesses(buf[:0], mode) {
		for r := a.Reg; r < a.Reg+isa.Reg(a.Count) && r.IsVGPR(); r++ {
			if wmma.writes.Has(r) || a.Write && wmma.reads.Has(r) {
				return true
			}
		}
	}
	return false
}

// multiplies reports whether a WMMA takes any of the registers as A, B or its sparse index.
func multiplies(wmma *isa.Inst, mode isa.Mode, regs *isa.RegSet) bool {
	roles := []isa.Role{isa.Src0, isa.Src1, isa.Src2}
	if !strings.HasPrefix(wmma.Mnemonic(), "v_swmmac") {
		roles = roles[:2]
	}
	for _, role := range roles {
		o := wmma.Operand(role, mode)
		// In an unknown mode regs holds every bank, so bank 0 stands for them.
		for r := o.Reg; r < o.Reg+isa.Reg(o.Width) && o.IsVGPR() && r.IsVGPR(); r++ {
			if regs.Has(r) {
				return true
			}
		}
	}
	return false
}
