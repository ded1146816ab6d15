package filecheck

import (
	"context"
	"slices"
)

// A run is one pass of the checks over one input.
type run struct {
	*Checks
	ctx        context.Context
	in         Input
	text       []byte // canonical
	searched   []byte // text, in lower case under --ignore-case
	vars       variables
	excluded   []exclusion
	wholeWords bool
	// quiet leaves out the search for the closest line.
	quiet bool
}

type exclusion struct {
	textRange
	nots []*directive
}

// sections finds each label first, and confines the steps before it to the
// text that ends with it.
func (r *run) sections() error {
	start := 0
	for steps := r.steps; len(steps) > 0; {
		section, n := textRange{Start: start, End: len(r.text)}, len(steps)
		if i := slices.IndexFunc(steps, step.isLabel); i >= 0 {
			label, err := r.expect(steps[i].main, section)
			if err != nil {
				return err
			}
			section.End, n = label.End, i+1
		}
		if r.opts.EnableVarScope && len(steps) < len(r.steps) {
			r.vars.forgetLocals()
		}
		for _, s := range steps[:n] {
			var err error
			if section.Start, err = r.step(s, section); err != nil {
				return err
			}
		}
		start, steps = section.End, steps[n:]
	}
	return nil
}

func (s step) isLabel() bool { return s.main != nil && s.main.kind == kindLabel }

// step returns the offset at which the next one starts.
func (r *run) step(s step, within textRange) (int, error) {
	var nots []*directive
	for rest := s.before; ; {
		nots, rest = cutRun(rest, kindNot)
		if len(rest) == 0 {
			break
		}
		var dags []*directive
		dags, rest = cutRun(rest, kindDAG)
		group, err := r.unordered(dags, within)
		if err != nil {
			return 0, err
		}
		if err := r.exclude(nots, textRange{Start: within.Start, End: group.Start}); err != nil {
			return 0, err
		}
		within.Start = group.End
	}
	if s.main == nil {
		return within.End, r.exclude(nots, within)
	}
	found, err := r.ordered(s.main, within)
	if err != nil {
		return 0, err
	}
	return found.End, r.exclude(nots, textRange{Start: within.Start, End: found.Start})
}

func cutRun(list []*directive, k kind) (run, rest []*directive) {
	n := 0
	for n < len(list) && list[n].kind == k {
		n++
	}
	return list[:n], list[n:]
}

func (r *run) ordered(d *directive, within textRange) (textRange, error) {
	found, err := r.expect(d, within)
	if err != nil {
		return found, err
	}
	if d.anchored() {
		want := 1
		if d.kind == kindSame {
			want = 0
		}
		if breaks := lineBreaks(r.text[within.Start:found.Start]); breaks != want {
			return found, r.misplaced(d, within, found, breaks)
		}
	}
	for n := 1; n < d.count; n++ {
		within.Start = found.End
		again, ok, err := r.find(d, within)
		if err != nil {
			return found, err
		}
		if !ok {
			return found, r.tooFew(d, within, n)
		}
		if again.End == found.End {
			break // an empty match repeats for ever
		}
		found.End = again.End
	}
	return found, nil
}

// unordered matches a group of CHECK-DAGs, and returns the range that they span.
func (r *run) unordered(dags []*directive, within textRange) (textRange, error) {
	var taken []textRange // in order
	all := textRange{Start: within.End, End: within.Start}
	for _, d := range dags {
		for rest, i := within, 0; ; i++ {
			found, ok, err := r.find(d, rest)
			if err != nil {
				return all, err
			}
			if !ok && rest != within {
				return all, r.overlapping(d, taken[i-1])
			}
			if !ok {
				return all, r.notFound(d, within)
			}
			for i < len(taken) && taken[i].End <= found.Start {
				i++
			}
			if r.opts.AllowDeprecatedDAGOverlap || i == len(taken) || found.End <= taken[i].Start {
				taken = slices.Insert(taken, i, found)
				all = textRange{Start: min(all.Start, found.Start), End: max(all.End, found.End)}
				break
			}
			rest.Start = taken[i].End
		}
	}
	return all, nil
}

func (r *run) exclude(nots []*directive, within textRange) error {
	for _, d := range nots {
		found, ok, err := r.find(d, within)
		if err != nil {
			return err
		}
		if ok {
			return r.forbidden(d, found)
		}
	}
	if len(nots) > 0 {
		r.excluded = append(r.excluded, exclusion{within, nots})
	}
	return nil
}

func (r *run) expect(d *directive, within textRange) (textRange, error) {
	found, ok, err := r.find(d, within)
	if err == nil && !ok {
		err = r.notFound(d, within)
	}
	return found, err
}
