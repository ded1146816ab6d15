package builtin

import (
	"slices"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// An assembler turns the steps of one replacement into bytes, and switches banks between them.
type assembler struct {
	prog  *program
	site  isa.Addr
	mode  isa.Mode
	code  []byte
	count int // of the instructions in code
	last  isa.Op
	uses  []use
}

func (a *assembler) start(p *program, site isa.Addr, mode isa.Mode) {
	*a = assembler{prog: p, site: site, mode: mode, code: a.code[:0], uses: a.uses}
}

func (a *assembler) add(insts ...isa.Inst) {
	for i := range insts {
		a.code, a.last = insts[i].Append(a.code), insts[i].Op
	}
	a.count += len(insts)
}

func (a *assembler) addNops(n int) {
	for range n {
		a.add(vectorNop)
	}
}

func (a *assembler) switchMode(to isa.Mode) {
	if to == a.mode {
		return
	}
	before := a.last
	if a.count == 0 {
		in, _ := a.prog.previous(a.site)
		before = in.Op
	}
	// A switch that directly follows a write of MODE is lost.
	if before == isa.S_SETREG_IMM32_B32 {
		a.add(scalarNop)
	}
	a.add(isa.SetMode(a.mode, to))
	a.mode = to
}

func (a *assembler) addFence(f fence) {
	if f.replay {
		a.add(waitForReplay)
	}
	if f.vectorLoads {
		a.add(waitForVectorLoads)
	}
	if f.scalarLoads {
		a.add(waitForScalarLoads)
	}
	if f.expert {
		a.add(waitInExpertMode)
	}
	a.addNops(f.slots)
}

// usesOf returns a list that is valid until the next call.
func (a *assembler) usesOf(steps []step) []use {
	a.uses = slices.Grow(a.uses[:0], len(steps))[:len(steps)]
	for i := range steps {
		a.uses[i].set(&steps[i].Inst, steps[i].mode)
	}
	return a.uses
}

// addStep adds an instruction with all that must stand directly beside it.
func (a *assembler) addStep(st *step, u unit) {
	a.switchMode(st.mode)
	before, after := escort(&st.Inst)
	if u == scalarMemory {
		// Scalar loads that are adjacent replay together, so none may overwrite a source of another.
		before, after = []isa.Inst{scalarNop}, []isa.Inst{scalarNop}
	}
	a.add(before...)
	a.add(st.Inst)
	a.add(after...)
}

// touchSource moves an instruction's first source onto itself, which parts it from a v_cmpx as v_nop would not.
func (a *assembler) touchSource(st *step) error {
	source := st.Operand(isa.Src0, st.mode)
	move, mode, err := isa.Fit(isa.V_MOV_B32, st.mode, source, source)
	a.switchMode(mode)
	a.add(move)
	return err
}
