package hazard

import (
	"cmp"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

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
	heeds  class
	// flag is a fact of the hazard's own choice, true if it holds on any path to here.
	flag bool
	// marked covers the registers that have marks, and some that have lost them.
	marked signature
	// marks is in no order. The place of a register's mark is in places, which is
	// never cleared: an entry counts only if the mark at its place is on that register.
	marks  []mark
	places *[firstToken + numTokens]uint16
	// clock counts the ticks, and no mark has a later tick than newest.
	clock, newest int32
}

type mark struct {
	by isa.Addr
	// tick and step are the hazard's clock and the path's when the mark was made.
	tick, step int32
	reg        isa.Reg
	doubt      Doubt
	// fromCaller is set once the mark has gone into a function.
	fromCaller bool
	// isSaved is scratch space for addMarksTo.
	isSaved bool
}

func (p *pending) start(h *Hazard, on *path) {
	p.hazard, p.path, p.heeds = h, on, cmp.Or(h.heeds, classified)
}

func (p *pending) anyMarks() bool { return len(p.marks) > 0 }

func (p *pending) isIdle() bool { return !p.anyMarks() && !p.flag }

// isConcernedWith reports whether an instruction can matter to the hazard while that is not idle.
func (p *pending) isConcernedWith(in *inst) bool {
	regs := &in.uses
	if p.hazard.guardsWrites {
		regs = &in.overwrites
	}
	return uint64(in.class&p.heeds)|regs.common(p.marked) != 0
}

// find returns the mark on a register, or nil. It may have outlived the hazard's lifetime.
func (p *pending) find(reg isa.Reg) *mark {
	if !p.anyMarks() {
		return nil
	}
	if i := int(p.places[reg]); i < len(p.marks) && p.marks[i].reg == reg {
		return &p.marks[i]
	}
	return nil
}

func (p *pending) age(m *mark) int { return int(p.clock - m.tick) }

// lives reports whether m is a mark that has not outlived the hazard's lifetime.
func (p *pending) lives(m *mark) bool {
	return m != nil && (p.hazard.lifetime == 0 || p.age(m) < p.hazard.lifetime)
}

func (p *pending) has(reg isa.Reg) bool { return p.lives(p.find(reg)) }

// tick makes every mark one older.
func (p *pending) tick() {
	p.clock++
	if p.hazard.lifetime != 0 && int(p.clock-p.newest) >= p.hazard.lifetime {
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
	tick, doubt := p.clock-int32(age), in.doubtAbout(r.first)
	if r.count > 0 {
		p.expect(r, tick)
	}
	for reg := r.first; r.has(reg); reg++ {
		m := p.find(reg)
		if m == nil {
			m = p.add(reg)
		} else if m.tick > tick {
			continue
		}
		m.by, m.tick, m.step, m.doubt, m.fromCaller = in.Addr, tick, p.path.steps, doubt, false
	}
}

// expect must be called before some registers get marks.
func (p *pending) expect(r run, tick int32) {
	if p.places == nil {
		p.places = new([firstToken + numTokens]uint16)
	}
	if !p.anyMarks() || tick > p.newest {
		p.newest = tick
	}
	p.marked.add(r)
}

// add returns a new mark, for the caller to fill in, on a register that has none.
func (p *pending) add(reg isa.Reg) *mark {
	p.places[reg] = uint16(len(p.marks))
	p.marks = append(p.marks, mark{})
	m := &p.marks[len(p.marks)-1]
	m.reg = reg
	return m
}

func (p *pending) dropAll() { p.marks, p.marked = p.marks[:0], signature{} }

// remove gives the place of a mark to the last one.
func (p *pending) remove(m *mark) {
	last := &p.marks[len(p.marks)-1]
	p.places[last.reg] = p.places[m.reg]
	*m, p.marks = *last, p.marks[:len(p.marks)-1]
	if !p.anyMarks() {
		p.dropAll()
	}
}

func (p *pending) drop(reg isa.Reg) {
	if m := p.find(reg); m != nil {
		p.remove(m)
	}
}

// dropFrom drops the marks that have reached an age.
func (p *pending) dropFrom(age int) {
	if int(p.clock-p.newest) >= age {
		p.dropAll()
	}
	for i := len(p.marks) - 1; i >= 0; i-- {
		if m := &p.marks[i]; p.age(m) >= age {
			p.remove(m)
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
	for i := range p.marks {
		p.marks[i].doubt = max(p.marks[i].doubt, d)
	}
}
