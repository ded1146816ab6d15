package align

import (
	"bytes"
	"slices"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// This file decides whether the output is in step with the input again at the tracer's next instruction.

// needsWork reports whether the run has a trigger before its first anchor that a nop cannot replace.
func (s *search) needsWork() bool {
	r := &s.run
	return slices.ContainsFunc(r.items[r.first:r.anchors[0]], func(it item) bool { return it.Trigger && it.Op != isa.S_CLAUSE })
}

// cutHere reports whether the region could end before the tracer's next instruction, and fills in c, which must be zero.
func (s *search) cutHere(c *cut) bool {
	t, r := &s.trace, &s.run
	c.traced, c.out = len(t.passed), t.now
	if len(r.anchors) == 0 && r.ended && t.next.Size == 0 && t.now-s.home == r.next {
		c.item = len(r.items) // both run off the end of the code
		return true
	}
	if t.next.Size == 0 {
		return false
	}
	if s.inStub && !s.found {
		c.item, c.home = r.first, true
		return t.now == s.start.in+s.home
	}
	if t.now != s.start.out && (t.jumped || s.endsInPlace()) {
		if c.item = r.index(t.now - s.home); c.item >= 0 && s.isHome(c.item) {
			c.home = true
			return true
		}
	}
	if isIdle(&t.next) {
		return false
	}
	c.computed, _ = t.pointer()
	isPlain := t.next.Flow() == isa.Next
	for n := range maxAnchors {
		if r.extend(n + 1); n == len(r.anchors) {
			break
		}
		c.item = r.anchors[n]
		if isPlain && r.items[c.item].Op != t.next.Op {
			continue // Only control flow can stand for another opcode.
		}
		isEmpty := c.item == r.first && c.traced == 0
		if !isEmpty && s.isCopy(c.item, c.computed != 0) && (n == 0 || s.isConfirmed(c.item)) {
			return true
		}
	}
	return false
}

// endsInPlace reports whether a replacement that has fitted into its site can be told from what follows it.
func (s *search) endsInPlace() bool {
	t, first := &s.trace, &s.run.items[s.run.first]
	if first.Op == isa.S_CLAUSE {
		return len(t.passed) == 1 && t.passed[0].Op == isa.S_NOP
	}
	jumpsNext := t.next.Flow() == isa.Branch || t.next.Op == isa.S_GET_PC_I64 && beginsJump(s.out, t.now)
	return first.Trigger && t.forks == 0 && jumpsNext
}

// isCopy reports whether the tracer's next instruction is a copy of an item.
func (s *search) isCopy(i int, computed bool) bool {
	was, is := &s.run.items[i].Inst, &s.trace.next
	if was.Words != is.Words && was.Family > isa.SMEM {
		return false
	}
	if was.Flow() == isa.Next {
		return s.same(was, is)
	}
	if s.run.items[i].passed && was.Flow() == isa.Branch {
		// Any jump of a detour looks like it, so it counts only at the end of an inline replacement.
		hasReplaced := s.strays > 0 || len(s.trace.passed) > 0 && !s.needsWork()
		return is.Flow() == isa.Branch && !s.trace.jumped && hasReplaced
	}
	if was.Flow() == isa.Branch && i > s.run.first && len(s.trace.passed) == 0 && s.needsWork() {
		return false // the output's is the site's own, into its detour
	}
	if was.Flow() == isa.CondBranch {
		if is.Flow() != isa.CondBranch || s.trace.testsAddress() {
			return false
		}
		// A replacement's own branch can look the same, but does not lead to the same code.
		return s.anyCondition || s.sameTransfer(was, is, false) && s.branchesAlike(was, is)
	}
	return s.sameTransfer(was, is, computed)
}

// isHome reports whether a detour that has come to an item's old place has come back.
// The place may be in the dead tail of a site, which holds padding, a gateway or an island.
func (s *search) isHome(i int) bool {
	t, r := &s.trace, &s.run
	it := &r.items[i]
	switch {
	case t.routing || t.hasPassed(t.now): // the head of a replacement's own loop can lie there too
		return false
	case len(r.anchors) > 0 && r.anchors[0] < i:
		// In a row of equal instructions, the first is the one that comes next.
		firstFits := !s.found && r.items[r.anchors[0]].Words == t.next.Words
		return it.Words == t.next.Words && !firstFits
	case it.Words == t.next.Words:
		return true
	case i > r.first && !slices.ContainsFunc(r.items[r.first:i], func(it item) bool { return it.Trigger }):
		return false
	}
	return t.next.Op != isa.S_NOP || it.Op == isa.S_CLAUSE
}

// isConfirmed reports whether the instruction after an item agrees too. It takes
// more to believe that the output has lost some of the input than that it has not.
func (s *search) isConfirmed(i int) bool {
	r := &s.run
	if r.items[i].Flow() != isa.Next || r.items[i].Op == isa.S_GET_PC_I64 {
		return true
	}
	was, _ := s.in.Fetch(r.items[i].End())
	is, _ := s.out.Fetch(s.trace.next.End())
	return was.Words == is.Words || was.Flow() != isa.Next || is.Flow() == isa.Branch || isIdle(&is) || s.isTrigger(was.Addr)
}

// isElsewhere reports whether the tracer has come to a copy of code that the run does not have.
func (s *search) isElsewhere() bool {
	t, r := &s.trace, &s.run
	if !t.jumped || isIdle(&t.next) || t.next.Flow() == isa.Branch || s.out.InSum(t.now) {
		return false
	}
	home := t.now - s.home
	isCopy := s.out.Paired(t.now) || s.in.Reached(home) && bytes.HasPrefix(s.in.Code(home), s.out.Code(t.now)[:t.next.Size])
	return isCopy && !t.routing && !slices.ContainsFunc(r.items[r.first:], func(it item) bool { return it.Words == t.next.Words })
}
