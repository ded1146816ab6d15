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

	// goesOn is set if a mismatch does not end the run, but is added to passedOver.
	goesOn     bool
	passedOver []*Mismatch
	// adrift is set from a directive that was passed over until the next match.
	adrift bool
	// waiting are the CHECK-NOTs whose range should have ended at such a directive.
	waiting []*directive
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
		if err := r.exclude(nil, section); err != nil { // for the CHECK-NOTs that are still waiting
			return err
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
	r.adrift = err != nil
	if r.adrift {
		r.waiting = append(r.waiting, nots...)
		return within.Start, r.passOver(err)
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
	if d.anchored() && !r.adrift {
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
	for _, d := range dags {
		var err error
		taken, err = r.take(d, within, taken)
		r.adrift = r.adrift || err != nil
		if err := r.passOver(err); err != nil {
			return textRange{}, err
		}
	}
	if len(taken) == 0 { // each was passed over
		return textRange{Start: within.Start, End: within.Start}, nil
	}
	all := taken[0]
	for _, found := range taken {
		all = textRange{Start: min(all.Start, found.Start), End: max(all.End, found.End)}
	}
	return all, nil
}

// take adds to taken the first match of a CHECK-DAG that overlaps none of them.
func (r *run) take(d *directive, within textRange, taken []textRange) ([]textRange, error) {
	for rest, i := within, 0; ; i++ {
		found, ok, err := r.find(d, rest)
		switch {
		case err != nil:
			return taken, err
		case !ok && rest != within:
			return taken, r.overlapping(d, taken[i-1])
		case !ok:
			return taken, r.notFound(d, within)
		}
		for i < len(taken) && taken[i].End <= found.Start {
			i++
		}
		if r.opts.AllowDeprecatedDAGOverlap || i == len(taken) || found.End <= taken[i].Start {
			return slices.Insert(taken, i, found), nil
		}
		rest.Start = taken[i].End
	}
}

func (r *run) exclude(nots []*directive, within textRange) error {
	if r.waiting != nil {
		nots = append(r.waiting, nots...)
		r.waiting = nil
	}
	for _, d := range nots {
		found, ok, err := r.find(d, within)
		if ok {
			err = r.forbidden(d, found)
		}
		if err := r.passOver(err); err != nil {
			return err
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
