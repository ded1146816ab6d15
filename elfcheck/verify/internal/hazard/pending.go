package hazard

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

// A hazard that is not about a register puts its marks on tokens, which are
// numbered after the registers.
const (
	firstToken = isa.Reg(isa.NumRegs)
	numTokens  = 32
)

// token is for a hazard that needs only one.
var token = one(firstToken)

// maxAge is more than any wait can count.
const maxAge = 64

// A pending is what one hazard remembers at one point of one path.
//
// A mark on a register says that an earlier instruction is still busy with it.
// The mark's age is the number of ticks since then. What makes a tick is up to
// the hazard: a load, say, or a VALU instruction.
type pending struct {
	hazard *Hazard
	path   *path
	// flag is a fact of the hazard's own choice, true if it holds on any path to here.
	flag bool

	marked   isa.RegSet
	anyMarks bool
	marks    [firstToken + numTokens]mark
	// clock counts the ticks, and newest is the tick of the youngest mark.
	clock, newest int
}

type mark struct {
	by isa.Addr
	// tick and step are the hazard's clock and the path's when the mark was made.
	tick, step int
	doubt      Doubt
	// fromCaller is set once the mark has gone into a function.
	fromCaller bool
}

func (p *pending) isIdle() bool { return !p.anyMarks && !p.flag }

func (p *pending) age(reg isa.Reg) int { return p.clock - p.marks[reg].tick }

// has reports whether reg has a mark that has not outlived the hazard's lifetime.
func (p *pending) has(reg isa.Reg) bool {
	return p.marked.Has(reg) && (p.hazard.lifetime == 0 || p.age(reg) < p.hazard.lifetime)
}

// tick makes every mark one older.
func (p *pending) tick() {
	p.clock++
	if p.hazard.lifetime != 0 && p.clock-p.newest >= p.hazard.lifetime {
		p.dropAll()
	}
}

// mark notes that the current instruction is busy with some registers.
func (p *pending) mark(runs ...run) {
	for _, r := range runs {
		p.markAged(r, 0)
	}
}

// markVectors is mark for the VGPRs among runs.
func (p *pending) markVectors(runs []run) {
	for _, r := range runs {
		if r.first.IsVGPR() {
			p.markAged(r, 0)
		}
	}
}

// markAged makes marks that have part of their lifetime behind them.
func (p *pending) markAged(r run, age int) {
	in := &p.path.inst
	m := mark{by: in.Addr, tick: p.clock - age, step: p.path.steps, doubt: in.doubtAbout(r.first)}
	for reg := r.first; r.has(reg); reg++ {
		if !p.marked.Has(reg) || p.age(reg) >= age {
			p.put(reg, m)
		}
	}
}

func (p *pending) put(reg isa.Reg, m mark) {
	if !p.anyMarks || m.tick > p.newest {
		p.newest = m.tick
	}
	p.marks[reg], p.anyMarks = m, true
	p.marked[reg/64] |= 1 << (reg % 64)
}

func (p *pending) dropAll() {
	if p.anyMarks {
		p.marked, p.anyMarks = isa.RegSet{}, false
	}
}

func (p *pending) drop(reg isa.Reg) {
	p.marked.Remove(reg)
	p.anyMarks = p.marked[reg/64] != 0 || !p.marked.IsEmpty()
}

// dropFrom drops the marks that have reached an age.
func (p *pending) dropFrom(age int) {
	if !p.anyMarks || p.clock-p.newest >= age {
		p.dropAll()
		return
	}
	for reg := range p.marked.All() {
		if p.age(reg) >= age {
			p.marked.Remove(reg)
		}
	}
}

// await drops the marks that in waits for, on a counter whose operations finish in order.
func (p *pending) await(in *inst, c isa.Counter) {
	if left, waits := in.WaitsFor(c); waits {
		p.dropFrom(left)
	}
}

// doubt casts a doubt on every mark.
func (p *pending) doubt(d Doubt) {
	for reg := range p.marked.All() {
		p.marks[reg].doubt = max(p.marks[reg].doubt, d)
	}
}

// meets is a quick test that is true if any register of r is marked.
func (p *pending) meets(r run) bool {
	word, offset := r.first/64, r.first%64
	if uint16(offset)+r.count > 64 {
		return p.anyMarks
	}
	return p.marked[word]>>offset&(1<<r.count-1) != 0
}

// forbid reports each marked register among runs.
func (p *pending) forbid(d Doubt, runs ...run) {
	for _, r := range runs {
		if p.meets(r) {
			p.forbidYounger(maxAge+p.clock, d, r)
		}
	}
}

// forbidYounger reports each register of r whose mark has not reached an age.
func (p *pending) forbidYounger(age int, d Doubt, r run) {
	for reg := r.first; r.has(reg); reg++ {
		if p.has(reg) && p.age(reg) < age {
			p.report(reg, d)
		}
	}
}

// forbidOnce is forbid, and then drops those marks. Only the first use of a
// register counts, because one wait before it would also cover the later ones.
func (p *pending) forbidOnce(d Doubt, runs ...run) {
	for _, r := range runs {
		if p.meets(r) {
			p.forbid(d, r)
			p.dropRun(r)
		}
	}
}

// forbidUse is forbidOnce for every register that in reads or writes.
func (p *pending) forbidUse(d Doubt, in *inst) {
	p.forbidOnce(d, in.reads...)
	p.forbidOnce(d, in.writes...)
}

func (p *pending) dropRun(r run) {
	if p.path.inst.doubtAbout(r.first) != Certain {
		return
	}
	for reg := r.first; r.has(reg); reg++ {
		p.drop(reg)
	}
}

// report records that the current instruction meets the mark on reg.
func (p *pending) report(reg isa.Reg, d Doubt) {
	m, in := &p.marks[reg], &p.path.inst
	// Where the flag was set is not recorded, so a change may have set it.
	if p.path.changedSince(m.step) || p.flag {
		p.path.found(Finding{p.hazard, m.by, in.Addr, reg, max(d, m.doubt, in.doubtAbout(reg))})
	}
}

// reportAt records a hazard that lies in an instruction and its nearest neighbours.
func (p *pending) reportAt(addr isa.Addr, d Doubt) {
	if p.path.changedSince(p.path.steps - neighbours) {
		p.path.found(Finding{p.hazard, addr, addr, firstToken, d})
	}
}
