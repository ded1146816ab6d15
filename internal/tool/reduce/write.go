package reduce

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/llvm/checkgen"
	"github.com/hotlit/hotlit/internal/llvm/toolchain"
	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/report/terminal"
	"github.com/hotlit/hotlit/internal/run/runner"
	"github.com/hotlit/hotlit/internal/test/config"
	"github.com/hotlit/hotlit/internal/test/script"
	"github.com/hotlit/hotlit/internal/test/session"
)

// A draft is one way to make a test of the reduced source.
type draft struct {
	commands []string
	checks   string // for the end of the source
	golden   []byte
}

// words is a line of a script.
func words(parts ...[]string) string { return script.Quote(slices.Concat(parts...)...) }

// taskArgs are the task's flags in the test.
func (r *reduction) taskArgs() []string {
	args, _ := r.task.ScriptArgs()
	return args
}

func (r *reduction) rewriteLines(flags ...string) []string {
	args := r.task.DriverArgs()
	if !slices.Contains(r.task.Args(), "--from") && !slices.Contains(r.task.Args(), "--to") {
		args = args[2:]
	}
	return []string{"compile " + r.file + " in.co", words([]string{"hotswap-rewrite", "in.co"}, args, flags)}
}

// drafts returns tests, the plainest first.
func (r *reduction) drafts(ctx context.Context) []draft {
	if matches(errDiffers, r.want) {
		return r.comparisons(ctx)
	}
	// These pin no choice of any one rewriter's.
	judge := words([]string{"verify", "in.co", "out.co"}, r.taskArgs())
	return []draft{
		{commands: append(r.rewriteLines("--output", "out.co"), judge)},
		{commands: append(r.rewriteLines("--dump", "out.co", "--check-idempotent"), judge)},
	}
}

// comparisons are tests that expect what the reference makes of the best object.
func (r *reduction) comparisons(ctx context.Context) (all []draft) {
	right, err := r.patch(ctx, r.reference, r.object)
	c := r.reference.NewTest("", &config.Config{}, r.reference.Root).NewCall()
	if err != nil || files.Write(c.Path("out.co"), right) != nil {
		return nil
	}
	stanza := words([]string{"stanza", r.file}, r.taskArgs())
	if before, after, err := c.List(ctx, r.object, right, r.task.Options()); err == nil {
		if checks, err := checkgen.Stanza(ctx, before, after); err == nil {
			all = append(all, draft{commands: []string{stanza}, checks: checkgen.Block(checkgen.Leader(r.file), checks)})
		}
	}
	all = append(all, draft{commands: []string{stanza + " --unchanged"}})
	if bytes.Equal(right, r.object) {
		all = append(all, draft{commands: append(r.rewriteLines("--output", "out.co"), "cmp in.co out.co")})
	}
	for _, view := range []string{"objdump -d out.co", "readelf --notes out.co", "readelf --all out.co", "objdump -s out.co"} {
		var golden bytes.Buffer
		args := strings.Fields(view)
		if c.LLVM.Run(ctx, "llvm-"+args[0], toolchain.Step{Args: args[1:], Dir: c.Dir, Env: c.Env, Stdout: &golden}) == nil {
			all = append(all, draft{commands: append(r.rewriteLines("--output", "out.co"), view, "cmp stdout want"), golden: golden.Bytes()})
		}
	}
	return all
}

func (r *reduction) compose(d draft, source []byte) []byte {
	lines := []string{terminal.Name(fmt.Sprintf("# Reduced from %s. The failure was: %s", filepath.Base(r.Input), r.want))}
	if r.want.Class == result.ClassTimeout {
		lines[0] += fmt.Sprintf(", with --timeout %v", r.timeout)
	}
	if len(r.variables) > 0 {
		lines = append(lines, words([]string{"env"}, r.variables))
	}
	test := &txtar.Archive{Comment: []byte(strings.Join(append(lines, d.commands...), "\n") + "\n\n"),
		Files: []txtar.File{{Name: r.file, Data: slices.Concat(source, []byte(d.checks))}}}
	_, held := r.task.ScriptArgs()
	test.Files = append(test.Files, held...)
	if d.golden != nil {
		test.Files = append(test.Files, txtar.File{Name: "want", Data: d.golden})
	}
	return txtar.Format(test)
}

// rehearse runs a test as hotlit run would, in a session whose workers have served nothing yet.
func (r *reduction) rehearse(ctx context.Context, like *session.Session, test []byte) error {
	s, err := session.Open(config.Tools{Rewriter: like.Rewriter.Spec}, nil)
	if err != nil {
		return err
	}
	defer s.Close()
	s.LLVM = like.LLVM
	t := s.NewTest(filepath.Join(s.Root, filepath.Base(r.Output)), &config.Config{}, s.Root)
	if err := files.Write(t.File, test); err != nil {
		return err
	}
	// The limit for a candidate leaves no time to compile, which matters unless a hang is wanted.
	limit := r.timeout
	if limit > 0 && (like != r.suspect || r.want.Class != result.ClassTimeout) {
		limit += runner.DefaultTimeout
	}
	_, err = runner.Within(ctx, limit, func(ctx context.Context) (result.Result, error) { return script.Run(ctx, t) })
	return err
}

// fails reports whether a test fails as the input did. Any check may be the one to see a difference.
func (r *reduction) fails(ctx context.Context, test []byte) bool {
	for range 2*r.chances - 1 { // all the work is lost otherwise
		err := r.rehearse(ctx, r.suspect, test)
		if matches(err, r.want) || matches(errDiffers, r.want) && session.ResultOf(err) == result.Fail {
			return true
		}
	}
	return false
}

func (r *reduction) write(ctx context.Context, best program) error {
	source := best.source()
	for _, d := range r.drafts(ctx) {
		test := r.compose(d, source)
		if !r.fails(ctx, test) {
			continue
		}
		doubt := errors.New("name one with --against")
		if r.reference != nil {
			doubt = r.rehearse(ctx, r.reference, test)
		}
		if doubt != nil && (r.mustBeSound || matches(errDiffers, r.want)) {
			continue
		}
		if err := files.Create(r.Output, test); err != nil {
			return err
		}
		fmt.Fprintf(r.out, "\n%s\n\n", terminal.Text(session.Excerpt(string(test))))
		r.printf("wrote %s (%s), which fails with rewriter: %v", r.Output, best.size(), r.suspect.Rewriter)
		switch {
		case doubt == nil:
			r.printf("and passes with rewriter: %v", r.reference.Rewriter)
		case r.reference == nil:
			r.printf("warning: it was not seen to pass with a correct rewriter; %v", doubt)
		default:
			r.printf("warning: it also fails with %v (%s), so no rewriter was seen to pass it", r.reference.Rewriter, firstCause(doubt))
		}
		return nil
	}
	return session.Failuref("no file written: found no test that fails in the same way and passes with a correct rewriter. The reduced source is:\n%s", session.Excerpt(string(source)))
}
