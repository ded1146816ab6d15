package verify

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/amdgpu/isa/interp"
)

const waveSize = 32

// A program is the part of a replay's arithmetic that some terms depend on.
type program struct {
	*terms
	slice  []uint32 // indexes into ops, in order
	leaves []term   // what it starts from
	steps  []interp.Step
	*bench
	random rand.PCG
	lane   uint
}

// A bench is the memory that programs run in.
type bench struct {
	machine interp.Machine
	values  []uint32 // by term
	todo    []term
	// numbers gives terms numbers in the order in which they are met. Those below first are stale.
	numbers     []uint64
	first, last uint64
}

// number starts a new numbering of the terms.
func (g *program) number() {
	g.numbers = append(g.numbers, make([]uint64, max(0, len(g.nodes)-len(g.numbers)))...)
	g.first = g.last + 1
}

func (g *program) numberOf(t term) (n uint64, isNew bool) {
	if isNew = g.numbers[t] < g.first; isNew {
		g.last++
		g.numbers[t] = g.last
	}
	return g.numbers[t] - g.first, isNew
}

// programFor returns the program that computes the given terms.
func (r *replay) programFor(roots ...term) *program {
	g := &program{terms: &r.terms, bench: &r.p.samples.bench}
	g.number()
	todo := append(g.todo[:0], roots...)
	for i := 0; i < len(todo); i++ {
		t := todo[i]
		if _, isNew := g.numberOf(t); !isNew {
			continue
		}
		op := r.producer(t)
		if op == nil {
			g.leaves = append(g.leaves, t)
			continue
		}
		g.slice = append(g.slice, r.nodes[t].value)
		for _, b := range op.reads {
			todo = append(todo, b.term)
		}
	}
	g.todo = todo
	slices.Sort(g.slice)
	g.slice = slices.Compact(g.slice)
	return g
}

// compile returns the error for the first instruction that the interpreter lacks.
func (g *program) compile() error {
	g.steps = make([]interp.Step, len(g.slice))
	for i, n := range g.slice {
		var err error
		if g.steps[i], err = interp.Compile(g.ops[n].Inst, g.ops[n].mode); err != nil {
			return err
		}
	}
	g.values = slices.Grow(g.values[:0], len(g.nodes))[:len(g.nodes)]
	g.random.Seed(1, 2)
	return nil
}

func (g *program) next() uint32 { return uint32(g.random.Uint64() >> 32) }

// shuffle gives the leaves their values for the nth sample: first all zeros, then all ones, then any.
func (g *program) shuffle(n int) {
	g.lane = uint(n % waveSize)
	for _, t := range g.leaves {
		value := g.next()
		if n < 2 {
			value = -uint32(n)
		}
		switch leaf := g.nodes[t]; {
		case leaf.origin == constant:
			value = leaf.value
		case leaf.reg == isa.SCC:
			value &= 1
		case leaf.reg == isa.ExecLo:
			value |= 1 << g.lane
		}
		g.values[t] = value
	}
}

func (g *program) run() {
	m := &g.machine
	m.Lane, m.Others = g.lane, g.next()
	for i, n := range g.slice {
		op := &g.ops[n]
		for _, b := range op.reads {
			m.Regs[b.reg] = g.values[b.term]
		}
		g.steps[i].Run(m)
		for _, b := range op.writes {
			g.values[b.term] = m.Regs[b.reg]
		}
	}
}

// A mismatch is a sample on which a term was not what it should be.
type mismatch struct {
	got, want uint32
	lane      uint
}

// sample compares a term with a function of the inputs, on two samples for each lane.
// It is meant for moves of bits, which one sample in two shows to be wrong.
func (r *replay) sample(got term, want func(*program) uint32, inputs ...term) (*mismatch, error) {
	g := r.programFor(append(inputs, got)...)
	if err := g.compile(); err != nil {
		return nil, err
	}
	for n := range 2 * waveSize {
		g.shuffle(n)
		if g.run(); g.values[got] != want(g) {
			return &mismatch{g.values[got], want(g), g.lane}, nil
		}
	}
	return nil, nil
}

// constants returns the literals in the program, near which it may change its behaviour.
func (g *program) constants() []uint32 {
	var list []uint32
	for _, n := range g.slice {
		for role := isa.Src0; role <= isa.Src2; role++ {
			if o := g.ops[n].Operand(role, 0); o.Kind == isa.Literal {
				list = append(list, uint32(o.Value))
			}
		}
	}
	return list
}

// appendShape appends an instruction without its register numbers.
func appendShape(key []byte, in isa.Inst) []byte {
	if x, y, dual := in.Halves(); dual && in.Op == isa.V_DUAL {
		return appendShape(appendShape(key, x), y)
	}
	control, _ := in.DPP()
	if in.Family == isa.SOPK {
		control = uint32(in.Imm())
	}
	key = binary.AppendUvarint(key, uint64(in.Op)<<40|uint64(control)<<8|uint64(in.OpSel()<<4|in.OMod()<<1|flag(in.Clamp(), 1)))
	for role := isa.Dst; role <= isa.Src2; role++ {
		o := in.Operand(role, 0)
		odd := o.Width > 1 && o.Reg%2 != 0
		key = append(key, byte(o.Kind)|flag(o.Neg, 8)|flag(o.Abs, 16)|flag(o.Hi, 32)|flag(o.Reg == isa.Null, 64)|flag(odd, 128))
		key = binary.AppendUvarint(key, o.Value)
	}
	return key
}

func flag(set bool, bit byte) byte {
	if set {
		return bit
	}
	return 0
}

// appendKey appends what is equal for two programs exactly if they compute the
// given terms alike, whichever registers they use.
func (g *program) appendKey(key []byte, roots ...term) []byte {
	g.number()
	name := func(t term) {
		n, isNew := g.numberOf(t)
		if key = binary.AppendUvarint(key, n); isNew && g.nodes[t].origin != computed {
			leaf := g.nodes[t]
			key = append(key, flag(leaf.origin == constant, 1)|flag(leaf.reg == isa.SCC, 2)|flag(leaf.reg == isa.ExecLo, 4))
			key = binary.AppendUvarint(key, uint64(leaf.value))
		}
	}
	for _, n := range g.slice {
		op := &g.ops[n]
		key = append(appendShape(key, op.Inst), byte(len(op.reads)), byte(len(op.writes)))
		for _, b := range op.reads {
			name(b.term)
		}
		for _, b := range op.writes {
			name(b.term)
		}
	}
	for _, t := range roots {
		name(t)
	}
	return key
}
