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

// A pass tries one edit on runs of a program's parts: on all, then on halves, and so on down to one.
type pass struct {
	name  string
	parts func(program) []program
	edit  func(program, span) program
	// applies, if set, picks the runs that the edit would change.
	applies func(program) bool
	// impatient stops it at a crowd.
	impatient bool
}

func kernelsOf(p program) []program { return p.groups(byKernel) }
func blocksOf(p program) []program  { return p.groups(byBlock) }
func eachLine(p program) []program  { return slices.Collect(slices.Chunk(p, 1)) }

func hasInstructions(p program) bool { return p.count(instruction) > 0 }

// run shrinks until nothing more can go, or ctx ends.
func (s *shrinker) run(ctx context.Context) {
	s.apply(ctx, pass{name: "kernels", parts: kernelsOf, edit: program.without, impatient: true})
	s.apply(ctx, pass{name: "blocks", parts: blocksOf, edit: program.without, impatient: true})
	// Only lifted instructions have a size, and so only they can give way to filler.
	lifted := hasInstructions(s.best)
	if crowded := s.apply(ctx, pass{name: "lines", parts: eachLine, edit: program.without, impatient: lifted}); crowded {
		s.apply(ctx, pass{name: "filler", parts: eachLine, edit: program.blanked, applies: hasInstructions})
		s.best = s.best.joined()
	}
	// One line may be free to go only once a later one has.
	for ctx.Err() == nil {
		before := len(s.best)
		s.apply(ctx, pass{name: "again", parts: eachLine, edit: program.without})
		if len(s.best) == before {
			return
		}
	}
}

// apply runs a pass, and reports whether it stopped at a crowd.
func (s *shrinker) apply(ctx context.Context, p pass) (crowded bool) {
	defer s.progress(p.name, true)
	for size := len(p.parts(s.best)); size > 0 && ctx.Err() == nil; size = min(size-1, (size+1)/2) {
		if s.sweep(ctx, p, spansOf(p.parts(s.best), size)) {
			return true
		}
	}
	return false
}

// spansOf returns the runs of size parts, the last first, so that an edit moves no span that is still to be tried.
func spansOf(parts []program, size int) (spans []span) {
	end := 0
	for run := range slices.Chunk(parts, size) {
		start := end
		for _, part := range run {
			end += len(part)
		}
		spans = append(spans, span{start, end})
	}
	slices.Reverse(spans)
	return spans
}

// sweep tries the pass's edit on each span, as many at once as there are workers.
func (s *shrinker) sweep(ctx context.Context, p pass, spans []span) (crowded bool) {
	if p.applies != nil {
		spans = slices.DeleteFunc(spans, func(at span) bool { return !p.applies(s.best[at.start:at.end]) })
	}
	stayed := 0
	for len(spans) > 0 && ctx.Err() == nil {
		batch := make([]program, min(s.workers, len(spans)))
		for i := range batch {
			batch[i] = p.edit(s.best, spans[i])
		}
		chosen := s.first(ctx, batch)
		stayed += chosen
		if chosen < len(batch) {
			s.best = batch[chosen]
			s.progress(p.name, false)
			spans = spans[chosen+1:]
		} else {
			spans = spans[len(batch):]
		}
		if p.impatient && stayed > crowd {
			return true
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
