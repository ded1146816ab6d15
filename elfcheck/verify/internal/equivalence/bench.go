package equivalence

import (
	"cmp"
	"slices"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/amdgpu/machine"
)

// An outcome is what running a program found. It has names in place of registers, and is never changed once it is made.
type outcome struct {
	// differences has every name that differs, whether that matters or not.
	differences                          []RegisterDifference
	effects                              []EffectDifference
	spill                                Spill
	serves                               []int
	neverRan, untaken, computes, inexact bool
	// faulty says that there is a difference that no dead register can excuse.
	faulty bool
}

func (o *outcome) find(n name) *RegisterDifference {
	for i := range o.differences {
		if o.differences[i].Reg == n {
			return &o.differences[i]
		}
	}
	return nil
}

func (o *outcome) lostBits(n name) uint32 {
	if d := o.find(n); d != nil {
		return d.Lost
	}
	return 0
}

// A bench runs programs. It is large, so one serves them all.
type bench struct {
	*program
	*outcome
	plan   schedule
	known  facts
	sample sample
	// isFirstPlain says that the sample is the first of any use, and that its addresses are random.
	isFirstPlain bool
	// showsOrder says that the order and number of the accesses are compared on this sample. That takes random addresses,
	// which are equal only if they always are. One such sample is enough, unless the output treats some lanes apart.
	showsOrder bool
	// want runs the input and got the output.
	want, got run
	// history has, for each result of the input, the values that the output has written to it.
	history [][]machine.Lanes
	// lostInterim is the first interim result that the output never has on this sample, or nil.
	lostInterim *RegisterDifference
	// blind has what the model of a WMMA is told to overlook, to find out what a fault lies in.
	blind MatrixFault
}

// A run is one side's machine, and its accesses by lane.
type run struct {
	machine.Machine
	// ends has the length of the log after each line.
	ends []int
	accessIndex
}

func (b *bench) run(p *program, known facts, plan schedule) *outcome {
	b.program, b.known, b.plan = p, known, plan
	b.outcome = &outcome{serves: slices.Repeat([]int{None}, len(p.out.operations)), computes: p.computes || len(p.matrices) > 0}
	b.history = append(b.history[:0], make([][]machine.Lanes, len(p.registers))...)
	var lostInterim *RegisterDifference
	taken := 0
	for n := range b.plan.general + b.plan.directed {
		if !b.runSample(n) {
			continue
		}
		b.isFirstPlain = taken == 0 && n < numPlainSamples
		b.showsOrder = b.isFirstPlain || n < numPlainSamples && p.changesExec()
		taken++
		if b.lanesRace() || b.wrapsInBuffer() {
			continue
		}
		b.compareEffects()
		b.compareRegisters()
		lostInterim = cmp.Or(lostInterim, b.lostInterim)
		// Once there is a fault, a few samples are enough to tell what it is.
		const enough = 32
		b.faulty = b.hasFault()
		if b.faulty && taken >= enough {
			break
		}
	}
	b.neverRan = taken == 0
	b.untaken = b.neverRan && !p.forksOnlyOnExec()
	b.explain()
	if lostInterim != nil && !b.faulty {
		b.differences = append(b.differences, *lostInterim)
		b.faulty = true
	}
	return b.outcome
}

func (b *bench) hasFault() bool {
	return len(b.effects) > 0 || slices.ContainsFunc(b.differences, func(d RegisterDifference) bool {
		return d.Writer != None && !d.Arrived && b.registers[d.Reg] != isa.SCC
	})
}

// forksOnlyOnExec reports whether the path depends on EXEC alone, all of whose cases are tried.
func (p *program) forksOnlyOnExec() bool {
	onExec := false
	for _, op := range p.out.operations {
		if op.role >= forkTaken {
			onExec = op.inst.Op == isa.S_CBRANCH_EXECZ || op.inst.Op == isa.S_CBRANCH_EXECNZ
			if !onExec {
				return false
			}
		}
	}
	return onExec
}

// runSample runs both sides. It reports whether the sample takes this path, and whether the input is defined on it.
// The output goes first, so that a Conversion in the input can choose among its results.
func (b *bench) runSample(n int) bool {
	b.sample.draw(b.program, n, b.plan, b.known)
	b.lostInterim = nil
	for i := range b.history {
		b.history[i] = b.history[i][:0]
	}
	return b.runSide(&b.got, &b.out) && b.runSide(&b.want, &b.in)
}

func (b *bench) runSide(r *run, c *code) bool {
	b.sample.load(&r.Machine, b.program)
	r.ends = r.ends[:0]
	for i := range c.operations {
		op := &c.operations[i]
		if !b.step(&r.Machine, op, c.side) {
			return false
		}
		r.ends = append(r.ends, len(r.Log()))
		if c.side == Output {
			b.record(op)
		} else {
			b.checkInterim(i)
		}
	}
	r.index(r.Log(), r.ends)
	return true
}

// step runs one line, and reports whether the sample is still of use.
func (b *bench) step(m *machine.Machine, op *operation, side Side) bool {
	switch op.role {
	case idle:
		return true
	case route:
		for reg := range op.writes() {
			m.SetScalar(reg, uint32(b.sample.random.Uint64()))
		}
		return true
	case forkTaken, forkPassed:
		taken, _ := m.Taken(*op.inst)
		return taken == (op.role == forkTaken)
	}
	var instead func(*machine.Machine, *isa.Inst, machine.Step)
	if meaning := op.meaning; meaning != nil && side == Input {
		if meaning.Defined != nil && !meaning.Defined(m) {
			return false
		}
		instead = meaning.Input
	} else if meaning != nil {
		instead = meaning.Output
	}
	switch {
	case op.conversion != nil && side == Input:
		exact := op.conversion.run(m, b.history[b.nameOf(op.conversion.dst)])
		b.inexact = b.inexact || !exact
	case op.conversion != nil:
		op.conversion.run(m, nil)
	case op.matrix != nil:
		op.matrix.run(m, b.blind)
	case instead != nil:
		instead(m, op.inst, op.plain)
	default:
		m.Run(op.plain)
	}
	return true
}

// record adds to the history what a line of the output has written to the input's results.
func (b *bench) record(op *operation) {
	for reg := range op.writes() {
		if n := b.nameOf(reg); b.in.writer[n] != None {
			b.history[n] = append(b.history[n], contentOf(&b.got.Machine, reg))
		}
	}
}

// contentOf returns a register. A scalar is in lane 0.
func contentOf(m *machine.Machine, reg isa.Reg) machine.Lanes {
	if reg.IsVGPR() {
		return *m.Vector(reg)
	}
	return machine.Lanes{m.Scalar(reg)}
}

func (b *bench) explain() {
	for i := range b.effects {
		b.explainEffect(&b.effects[i])
	}
	for i := range b.differences {
		b.explainRegister(&b.differences[i], b.outcome)
	}
	b.explainMatrices()
}
