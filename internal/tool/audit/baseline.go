package audit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/report/result"
)

// A baseline is an earlier audit's report.
type baseline struct {
	result.Baseline
	objects map[string]*result.Object // by hash
	// rulesOnly is set if that is true of any of its objects.
	rulesOnly bool
}

func readBaseline(path string, request []string) (*baseline, error) {
	rep, err := result.Read(path)
	if err != nil {
		return nil, fmt.Errorf("--baseline %w", err)
	}
	b := &baseline{Baseline: result.Baseline{File: path, Rewriter: rep.Rewriter.Description}, objects: map[string]*result.Object{}}
	for _, e := range rep.Objects {
		if e.Object != nil && e.SHA256 != "" {
			b.objects[e.SHA256] = e.Object
			b.rulesOnly = b.rulesOnly || e.Outcome == result.Wrong && rulesOnly(e.Trial)
		}
	}
	switch {
	case len(b.objects) == 0:
		return nil, fmt.Errorf("--baseline %s: it holds no audited object; write one with hotlit audit --json", path)
	case !slices.Equal(rep.Audit.Request, request):
		return nil, fmt.Errorf("--baseline %s: its rewriter was asked for %q, and this one is asked for %q", path, strings.Join(rep.Audit.Request, " "), strings.Join(request, " "))
	}
	b.Hash, err = files.HashFile(path)
	return b, err
}

func (b *baseline) describe(c *corpus) result.Baseline {
	described := b.Baseline
	for hash := range b.objects {
		if c.byHash[hash] == nil {
			described.Absent++
		}
	}
	return described
}

// excusable are the outcomes that a baseline can hold. The others may not be the rewriter's fault, or may not recur.
var excusable = []result.Outcome{result.Unproven, result.Refused, result.Wrong, result.Crashed, result.TimedOut}

// holds reports whether a failure is nothing new beside an earlier trial of the same object.
func holds(was, now result.Trial) bool {
	if was.Outcome != now.Outcome || !slices.Contains(excusable, now.Outcome) {
		return false
	}
	// The first release's reports have only rules. This verifier may put the
	// same fault under another rule, but the same bytes have no new fault.
	if rulesOnly(was) && was.OutputSHA256 == now.OutputSHA256 {
		return true
	}
	newRule := slices.ContainsFunc(now.Causes, func(cause string) bool { return !slices.Contains(was.Causes, cause) })
	return !newRule && (len(was.Found) == 0 || beyond(was.Found, now.Found) == "")
}

// rulesOnly reports whether a trial names the verifier's rules that failed, and not their causes.
func rulesOnly(t result.Trial) bool {
	return len(t.Found) == 0 && (t.Outcome == result.Wrong || t.Outcome == result.Unproven)
}

// covers reports whether a cause was found before, at as many sites.
func covers(was []result.CauseCount, now result.CauseCount) bool {
	return now.Sites <= result.SitesOf(was, now.Cause)
}

// beyond returns a line for each cause that is new, or at more sites. Each starts with a line break.
func beyond(was, now []result.CauseCount) (lines string) {
	for _, count := range now {
		switch before := result.SitesOf(was, count.Cause); {
		case covers(was, count):
		case before == 0:
			lines += fmt.Sprintf("\nnot in the baseline: %s", count.Cause)
		default:
			lines += fmt.Sprintf("\nat %d sites, and in the baseline at %d: %s", count.Sites, before, count.Cause)
		}
	}
	return lines
}

func markKnown(failures []result.Failure, known func(result.CauseCount) bool) {
	for _, failure := range failures {
		for i, count := range failure.Causes {
			failure.Causes[i].Known = known(count)
		}
	}
}
