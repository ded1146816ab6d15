package align

import (
	"slices"

	"github.com/hotlit/hotlit/elfcheck/verify/internal/finding"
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
	// inStub says that the output comes to the kernel's first instruction by a stub, which has nothing of the input.
	inStub bool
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
	s.inStub = w.atStub()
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
	if isStub := region.Entry && w.to.shift() != w.home; isStub {
		return region.Lost() != nil
	}
	adds := slices.ContainsFunc(region.Paths[0].Steps, func(s Step) bool { return s.Role == Own && !isIdle(&s.Inst) })
	return w.suspect && (region.Lost() != nil || adds && !region.HasTrigger() || w.out.Paired(w.to.out))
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
	w.takeBack(size)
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
			return s.preferHome(later, other)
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

// preferHome is given a cut without faults. If that lies in a detour which comes back to the input's
// code no further on, the detour has only looked like that code, and the region ends where it comes back.
// Either way, it leaves the cut that it returns tried last.
func (s *search) preferHome(early cut, score Score) (cut, Score) {
	if early.home || !s.trace.jumped {
		return early, score
	}
	for range maxTrials {
		later, ok := s.next()
		if !ok || later.home && later.item > early.item {
			break
		}
		if later.home {
			if other := s.judge.Try(&s.region); !other.faulty() && other.Doubts <= score.Doubts {
				return later, other
			}
			break
		}
	}
	s.build(&early)
	return early, s.judge.Try(&s.region)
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
		var c cut
		if !s.cutHere(&c) {
			if hasCode && !s.found && s.isElsewhere() {
				t.fail(finding.Wrong, wrongReturn, "the output goes on at %v (%v), which does not come next", t.now, t.next)
			}
			continue
		}
		// To go on in step from the last cut is nothing new.
		repeats := s.found && c.item > s.last.item && c.item-s.last.item == c.traced-s.last.traced
		s.last, s.found = c, true
		if !repeats {
			s.inStep = 0
			if s.build(&c) {
				return c, true
			}
			continue
		}
		s.inStep++
		// Where both have come to the end of the block there is no later cut, unless they agree only by chance.
		atEnd := s.run.ended && c.item == len(s.run.items)-1
		if s.retrying && atEnd && !s.region.losesCode() {
			break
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
