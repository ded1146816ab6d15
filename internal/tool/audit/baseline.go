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

// holds reports whether a failure is nothing new beside an earlier trial of the same object.
func holds(was, now result.Trial) bool {
	excusable := []result.Outcome{result.Unproven, result.Refused, result.Wrong, result.Crashed, result.TimedOut}
	return was.Outcome == now.Outcome && slices.Contains(excusable, now.Outcome) &&
		!slices.ContainsFunc(now.Causes, func(cause string) bool { return !slices.Contains(was.Causes, cause) })
}
