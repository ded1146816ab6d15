package fuzz

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/report/terminal"
	"github.com/hotlit/hotlit/internal/run/known"
	"github.com/hotlit/hotlit/internal/test/space"
)

// A tally counts outcomes. It grows with the causes and forms, and not with the kernels.
type tally struct {
	known map[result.Cause]bool

	mu                            sync.Mutex
	kernels, refused, retried     int
	forms                         map[space.Form]bool
	finds                         map[result.Cause]*Find
	passedOver, refusals, doubted counts
}

// counts holds the number of kernels that had each cause.
type counts map[result.Cause]int

func (c counts) add(causes []result.CauseCount) {
	for _, one := range causes {
		c[one.Cause]++
	}
}

// sorted returns the commonest first.
func (c counts) sorted() []Count {
	list := []Count{}
	for cause, kernels := range c {
		list = append(list, Count{cause, kernels})
	}
	slices.SortFunc(list, func(a, b Count) int {
		return cmp.Or(b.Kernels-a.Kernels, cmp.Compare(a.Cause.String(), b.Cause.String()))
	})
	return list
}

// newTally takes nil if there are no known failures.
func newTally(file *known.File) *tally {
	t := &tally{forms: map[space.Form]bool{}, finds: map[result.Cause]*Find{}, passedOver: counts{}, refusals: counts{}, doubted: counts{}}
	if file != nil {
		t.known = file.Causes()
	}
	return t
}

// add counts a kernel, and returns a find for each new cause that it has.
func (t *tally) add(a *attempt) (fresh []*Find) {
	t.mu.Lock()
	defer t.mu.Unlock()
	o := a.outcome
	t.kernels++
	t.forms[a.form] = true
	t.refused += len(o.refusal)
	t.refusals.add(o.refusal)
	t.doubted.add(o.unproven)
	if o.retried {
		t.retried++
	}
	for _, fault := range o.faults {
		if t.known[fault.Cause] {
			t.passedOver[fault.Cause]++
			continue
		}
		if t.finds[fault.Cause] == nil {
			t.finds[fault.Cause] = &Find{Count: Count{Cause: fault.Cause}, First: a.number}
			fresh = append(fresh, t.finds[fault.Cause])
		}
		t.finds[fault.Cause].Kernels++
	}
	return fresh
}

// withdraw forgets a find, so that the next kernel with its cause is one again.
func (t *tally) withdraw(find *Find) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.finds, find.Cause)
}

func (t *tally) progress(elapsed time.Duration) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return fmt.Sprintf("%v: %s (%.0f a second), %s tried, %d refused, %s", elapsed.Round(time.Second), terminal.Count(t.kernels, "kernel"),
		float64(t.kernels)/elapsed.Seconds(), terminal.Count(len(t.forms), "form"), t.refused, terminal.Count(len(t.finds), "new cause"))
}

// complete fills in a report once the workers have ended.
func (t *tally) complete(r *Report) {
	r.Kernels, r.Refused, r.FormsTried = t.kernels, t.refused, len(t.forms)
	r.Known, r.Refusals, r.Unproven = t.passedOver.sorted(), t.refusals.sorted(), t.doubted.sorted()
	r.Finds = slices.AppendSeq(r.Finds, maps.Values(t.finds))
	slices.SortFunc(r.Finds, func(a, b *Find) int { return cmp.Compare(a.Cause.String(), b.Cause.String()) })
	if t.retried > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf("on %s the rewriter crashed or ran out of memory in a process that had served others, and not in a fresh one",
			terminal.Count(t.retried, "kernel")))
	}
}
