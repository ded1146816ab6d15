package space

import (
	"slices"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// Shrink returns the smallest scene that it can find of which keeps is true. Every
// candidate is as valid as the scene itself, since Program works out its waits and counts afresh.
func (s *Scene) Shrink(keeps func(*Scene) bool) *Scene {
	best := *s
	// In one list, lines can be taken out without regard to the part that they came from.
	best.Before, best.Body, best.After = nil, s.lines(), nil
	k := shrinker{best: s, keeps: keeps}
	if !k.adopt(&best) { // A second kernel has only the body, so it has changed.
		k.best = s
	}
	for k.progress = true; k.progress; {
		k.progress = false
		k.dropSettings()
		for _, part := range []func(*Scene) *[]Line{ending, before, after, body} {
			k.dropLines(part)
			k.simplifyLines(part)
		}
	}
	return k.best
}

func before(s *Scene) *[]Line { return &s.Before }
func body(s *Scene) *[]Line   { return &s.Body }
func after(s *Scene) *[]Line  { return &s.After }
func ending(s *Scene) *[]Line { return &s.Ending }

type shrinker struct {
	best     *Scene
	keeps    func(*Scene) bool
	progress bool
}

func (k *shrinker) adopt(candidate *Scene) bool {
	if !k.keeps(candidate) {
		return false
	}
	k.best, k.progress = candidate, true
	return true
}

// try adopts an edit of the best scene, if that keeps what is wanted. The edit must not write to the scene's lines.
func (k *shrinker) try(edit func(*Scene)) bool {
	candidate := *k.best
	edit(&candidate)
	return k.adopt(&candidate)
}

func (k *shrinker) dropSettings() {
	reset(k, func(s *Scene) *bool { return &s.Far })
	reset(k, func(s *Scene) *bool { return &s.Twice })
	reset(k, func(s *Scene) *bool { return &s.InFunction })
	reset(k, func(s *Scene) *bool { return &s.Crowded })
	reset(k, func(s *Scene) *int { return &s.Sled })
	reset(k, func(s *Scene) *int { return &s.VGPRs })
	reset(k, func(s *Scene) *int { return &s.SGPRs })
}

func reset[T comparable](k *shrinker, setting func(*Scene) *T) {
	var zero T
	if *setting(k.best) != zero {
		k.try(func(s *Scene) { *setting(s) = zero })
	}
}

// dropLines takes out runs of lines, first long ones and then ever shorter.
func (k *shrinker) dropLines(part func(*Scene) *[]Line) {
	for size := len(*part(k.best)); size > 0; size /= 2 {
		for start := 0; start < len(*part(k.best)); {
			lines := *part(k.best)
			rest := slices.Concat(lines[:start], lines[min(start+size, len(lines)):])
			if !k.try(func(s *Scene) { *part(s) = rest }) {
				start += size
			}
		}
	}
}

func (k *shrinker) simplifyLines(part func(*Scene) *[]Line) {
	for i := range *part(k.best) {
		replace := func(simpler Line) bool {
			lines := slices.Clone(*part(k.best))
			lines[i] = simpler
			return k.try(func(s *Scene) { *part(s) = lines })
		}
		for slices.ContainsFunc(simplerLines((*part(k.best))[i]), replace) {
		}
	}
}

func simplerLines(l Line) (all []Line) {
	add := func(edit func(*Line)) {
		next := l
		if edit(&next); next != l && (next.Label != "" || isValid(next.Inst, next.Mode)) {
			all = append(all, next)
		}
	}
	add(func(l *Line) { l.Mode = 0 })
	for slot := range isa.NoSlot {
		add(func(l *Line) { l.Mode = l.Mode.WithBank(slot, 0) })
	}
	add(func(l *Line) { l.OpensClause = false })
	add(func(l *Line) { l.Copies /= 2 })
	if l.Label == "" {
		for _, in := range plainer(l.Inst) {
			add(func(l *Line) { l.Inst = in })
		}
	}
	return all
}
