package rules

import (
	"strings"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A counter counts a wave's outstanding operations of one kind. A wait for N lets the last N stay outstanding.
type counter uint8

const (
	loadCnt counter = iota
	storeCnt
	dsCnt
	kmCnt
	asyncCnt
	tensorCnt
	// xCnt counts the accesses whose addresses have yet to be translated.
	xCnt
	numCounters
)

// A counterSet has a bit for each counter.
type counterSet uint8

func setOf(counters ...counter) (s counterSet) {
	for _, c := range counters {
		s |= 1 << c
	}
	return s
}

func (s counterSet) has(c counter) bool { return s>>c&1 != 0 }

// countersOf returns the counters that an instruction raises, and whether it may end before earlier ones do.
func countersOf(in *isa.Inst) (raised counterSet, unordered bool) {
	switch in.Family {
	case isa.SMEM:
		return setOf(kmCnt, xCnt), true
	case isa.Tensor:
		return setOf(tensorCnt), false
	case isa.DS, isa.Flat, isa.Scratch, isa.Global, isa.Buffer:
	default:
		return 0, false
	}
	switch name := in.Mnemonic(); {
	case strings.Contains(name, "async"):
		return setOf(asyncCnt), false
	case in.Family == isa.DS:
		return setOf(dsCnt), false
	case strings.Contains(name, "prefetch"):
		return 0, false
	case in.Op == isa.GLOBAL_INV || in.Operand(isa.Dst, 0).Kind != isa.None:
		raised = setOf(loadCnt, xCnt)
	default:
		raised = setOf(storeCnt, xCnt)
	}
	if in.Family == isa.Flat {
		raised |= setOf(dsCnt) // It may go to LDS.
	}
	return raised, false
}

// unlimited is the limit of a counter that nothing waits for.
const unlimited = 0xff

// limits says, for each counter, how many operations may be outstanding.
type limits [numCounters]uint8

var noLimits = limits{unlimited, unlimited, unlimited, unlimited, unlimited, unlimited, unlimited}

// limitsOf returns what an instruction waits for.
func limitsOf(in *isa.Inst) limits {
	const field, upperField = 0x3f, 8
	l, low, high := noLimits, uint8(in.Imm()&field), uint8(in.Imm()>>upperField&field)
	switch in.Op {
	case isa.S_WAIT_IDLE:
		return limits{}
	case isa.S_WAIT_LOADCNT:
		l[loadCnt] = low
	case isa.S_WAIT_STORECNT:
		l[storeCnt] = low
	case isa.S_WAIT_DSCNT:
		l[dsCnt] = low
	case isa.S_WAIT_KMCNT:
		l[kmCnt] = low
	case isa.S_WAIT_ASYNCCNT:
		l[asyncCnt] = low
	case isa.S_WAIT_TENSORCNT:
		l[tensorCnt] = low
	case isa.S_WAIT_XCNT:
		l[xCnt] = low
	case isa.S_WAIT_LOADCNT_DSCNT:
		l[loadCnt], l[dsCnt] = high, low
	case isa.S_WAIT_STORECNT_DSCNT:
		l[storeCnt], l[dsCnt] = high, low
	}
	return l
}

// An event is a wait, or an operation that raises counters.
type event struct {
	limits    limits
	raised    counterSet
	unordered bool
	// line is the index in its pair's Input of the instruction, or of the one whose work it does, or noLine.
	line int16
	op   isa.Op
}

// eventOf reports false for an instruction that has nothing to do with the counters.
func eventOf(in *isa.Inst, line int) (event, bool) {
	e := event{limits: limitsOf(in), line: int16(line), op: in.Op}
	e.raised, e.unordered = countersOf(in)
	return e, e.raised != 0 || e.limits != noLimits
}

// A cover says which operations are known to be done at some point. It is carried backwards from there.
type cover struct {
	// pending counts, for each counter, the operations that have yet to be passed before all earlier ones are done.
	pending limits
	// drained has the counters that a wait has brought to zero, which covers unordered operations too.
	drained counterSet
}

var nothingCovered = cover{pending: noLimits}

// done returns the counters on which an operation that comes just before all that was passed is done.
func (c *cover) done(e *event) (done counterSet) {
	for n := range numCounters {
		if c.drained.has(n) || c.pending[n] == 0 && !e.unordered {
			done |= setOf(n)
		}
	}
	return done & e.raised
}

// pass moves the cover to before an event.
func (c *cover) pass(e *event) {
	for n := range numCounters {
		if e.raised.has(n) && !e.unordered && c.pending[n] != 0 && c.pending[n] != unlimited {
			c.pending[n]--
		}
		c.pending[n] = min(c.pending[n], e.limits[n])
		if e.limits[n] == 0 {
			c.drained |= setOf(n)
		}
	}
}

// isFull reports whether every earlier operation on a counter is done.
func (c *cover) isFull(n counter) bool { return c.drained.has(n) || c.pending[n] == 0 && n != kmCnt }
