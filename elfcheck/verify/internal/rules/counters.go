package rules

import (
	"strings"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A counterSet has a bit for each counter.
type counterSet uint8

func setOf(counters ...isa.Counter) (s counterSet) {
	for _, c := range counters {
		s |= 1 << c
	}
	return s
}

func (s counterSet) has(c isa.Counter) bool { return s>>c&1 != 0 }

// countersOf returns the counters that an instruction raises, and whether it may end before earlier ones do.
func countersOf(in *isa.Inst) (raised counterSet, unordered bool) {
	switch in.Family {
	case isa.SMEM:
		return setOf(isa.KMCnt, isa.XCnt), true
	case isa.Tensor:
		return setOf(isa.TensorCnt), false
	case isa.DS, isa.Flat, isa.Scratch, isa.Global, isa.Buffer:
	default:
		return 0, false
	}
	switch name := in.Mnemonic(); {
	case strings.Contains(name, "async"):
		return setOf(isa.AsyncCnt), false
	case in.Family == isa.DS:
		return setOf(isa.DSCnt), false
	case strings.Contains(name, "prefetch"):
		return 0, false
	case in.Op == isa.GLOBAL_INV || in.Operand(isa.Dst, 0).Kind != isa.None:
		raised = setOf(isa.LoadCnt, isa.XCnt)
	default:
		raised = setOf(isa.StoreCnt, isa.XCnt)
	}
	if in.Family == isa.Flat {
		raised |= setOf(isa.DSCnt) // It may go to LDS.
	}
	return raised, false
}

// unlimited is the limit of a counter that nothing waits for.
const unlimited = 0xff

// limits says, for each counter, how many operations may be outstanding.
type limits [isa.NumMemoryCounters]uint8

var noLimits = limits{unlimited, unlimited, unlimited, unlimited, unlimited, unlimited, unlimited}

// limitsOf returns what an instruction waits for.
func limitsOf(in *isa.Inst) limits {
	l := noLimits
	if in.Family != isa.SOPP {
		return l
	}
	for c := range isa.NumMemoryCounters {
		if left, waits := in.WaitsFor(c); waits {
			l[c] = uint8(left)
		}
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

func (e *event) isWait() bool { return e.raised == 0 }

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
	for n := range isa.NumMemoryCounters {
		if c.drained.has(n) || c.pending[n] == 0 && !e.unordered {
			done |= setOf(n)
		}
	}
	return done & e.raised
}

// pass moves the cover to before an event.
func (c *cover) pass(e *event) {
	for n := range isa.NumMemoryCounters {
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
func (c *cover) isFull(n isa.Counter) bool {
	return c.drained.has(n) || c.pending[n] == 0 && n != isa.KMCnt
}
