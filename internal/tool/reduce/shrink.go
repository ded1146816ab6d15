package reduce

import (
	"context"
	"slices"
)

// crowd is the number of parts that, if none can go, suggest that the failure needs the code's size.
const crowd = 24

// A shrinker holds the smallest program yet that is interesting.
type shrinker struct {
	best    program
	workers int
	// try is called from several goroutines. Its answer is false if ctx ends; if
	// it is true and the candidate is chosen, keep is called before any other try.
	try func(context.Context, program) (keep func(), interesting bool)
	// progress hears of each gain, and with done set of each pass's end.
	progress func(pass string, done bool)
}

// run shrinks until nothing more can go, or ctx ends.
func (s *shrinker) run(ctx context.Context) {
	each := func(p program) []program { return slices.Collect(slices.Chunk(p, 1)) }
	s.pass(ctx, "kernels", func(p program) []program { return p.groups(byKernel) }, program.without, true)
	s.pass(ctx, "blocks", func(p program) []program { return p.groups(byBlock) }, program.without, true)
	lifted := s.best.count(instruction) > 0
	if crowded := s.pass(ctx, "lines", each, program.without, lifted); crowded {
		s.pass(ctx, "filler", each, program.blanked, false)
		s.best = s.best.joined()
	}
	// One line may be free to go only once a later one has.
	for size := len(s.best) + 1; len(s.best) < size && ctx.Err() == nil; {
		size = len(s.best)
		s.pass(ctx, "again", each, program.without, false)
	}
}

// pass tries edit on runs of the program's parts: all, then halves, and so on
// down to one. If impatient, it reports a crowd and stops there.
func (s *shrinker) pass(ctx context.Context, name string, split func(program) []program, edit func(program, int, int) program, impatient bool) (crowded bool) {
	defer s.progress(name, true)
	for size := len(split(s.best)); size > 0 && ctx.Err() == nil; size = min(size-1, (size+1)/2) {
		// From the end, so that an edit moves no span that is still to be tried.
		var spans [][2]int
		at := 0
		for run := range slices.Chunk(split(s.best), size) {
			start := at
			for _, part := range run {
				at += len(part)
			}
			if slices.ContainsFunc(s.best[start:at], func(l line) bool { return l.kind != filler }) || name != "filler" {
				spans = append(spans, [2]int{start, at})
			}
		}
		slices.Reverse(spans)
		stayed := 0
		for len(spans) > 0 && ctx.Err() == nil {
			batch := make([]program, min(s.workers, len(spans)))
			for i := range batch {
				batch[i] = edit(s.best, spans[i][0], spans[i][1])
			}
			chosen := s.first(ctx, batch)
			if chosen < len(batch) {
				s.best = batch[chosen]
				s.progress(name, false)
			}
			spans, stayed = spans[min(chosen+1, len(batch)):], stayed+chosen
			if impatient && stayed > crowd {
				return true
			}
		}
	}
	return false
}

// first tries candidates at once, and returns the index of the first that is
// interesting, or their number. The result does not depend on which ends first.
func (s *shrinker) first(ctx context.Context, candidates []program) int {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	answers := make([]chan func(), len(candidates))
	for i, p := range candidates {
		answers[i] = make(chan func(), 1)
		go func() {
			defer close(answers[i])
			if keep, interesting := s.try(ctx, p); interesting {
				answers[i] <- keep
			}
		}()
	}
	for i, answer := range answers {
		if keep, interesting := <-answer; interesting {
			cancel()
			for _, later := range answers[i+1:] {
				<-later
			}
			keep()
			return i
		}
	}
	return len(candidates)
}
