package known

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/report/terminal"
)

// entryFor returns nil if no entry is about the step.
func entryFor(entries []*entry, step string) *entry {
	for _, e := range entries {
		if e.step() == step {
			return e
		}
	}
	return nil
}

// conclusive reports whether a result says which failures a test has. A test
// that was skipped or cut short says nothing, and a flaky one may say otherwise next time.
func conclusive(e *result.Entry) bool {
	if e.NotRun || e.Result == result.Unsupported || e.Result == result.Flaky {
		return false
	}
	return !e.Result.Failed() || len(e.Failures) > 0
}

// causesByStep adds up the causes of each step. A test that passed, by its own XFAIL line too, has none.
func causesByStep(e *result.Entry) map[string][]result.CauseCount {
	found := map[string][]result.CauseCount{}
	for _, failure := range e.Failures {
		found[failure.Step] = result.AddCauses(found[failure.Step], failure.Causes...)
	}
	return found
}

// Judge returns a result as it stands beside the known failures: XFAIL if all
// of its causes are known, XPASS if a known one is gone, and as it was if one is new.
func (f *File) Judge(e result.Entry) result.Entry {
	entries := f.entries[f.subjectOfResult(&e)]
	if len(entries) == 0 || !conclusive(&e) {
		return e
	}
	found := causesByStep(&e)
	fresh := f.markKnown(&e, entries, found)
	gone := f.markMended(&e, entries, found)
	switch {
	case len(fresh) > 0:
		// A new failure may have stopped the test before it came to a known one, so none is called mended.
		e.Mended = nil
		e.Line, e.Message = e.Failures[e.FirstNew()].Line, strings.Join(fresh, "\n")
	case len(gone) > 0:
		e.Result, e.Line, e.Message = result.XPass, 0, strings.Join(gone, "\n")
	default:
		e.Result, e.Line, e.Message = result.XFail, 0, "known: "+summarize(entries)
	}
	return e
}

// markKnown marks the causes that are known, and returns the lines that report the others.
func (f *File) markKnown(e *result.Entry, entries []*entry, found map[string][]result.CauseCount) (fresh []string) {
	if !e.Result.Failed() {
		return nil
	}
	// The caller's entry keeps its own marks, since the state file holds it.
	e.Failures = slices.Clone(e.Failures)
	for i := range e.Failures {
		failure := &e.Failures[i]
		failure.Causes = slices.Clone(failure.Causes)
		held := entryFor(entries, failure.Step)
		var lines []string
		for j := range failure.Causes {
			count := &failure.Causes[j]
			known, sites := held.find(count.Cause), result.SitesOf(found[failure.Step], count.Cause)
			switch {
			case count.Known: // An audit's baseline holds it.
			case known == nil:
				lines = append(lines, fmt.Sprintf("not in %s: %s", f.Path, count.Cause))
			case sites > known.sites:
				lines = append(lines, fmt.Sprintf("%s:%d: known at %s, and found at %d: %s",
					f.Path, known.line, terminal.Count(known.sites, "site"), sites, count.Cause))
			default:
				count.Known = true
			}
		}
		if !failure.Known() {
			fresh = append(append(fresh, failure.Message), lines...)
		}
	}
	return fresh
}

// markMended records the known causes that were not found, and returns the lines that say what to remove.
func (f *File) markMended(e *result.Entry, entries []*entry, found map[string][]result.CauseCount) (gone []string) {
	for _, held := range entries {
		var mended []result.CauseCount
		var lines []string
		for _, known := range held.causes {
			switch sites := result.SitesOf(found[held.step()], known.cause); {
			case sites == 0:
				mended = append(mended, result.CauseCount{Cause: known.cause, Sites: known.sites})
				lines = append(lines, fmt.Sprintf("%s:%d: this known failure is gone; remove the line: %s", f.Path, known.line, known.text()))
			case sites < known.sites:
				note := fmt.Sprintf("%s:%d: known at %d sites, and found at %d; --accept lowers the number", f.Path, known.line, known.sites, sites)
				e.Notes = append(slices.Clip(e.Notes), note)
			}
		}
		if len(mended) == len(held.causes) {
			lines = []string{fmt.Sprintf("%s:%d: this known failure is gone; remove the entry: %s", f.Path, held.line, held.header())}
		}
		if len(mended) > 0 {
			e.Mended = append(e.Mended, result.Failure{Step: held.step(), Message: strings.Join(lines, "\n"), Causes: mended})
			gone = append(gone, lines...)
		}
	}
	return gone
}

// summarize lists the causes of some entries, each once.
func summarize(entries []*entry) string {
	var causes []string
	for _, e := range entries {
		for _, c := range e.causes {
			causes = append(causes, c.cause.String())
		}
	}
	slices.Sort(causes)
	return strings.Join(slices.Compact(causes), "; ")
}
