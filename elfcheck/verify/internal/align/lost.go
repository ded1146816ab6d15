package align

import (
	"bytes"
	"slices"

	"github.com/hotlit/hotlit/elfcheck/verify/internal/finding"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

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
	isStub := s.via == Descriptor && s.start == s.to && s.start.shift() != s.home
	is, _ := s.out.Fetch(s.start.out)
	ledToNoCode, ledToOtherCode := s.start == s.to && is.Size == 0, s.suspect && !subject.Trigger
	addsWithoutReason := s.strays > 0 && !s.hasTrigger() && !isStub
	switch {
	case f.Verdict == finding.Wrong && (ledToOtherCode || ledToNoCode || isStub):
		s.misdirect()
		return false
	case f.Verdict == finding.Unproven && addsWithoutReason:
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
		next, _ := s.in.Fetch(addr)
		isInPlace := len(code) > 0 && bytes.HasPrefix(s.out.Code(addr+s.home), code[:min(enough, len(code))])
		if isInPlace && !isIdle(&next) {
			s.at, s.previous.Size, s.suspect = pair{addr, addr + s.home}, 0, false
			return true
		}
	}
	return false
}
