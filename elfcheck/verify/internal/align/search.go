package align

import (
	"bytes"
	"slices"

	"github.com/hotlit/hotlit/elfcheck/verify/internal/finding"
	"github.com/hotlit/hotlit/elfcheck/verify/internal/image"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A cut is a place where a region could end: before an item of the run, and after so many traced instructions.
type cut struct {
	item, traced int
	out          isa.Addr
	// computed is the target of a call that ends the region, if the region makes its address.
	computed isa.Addr
	// home says that a detour has come back to where the input's code lies.
	home bool
}

// A search finds the places where the output could be in step with the input again, in the order in which it comes to them.
type search struct {
	*walker
	start pair
	// limit is how many instructions may be traced, and strays counts those that are neither idle nor a jump.
	limit, strays int
	// last is the last cut that was found, if found.
	last  cut
	found bool
	// inStep counts the cuts since then that only went on in step.
	inStep int
	// retrying says that a region has been found already.
	retrying bool
	// anyCondition lets any conditional branch stand for one of the input.
	anyCondition bool
	// pending says that the tracer has fetched an instruction, and not yet passed it.
	pending bool
	// unjoined says why the first cut was none for some other path.
	unjoined finding.Finding
}

const (
	// maxTrace allows for a chain of short branches across the largest object, there and back.
	maxTrace = 1 << 16
	// maxPerTrigger is more than any replacement has.
	maxPerTrigger = 1 << 9
	// maxStrays is how many instructions the output may add where the input has no trigger, for it to be recognised after them.
	maxStrays = 256
	maxTrials = 12
	// surelyInStep is more instructions in a row than a replacement can share with the code after it by chance.
	surelyInStep = 4
)

// passRegion finds the region that starts where the path has come to, has it
// judged and passes it. It reports whether the straight line goes on.
func (w *walker) passRegion() bool {
	start := w.includeTrigger()
	w.run.startAt(start.in)
	w.run.extend(1)
	if w.budget <= 0 {
		return false
	}
	w.trace.start(start.out, choices{})
	s := search{walker: w, start: start, limit: maxTrace + maxPerTrigger*(len(w.run.items)-w.run.first)}
	best, ok := s.next()
	if !ok && w.trace.forks > 0 {
		// What was taken for a fork may be the input's next branch, with another condition or target.
		again := search{walker: w, start: start, limit: s.limit, anyCondition: true}
		fault, passed := w.trace.fault, slices.Clone(w.trace.passed)
		w.trace.start(start.out, choices{})
		if best, ok = again.next(); ok {
			s = again
		} else {
			w.trace.fault, w.trace.passed = fault, passed
		}
	}
	if !ok {
		return s.giveUp()
	}
	if w.dead && w.region.Lost() != nil {
		return false
	}
	score := w.judge.Try(&w.region)
	if score.faulty() {
		best, score = s.retry(best, score)
	}
	if score.Harmful > 0 && w.hasStrayed() {
		w.misdirect()
		return false
	}
	return s.accept(best)
}

// hasStrayed reports whether a faulty region is better explained by an edge that has led to the wrong place.
func (w *walker) hasStrayed() bool {
	region := &w.region
	if isStub := region.Entry && w.edge.shift() != w.home; isStub {
		return region.Lost() != nil
	}
	adds := slices.ContainsFunc(region.Paths[0].Steps, func(s Step) bool { return s.Role == Own && !isIdle(&s.Inst) })
	return w.suspect && (region.Lost() != nil || adds && !region.HasTrigger() || w.out.Paired(w.edge.out))
}

// includeTrigger returns where the region starts. What the output adds just after a
// trigger that it has kept is part of that trigger's replacement, as it would be in a detour.
func (w *walker) includeTrigger() pair {
	is, _ := w.out.Fetch(w.at.out)
	size := isa.Addr(w.previous.Size)
	leaves := is.Flow() != isa.Next || is.Op == isa.S_GET_PC_I64
	if size == 0 || leaves || w.in.InSum(w.previous.Addr) || !w.judge.MayChange(&w.previous) || w.isTrigger(w.at.in) {
		return w.at
	}
	w.pieces[len(w.pieces)-1].size -= image.Index(size / dword)
	return pair{w.at.in - size, w.at.out - size}
}

// retry looks for a later end at which the region has no fault. Either way, it leaves the one that it returns tried last.
func (s *search) retry(best cut, score Score) (cut, Score) {
	s.limit, s.retrying = len(s.trace.passed)+maxPerTrigger, true
	losesCode, retried := s.region.losesCode(), false
	for trials := 1; trials < maxTrials; {
		later, ok := s.next()
		if !ok {
			break
		}
		if s.region.losesCode() {
			continue
		}
		trials++
		other := s.judge.Try(&s.region)
		// To take in more of the input must not turn a fault into a doubt.
		if !other.faulty() && (later.item <= best.item || other.Doubts <= score.Doubts) {
			return later, other
		}
		if retried = true; losesCode {
			best, score, losesCode = later, other, false
		}
	}
	s.build(&best)
	if retried {
		s.judge.Try(&s.region)
	}
	return best, score
}

// next finds the next cut, and builds the region that ends there.
func (s *search) next() (cut, bool) {
	t := &s.trace
	for t.fault.Verdict == finding.OK && s.inStep < surelyInStep {
		if s.pending && !s.passOne() {
			break
		}
		s.pending = true
		hasCode := t.fetch()
		c, ok := s.cutHere()
		if !ok {
			if hasCode && !s.found && s.isElsewhere() {
				t.fail(finding.Wrong, wrongReturn, "the output goes on at %v (%v), which does not come next", t.now, t.next)
			}
			continue
		}
		// To go on in step from the last cut is nothing new.
		repeats := s.found && c.item > s.last.item && c.item-s.last.item == c.traced-s.last.traced
		if s.last, s.found = c, true; !repeats {
			s.inStep = 0
			if s.build(&c) {
				return c, true
			}
		} else if s.inStep++; s.retrying && c.item == len(s.run.items)-1 && s.run.ended {
			break // both have come to the end of the block
		}
	}
	return cut{}, false
}

func (s *search) passOne() bool {
	t := &s.trace
	if !t.pass() {
		return false
	}
	if last := &t.passed[len(t.passed)-1]; !last.layout && last.Role != Route && !isIdle(&last.Inst) {
		s.strays++
	}
	switch {
	case s.strays == maxStrays && !s.hasTrigger():
		return t.fail(finding.Wrong, otherCode, "the output has other code from %v on", s.start.out)
	case len(t.passed) >= s.limit || !s.spend(1):
		return t.fail(finding.Unproven, finding.NotFollowed, "the output has not come back after %d instructions", len(t.passed))
	}
	return true
}

// hasTrigger reports whether the run has one before its first anchor.
func (s *search) hasTrigger() bool {
	r := &s.run
	for i := r.first; i < len(r.items) && (len(r.anchors) == 0 || i < r.anchors[0]); i++ {
		if r.items[i].Trigger {
			return true
		}
	}
	return false
}

// needsWork reports whether the run has a trigger before its first anchor that a nop cannot replace.
func (s *search) needsWork() bool {
	r := &s.run
	return slices.ContainsFunc(r.items[r.first:r.anchors[0]], func(it item) bool { return it.Trigger && it.Op != isa.S_CLAUSE })
}

// cutHere reports whether the region could end before the tracer's next instruction.
func (s *search) cutHere() (cut, bool) {
	t, r := &s.trace, &s.run
	c := cut{traced: len(t.passed), out: t.now}
	if len(r.anchors) == 0 && r.ended && t.next.Size == 0 && t.now-s.home == r.next {
		c.item = len(r.items) // both run off the end of the code
		return c, true
	}
	if t.next.Size == 0 {
		return c, false
	}
	if t.now != s.start.out && (t.jumped || s.endsInPlace()) {
		if c.item = r.index(t.now - s.home); c.item >= 0 && s.isHome(c.item) {
			c.home = true
			return c, true
		}
	}
	if isIdle(&t.next) {
		return c, false
	}
	c.computed, _ = t.pointer()
	for n := range maxAnchors {
		if r.extend(n + 1); n == len(r.anchors) {
			break
		}
		c.item = r.anchors[n]
		isEmpty := c.item == r.first && c.traced == 0
		if !isEmpty && s.isCopy(c.item, c.computed != 0) && (n == 0 || s.isConfirmed(c.item)) {
			return c, true
		}
	}
	return c, false
}

// endsInPlace reports whether a replacement that has fitted into its site can be told from what follows it.
func (s *search) endsInPlace() bool {
	t, first := &s.trace, &s.run.items[s.run.first]
	if first.Op == isa.S_CLAUSE {
		return len(t.passed) == 1 && t.passed[0].Op == isa.S_NOP
	}
	return first.Trigger && t.forks == 0 && (t.next.Flow() == isa.Branch || t.next.Op == isa.S_GET_PC_I64 && beginsJump(s.out, t.now))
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
		return is.Flow() == isa.Branch && !s.trace.jumped && (s.strays > 0 || len(s.trace.passed) > 0 && !s.needsWork())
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
	case t.routing:
		return false
	case it.Words == t.next.Words:
		return true
	case len(r.anchors) > 0 && r.anchors[0] < i:
		return false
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

// giveUp reports a region that has no end.
func (s *search) giveUp() bool {
	if s.dead || s.budget <= 0 {
		return false
	}
	f := s.trace.fault
	if s.unjoined.Verdict != finding.OK {
		f = s.unjoined
	}
	r := &s.run
	subject := &r.items[r.first]
	if i := slices.IndexFunc(r.items[r.first:], func(it item) bool { return !isIdle(&it.Inst) && it.Op != isa.S_CLAUSE }); i >= 0 {
		subject = &r.items[r.first+i]
	}
	isStub := s.via == Descriptor && s.start == s.edge.pair && s.start.shift() != s.home
	is, _ := s.out.Fetch(s.start.out)
	switch {
	case f.Verdict == finding.Wrong && (s.suspect && !subject.Trigger || isStub || s.start == s.edge.pair && is.Size == 0):
		s.misdirect()
		return false
	case f.Verdict == finding.Unproven && s.unjoined.Verdict == finding.OK && s.strays > 0 && !s.hasTrigger() && !isStub:
		f = finding.New(finding.Wrong, otherCode, f.Place, "the output has other code from %v on", s.start.out)
	case (subject.Flow() != isa.Next || subject.Op == isa.Unknown) && s.judge.MayChange(&subject.Inst):
		f.Soften("what should become of this trigger is not known")
		f.Kind = finding.NotFollowed
	case subject.Flow() != isa.Next && subject.Addr == s.start.in && f.Verdict == finding.Wrong:
		f.Kind = changedBranch
	}
	s.lose(f.Verdict, f.Kind, subject.Addr, f.Format, f.Args...)
	const shown = 64
	s.Faults[len(s.Faults)-1].Trail = instructions(s.trace.passed[:min(shown, len(s.trace.passed))])
	return s.resume()
}

// resume looks for code that is still in its old place, so that one fault does not hide the rest of a function.
func (s *search) resume() bool {
	const reach, enough = 1 << 10, 16 // bytes
	var was isa.Inst
	for addr := s.start.in; addr-s.start.in < reach && s.in.Decode(&was, addr) && was.Flow().FallsThrough(); {
		addr = was.End()
		code := s.in.Code(addr)
		if next, _ := s.in.Fetch(addr); len(code) > 0 && !isIdle(&next) && bytes.HasPrefix(s.out.Code(addr+s.home), code[:min(enough, len(code))]) {
			s.at, s.previous.Size, s.suspect = pair{addr, addr + s.home}, 0, false
			return true
		}
	}
	return false
}
