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
			b.rulesOnly = b.rulesOnly || e.Outcome == result.Wrong && e.RulesOnly()
		}
	}
	switch {
	case len(b.objects) == 0:
		return nil, fmt.Errorf("--baseline %s: it holds no audited object; write one with hotlit audit --json", path)
	case !slices.Equal(rep.Audit.Request, request):
		return nil, fmt.Errorf("--baseline %s: its rewriter was asked for %q, and this one is asked for %q",
			path, strings.Join(rep.Audit.Request, " "), strings.Join(request, " "))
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

// beyond returns a line for each cause that is new, or at more sites. Each starts with a line break.
func beyond(was result.Trial, now []result.CauseCount) (lines string) {
	for _, count := range now {
		switch before := result.SitesOf(was.Found, count.Cause); {
		case was.Covers(count):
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
