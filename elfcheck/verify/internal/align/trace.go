package align

import (
	"slices"

	"github.com/hotlit/hotlit/elfcheck/verify/internal/finding"
	"github.com/hotlit/hotlit/elfcheck/verify/internal/image"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A tracer follows one path of the output through a region. It computes with
// the scalar registers whose values are known, which resolves every kind of long jump.
type tracer struct {
	*walker
	// passed is what has run, and next is the instruction at now.
	passed []traced
	now    isa.Addr
	next   isa.Inst

	constants image.Constants
	// jumped says that the path has left the straight line, and routing that it is making the address for a jump.
	jumped, routing bool
	// opaque has the scalar registers that have been given a value which could be an address.
	opaque  isa.Scalars
	choices choices
	forks   int
	jumps   int
	taken   map[isa.Addr]int
	// fault says why the path cannot go on. It has no place yet.
	fault finding.Finding
}

// A traced is an instruction that the output runs.
type traced struct {
	Step
	// layout marks what has no part in a region: a jump, or part of a sum.
	layout bool
	// computed is where a jump led that only the known registers could tell, or 0.
	computed isa.Addr
}

// choices says which way to go at a path's first forks. Later ones fall through.
type choices struct {
	taken uint64
	count int
}

func (t *tracer) start(addr isa.Addr, c choices) {
	t.passed, t.now, t.choices = t.passed[:0], addr, c
	t.constants.Forget()
	t.jumped, t.routing, t.opaque, t.forks, t.jumps = false, false, isa.Scalars{}, 0, 0
	t.fault, t.taken = finding.Finding{}, nil
}

func (t *tracer) fail(v finding.Verdict, kind finding.Kind, format string, args ...any) bool {
	if v == finding.Unproven {
		kind = finding.NotFollowed
	}
	t.fault = finding.New(v, kind, finding.Place{}, format, args...)
	return false
}

// hasPassed reports whether the path has run the instruction at addr.
func (t *tracer) hasPassed(addr isa.Addr) bool {
	for i := range t.passed {
		if t.passed[i].Addr == addr {
			return true
		}
	}
	return false
}

// hasLooped reports whether the path has come to some fork twice.
func (t *tracer) hasLooped() bool {
	var forks []isa.Addr
	for i := range t.passed {
		if step := &t.passed[i]; step.Role == Fork {
			if slices.Contains(forks, step.Addr) {
				return true
			}
			forks = append(forks, step.Addr)
		}
	}
	return false
}

// fetch decodes the next instruction, and reports whether there is one.
func (t *tracer) fetch() bool {
	return t.out.Decode(&t.next, t.now) || t.fail(finding.Wrong, noReturn, "the output goes to %v, where there is no code", t.now)
}

// pointer returns where the next instruction leads, if it is an indirect jump or call to an address that the path has made.
func (t *tracer) pointer() (isa.Addr, bool) {
	if t.next.Op != isa.S_SET_PC_I64 && t.next.Op != isa.S_SWAP_PC_I64 {
		return 0, false
	}
	source := t.next.Operand(isa.Src0, 0)
	value, known := t.constants.Operand(source)
	if !known || source.Kind != isa.Register || !t.constants.FromPC(source.Reg) {
		return 0, false
	}
	return isa.Addr(value), true
}

// testsAddress reports whether the next instruction branches on a comparison of addresses, as a dispatcher does.
func (t *tracer) testsAddress() bool {
	return (t.next.Op == isa.S_CBRANCH_SCC0 || t.next.Op == isa.S_CBRANCH_SCC1) && t.constants.FromPC(isa.SCC)
}

// pass runs the next instruction, and reports whether the path goes on.
func (t *tracer) pass() bool {
	in := &t.next
	t.passed = append(t.passed, traced{})
	last := &t.passed[len(t.passed)-1]
	last.Inst = *in
	t.now = in.End()
	if in.Flow() != isa.Next {
		return t.jump(last)
	}
	if last.layout = t.out.InSum(in.Addr); in.Family == isa.SOPP {
		return true
	}
	reads, writes := in.Scalars()
	if writes == (isa.Scalars{}) {
		return true
	}
	// An address can be loaded, come from a lane, or pass through arithmetic that is not evaluated.
	couldBeAddress := in.Family == isa.SMEM || in.Op == isa.V_READLANE_B32 || in.Op == isa.V_READFIRSTLANE_B32 ||
		reads.Meets(t.opaque) || t.routing && t.constants.KnowsAll(reads)
	known, fromPC := t.constants.RunWith(in, reads, writes)
	if fromPC && in.Op != isa.S_MOV_B32 {
		last.Role, t.routing = Route, true
	}
	if t.opaque = t.opaque.Minus(writes); couldBeAddress && !known {
		t.opaque = t.opaque.Or(writes)
	}
	return true
}

func (t *tracer) jump(last *traced) bool {
	in := &last.Inst
	to, decided := t.constants.Decide(in)
	switch flow := in.Flow(); {
	case flow == isa.Stop:
		return t.fail(finding.Wrong, noReturn, "the output runs into %v at %v", *in, in.Addr)
	case flow == isa.CondBranch && !t.testsAddress():
		last.Role, last.Taken = Fork, t.choices.taken>>t.forks&1 != 0
		t.forks++
		if !last.Taken {
			return true
		}
		to, _ = in.Target()
	case decided:
		last.layout = true
		if flow == isa.CondBranch {
			last.computed, t.routing = to, false
		}
	case flow == isa.Call:
		to, _ = in.Target()
		last.Role, t.routing = Route, true
		t.constants.Run(in)
	default:
		if to, decided = t.pointer(); !decided {
			reads, _ := in.Scalars()
			return t.fail(finding.WrongUnless(reads.Meets(t.opaque)), noReturn, "%v at %v goes to an address that the output has not computed", *in, in.Addr)
		}
		// The encoding has room for an odd register, which decoding rounds down.
		if in.Words[0]&1 != 0 {
			return t.fail(finding.Wrong, noReturn, "%v at %v names a pair of registers that is not aligned", *in, in.Addr)
		}
		last.computed, last.layout, t.routing = to, flow == isa.IndirectJump, false
		if flow == isa.IndirectCall {
			last.Role = Route
			t.constants.Run(in)
		}
	}
	t.now, t.jumped = to, true
	return t.countJump(in.Addr)
}

// countJump ends a path that goes round in circles. A gateway may rightly be passed once for each site.
func (t *tracer) countJump(addr isa.Addr) bool {
	const few = 32
	if t.jumps++; t.jumps < few {
		return true
	}
	if t.taken == nil {
		t.taken = map[isa.Addr]int{}
	}
	t.taken[addr]++
	return t.taken[addr] <= few || t.fail(finding.WrongUnless(t.forks > 0), endlessLoop, "the output loops at %v", addr)
}

// recordRoutes tells the output's image where the long jumps lead that pass through shared instructions.
func (t *tracer) recordRoutes(end int) {
	for i := 0; i < end; i++ {
		first := &t.passed[i]
		if first.Op != isa.S_GET_PC_I64 && first.Op != isa.S_CALL_I64 || beginsJump(t.out, first.Addr) {
			continue
		}
		var to isa.Addr
		for j := i + 1; j < end; j++ {
			s := &t.passed[j]
			savesSCC := s.Op == isa.S_CSELECT_B32
			if !s.layout && s.Role != Route && !savesSCC && !IsPadding(&s.Inst) {
				break
			}
			if s.computed != 0 {
				to, i = s.computed, j
			}
		}
		if to != 0 {
			t.out.AddRoute(first.Addr, to)
		}
	}
}
