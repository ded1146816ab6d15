package align

import (
	"slices"

	"github.com/hotlit/hotlit/elfcheck/verify/internal/finding"
	"github.com/hotlit/hotlit/elfcheck/verify/internal/image"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// maxPaths allows for six replacements in a row that each have a branch.
const maxPaths = 64

// build makes the region that ends at a cut, and reports whether every path of the output comes there.
func (s *search) build(c *cut) bool {
	passed, r, region := s.trace.passed[:c.traced], &s.run, &s.region
	forked := slices.ContainsFunc(passed, func(t traced) bool { return t.Role == Fork })
	if !forked && !c.home {
		s.trim(c)
	}
	*region = Region{
		Start: s.start.in, Next: r.addr(c.item), OutStart: s.start.out, OutNext: c.out,
		Modes: s.in.Modes(s.start.in), Input: region.Input[:0], Paths: region.Paths[:0],
		Entry: s.via == Descriptor && s.start == s.to, Landing: s.start == s.to, Dead: s.dead, traced: s.trace.passed[:c.traced],
	}
	for _, it := range r.items[r.first:c.item] {
		if !it.passed {
			region.Input = append(region.Input, it.Original)
		}
	}
	s.addPath(s.trace.passed[:c.traced], c)
	return !forked || s.addOtherPaths(c)
}

// trim takes from the end of a region the waits and nops that both sides have.
// A bank switch stays, since a replacement may leave the mode to it.
func (s *search) trim(c *cut) {
	for c.item > s.run.first && c.traced > 0 && c.computed == 0 {
		was, is := &s.run.items[c.item-1], &s.trace.passed[c.traced-1]
		leavesNothing := c.item-1 == s.run.first && c.traced == 1
		if was.Words != is.Words || was.Trigger || !IsPadding(&was.Inst) || leavesNothing {
			return
		}
		c.item, c.traced, c.out = c.item-1, c.traced-1, is.Addr
	}
}

func (s *search) addPath(passed []traced, c *cut) {
	region := &s.region
	region.Paths = slices.Grow(region.Paths, 1)[:len(region.Paths)+1]
	path := &region.Paths[len(region.Paths)-1]
	path.Steps = path.Steps[:0]
	// A call that was indirect before may get its address made again, in the same registers.
	var remade isa.Operand
	if c.computed != 0 {
		remade = s.run.items[c.item].Operand(isa.Src0, 0)
	}
	for i := range passed {
		step := &passed[i]
		if !step.layout && (step.Role != Route || !step.Operand(isa.Dst, 0).Overlaps(remade)) {
			path.Steps = append(path.Steps, step.Step)
		}
	}
	markMoved(region.Input, path.Steps, len(region.Paths) == 1)
}

// markMoved finds the input's instructions among the steps, in their order. It works from the
// end, since a replacement is more likely to end with a wait than to be followed by two.
func markMoved(input []Original, steps []Step, isFirstPath bool) {
	for i := range slices.Backward(input) {
		was := &input[i]
		if was.Trigger {
			continue
		}
		for j := range slices.Backward(steps) {
			if steps[j].Words == was.Words && steps[j].Role == Own {
				steps[j].Role, steps = Moved, steps[:j]
				was.Kept = was.Kept || isFirstPath
				break
			}
		}
	}
}

// addOtherPaths traces the paths that take some fork, and reports whether they all come to the cut.
func (s *search) addOtherPaths(c *cut) bool {
	t := &s.other
	var buf [maxPaths + 1]choices
	todo := buf[:1]
	for i := 0; i < len(todo); i++ {
		t.start(s.start.out, todo[i])
		if !s.traceTo(c) {
			return false
		}
		if t.hasLooped() {
			s.noteUnjoined(finding.Unproven, finding.NotFollowed, "the replacement has a loop")
			return false
		}
		for n := todo[i].count; n < t.forks; n++ {
			if len(todo) == maxPaths {
				s.noteUnjoined(finding.Unproven, finding.NotFollowed, "the replacement has more than %d paths", maxPaths)
				return false
			}
			todo = append(todo, choices{todo[i].taken | 1<<n, n + 1})
		}
		if i > 0 {
			s.addPath(t.passed, c)
		}
	}
	return true
}

func (s *search) traceTo(c *cut) bool {
	t := &s.other
	for t.now != c.out {
		if len(t.passed) > c.traced+maxPerTrigger || !s.spend(1) || !t.fetch() || !t.pass() {
			s.noteUnjoined(finding.Wrong, wrongReturn, "one path comes back at %v, and another does not", c.out)
			return false
		}
	}
	return true
}

func (s *search) noteUnjoined(v finding.Verdict, kind finding.Kind, format string, args ...any) {
	if s.unjoined.Verdict == finding.OK {
		s.unjoined = finding.New(v, kind, finding.Place{}, format, args...)
	}
}

// accept records the region and passes it. It reports whether the straight line goes on.
func (s *search) accept(c cut) bool {
	s.judge.Accept(&s.region)
	s.record(c)
	s.trace.recordRoutes(c.traced)

	end := pair{s.region.Next, s.region.OutNext}
	s.at = s.start
	if slices.ContainsFunc(s.region.traced, func(t traced) bool { return t.Role != Fork && t.Flow() != isa.Next }) {
		s.at, s.previous.Size = end, 0 // a detour moves nothing else
	} else {
		s.advance(end)
	}
	s.computed = c.computed
	// Others may come the same way from a label in the region. The walk looks for a label at its end.
	passesLabel := slices.ContainsFunc(s.run.items[s.run.first:c.item], func(it item) bool { return s.in.IsTarget(it.Addr) })
	return !passesLabel || s.in.IsTarget(end.in) || s.visit()
}

// record notes which instructions of the output belong to the region, and which of them are the rewriter's.
func (s *search) record(c cut) {
	region := &s.region
	s.in.MarkPaired(region.Start)
	inSize := image.Index(0)
	if n := len(region.Input); n > 0 {
		inSize = image.Index((max(region.Input[n-1].End(), region.Start) - region.Start) / dword)
	}
	add := func(in *isa.Inst) { s.addPiece(pair{region.Start, in.Addr}, isa.Addr(in.Size), inSize) }
	for i := range region.traced {
		in := &region.traced[i]
		add(&in.Inst)
		if in.layout && !s.out.InSum(in.Addr) && !s.isInputsJump(&in.Inst, c) {
			s.out.MarkInserted(in.Addr)
		}
	}
	for n, path := range region.Paths {
		for i := range path.Steps {
			step := &path.Steps[i]
			if step.Role != Moved {
				s.out.MarkInserted(step.Addr)
			}
			if n > 0 {
				add(&step.Inst)
			}
		}
	}
	if !s.out.Inserted(region.OutStart) {
		s.removals[s.start] = true
	}
}

// isInputsJump reports whether a jump of the output is a copy of an s_add_pc_i64 that the input has run.
func (s *search) isInputsJump(jump *isa.Inst, c cut) bool {
	if jump.Op != isa.S_ADD_PC_I64 {
		return false
	}
	r := &s.run
	return s.owesAddPC && s.start == s.to || slices.ContainsFunc(r.items[r.first:c.item], func(it item) bool { return it.Op == jump.Op })
}
