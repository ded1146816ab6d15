package verify

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

// A term stands for a 32-bit value. Term r is what register r held when the window began.
type term int32

// numSlots leaves room for a damaged tuple that runs past the last register.
const numSlots = isa.NumRegs + 32

// A registers gives each register its term.
type registers [numSlots]term

// terms holds the registers of both runs, and how their values came about.
type terms struct {
	want, have registers
	touched    isa.RegSet
	nodes      []node
	ops        []operation
	bindings   []binding
}

// A node says what a term is.
type node struct {
	origin origin
	// reg is the register that first held it.
	reg isa.Reg
	// value is a constant's bits, or a computed term's index in ops.
	value uint32
}

type origin uint8

const (
	given    origin = iota // by the program: it could be anything
	loaded                 // from LDS, by a replacement
	constant               // known on this path
	computed
)

// An operation is an instruction with the terms that it read and wrote.
type operation struct {
	isa.Inst
	mode          isa.Mode
	reads, writes []binding
}

type binding struct {
	reg  isa.Reg
	term term
}

func (t *terms) reset() {
	if t.nodes == nil {
		for r := range isa.Reg(numSlots) {
			t.want[r], t.have[r], t.nodes = term(r), term(r), append(t.nodes, node{reg: r})
		}
	}
	for r := range t.touched.All() {
		t.want[r], t.have[r] = term(r), term(r)
	}
	t.touched, t.nodes, t.ops, t.bindings = isa.RegSet{}, t.nodes[:numSlots], t.ops[:0], t.bindings[:0]
}

func (t *terms) make(n node) term {
	t.nodes = append(t.nodes, n)
	return term(len(t.nodes) - 1)
}

func (t *terms) constant(value uint32) term { return t.make(node{origin: constant, value: value}) }

func (t *terms) set(regs *registers, r isa.Reg, value term) {
	if r != isa.Null {
		regs[r] = value
		t.touched.Add(r, 1)
	}
}

// agree gives a register a new value that is the same in both runs.
func (t *terms) agree(r isa.Reg) {
	value := t.make(node{reg: r})
	t.set(&t.want, r, value)
	t.have[r] = t.want[r]
}

// produce gives an operand of the output new terms in a row, and returns the first.
func (t *terms) produce(o isa.Operand, from origin) term {
	first := term(len(t.nodes))
	for r := o.Reg; r < o.Reg+isa.Reg(o.Width); r++ {
		t.set(&t.have, r, t.make(node{origin: from, reg: r}))
	}
	return first
}

// apply runs an instruction on terms. A copy keeps its source's, so that saving and restoring cancel.
func (t *terms) apply(regs *registers, in *isa.Inst, mode isa.Mode, accesses []isa.Access) {
	if moves, n := t.copies(regs, in, mode); n > 0 {
		for _, m := range moves[:n] {
			t.set(regs, m.reg, m.term)
		}
		return
	}
	first := len(t.bindings)
	for _, a := range accesses {
		for r := a.Reg; a.Read && r < a.Reg+isa.Reg(a.Count); r++ {
			t.bindings = append(t.bindings, binding{r, regs[r]})
		}
	}
	middle := len(t.bindings)
	for _, a := range accesses {
		for r := a.Reg; a.Write && r < a.Reg+isa.Reg(a.Count); r++ {
			t.set(regs, r, t.make(node{computed, r, uint32(len(t.ops))}))
			t.bindings = append(t.bindings, binding{r, regs[r]})
		}
	}
	t.ops = append(t.ops, operation{*in, mode, t.bindings[first:middle], t.bindings[middle:]})
}

// copies returns what an instruction moves, if that is all that it does.
func (t *terms) copies(regs *registers, in *isa.Inst, mode isa.Mode) (moves [2]binding, n int) {
	switch in.Op.Base() {
	case isa.V_DUAL:
		x, y, _ := in.Halves()
		first, i := t.copies(regs, &x, mode)
		second, j := t.copies(regs, &y, mode)
		if i == 1 && j == 1 {
			return [2]binding{first[0], second[0]}, 2
		}
	case isa.S_MOV_B32, isa.S_MOV_B64, isa.V_MOV_B32, isa.V_MOV_B64:
		dst, src := in.Operand(isa.Dst, mode), in.Operand(isa.Src0, mode)
		_, dpp := in.DPP()
		modified := dpp || src.Neg || src.Abs || in.Clamp() || in.OMod() != 0 || in.OpSel() != 0
		if modified || src.Kind != isa.Register || src.Reg == isa.Null || src.Reg == isa.SCC || dst.Width == 2 && (src.Reg|dst.Reg)%2 != 0 {
			break
		}
		return [2]binding{{dst.Reg, regs[src.Reg]}, {dst.Reg + 1, regs[src.Reg+1]}}, int(dst.Width)
	case isa.V_READLANE_B32:
		// An SGPR can be saved in a lane.
		if src := in.Operand(isa.Src0, mode); src.IsVGPR() {
			write, lane := t.producer(regs[src.Reg]), in.Operand(isa.Src1, mode)
			if write != nil && write.Op == isa.V_WRITELANE_B32 && lane.Kind == isa.Constant && write.Operand(isa.Src1, 0) == lane {
				if saved, ok := write.read(write.Operand(isa.Src0, 0)); ok {
					return [2]binding{{in.Operand(isa.Dst, mode).Reg, saved}}, 1
				}
			}
		}
	}
	return moves, 0
}

// producer returns the operation that computed a term, or nil.
func (t *terms) producer(value term) *operation {
	if n := t.nodes[value]; n.origin == computed {
		return &t.ops[n.value]
	}
	return nil
}

// read returns the term that the operation read from a register operand.
func (op *operation) read(o isa.Operand) (term, bool) {
	for _, b := range op.reads {
		if o.Kind == isa.Register && b.reg == o.Reg {
			return b.term, true
		}
	}
	return 0, false
}
