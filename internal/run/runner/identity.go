package runner

import (
	"context"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/host/version"
	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/test/session"
)

// newReport returns a report in which nothing has run yet.
func (r *Runner) newReport(jobs []Job, selection result.Selection) (*result.Report, error) {
	rep := &result.Report{Version: result.Version, Hotlit: version.String(), Start: time.Now().UnixNano(),
		Shard: r.shard, Selection: selection, Interrupted: true,
		Judging: r.judging(), Known: r.Known.identity(), Notes: r.Notes}
	entries := make([]result.Entry, len(jobs))
	for i, job := range jobs {
		entries[i] = result.Entry{Name: job.Name, Result: result.Unresolved, NotRun: true, Message: "the run ended before this had a result"}
	}
	if r.Audit {
		rep.Objects = entries
	} else {
		rep.Tests = entries
	}
	// Identities cost more than a small run, so they are found only if they will be stored.
	if len(r.Reports.Paths()) == 0 && r.State == "" {
		rep.Rewriter.Description = r.Session.Rewriter.String()
		return rep, nil
	}
	var group errgroup.Group
	group.Go(func() (err error) {
		rep.Rewriter, err = RewriterOf(r.Session)
		rep.Commit = commitOf(r.Tree)
		return err
	})
	if !r.Audit {
		rep.LLVM = LLVMOf(r.Session)
	}
	return rep, group.Wait()
}

// judging returns all that can change a verdict, and is the same on any machine.
func (r *Runner) judging() []string {
	all := append(slices.Clone(r.Judging), "--timeout", r.Timeout.String())
	if r.CI {
		all = append(all, "--ci")
	}
	if r.Repeat > 1 {
		all = append(all, "--repeat", strconv.Itoa(r.Repeat))
	}
	steersRewriter := func(key string) bool { return strings.HasPrefix(key, "AMD_COMGR_HOTSWAP_") }
	return append(all, slices.Sorted(slices.Values(r.Session.Rewriter.Env.Only(steersRewriter)))...)
}

// RewriterOf identifies a session's rewriter.
func RewriterOf(s *session.Session) (result.Rewriter, error) {
	hash, err := s.Rewriter.Hash(s.Cache)
	return result.Rewriter{Spec: s.Rewriter.Spec, Description: s.Rewriter.String(), Kind: string(s.Rewriter.Kind), Identity: hash}, err
}

// LLVMOf identifies a session's LLVM. If there is none, the first test that needs it says so.
func LLVMOf(s *session.Session) (llvm result.LLVM) {
	llvm.Dir, _ = s.LLVM.Dir()
	llvm.Version, _ = s.LLVM.Version()
	llvm.Identity, _ = s.LLVM.Hash()
	return llvm
}

func commitOf(dir string) string {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	var out proc.Capture
	cmd := exec.Command("git", "rev-parse", "--verify", "HEAD")
	cmd.Dir, cmd.Stdout = dir, &out
	if proc.Run(ctx, cmd) != nil {
		return ""
	}
	return strings.TrimSpace(out.String())
}
