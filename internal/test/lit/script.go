package lit

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/test/command"
	"github.com/hotlit/hotlit/internal/test/session"
	"github.com/hotlit/hotlit/internal/test/shell"
)

// A script is a test's RUN lines, ready for the shell that they need.
type script struct {
	test  *session.Test
	lines []runLine
	// parsed holds the lines for hotlit's own shell, unless needsBash says why there is none.
	parsed    []*shell.Line
	needsBash error
	// sawDriver is set once a line has called the driver in process.
	sawDriver atomic.Bool
}

const driver = "hotswap-rewrite"

func newScript(t *session.Test, lines []runLine) *script {
	t.StartEnv = t.Environ().With("LIT_CURRENT_TESTCASE=hotlit :: "+t.File, "PWD="+t.Scratch)
	s := &script{test: t, lines: lines}
	for _, line := range lines {
		parsed, err := shell.Parse(line.command)
		if err != nil {
			s.needsBash = fmt.Errorf("it runs in bash, since line %d has %w", line.Line, err)
			break
		}
		s.parsed = append(s.parsed, parsed)
	}
	return s
}

// run returns a session.Failure if a line merely fails.
func (s *script) run(ctx context.Context) error {
	if s.needsBash != nil {
		return s.runInBash(ctx)
	}
	for i, line := range s.lines {
		s.test.Begin(line.Step, shell.Reveal(line.command))
		if err := s.runInProcess(ctx, s.parsed[i]); err != nil {
			return s.test.At(line.Step, err)
		}
	}
	return nil
}

func (s *script) runInProcess(ctx context.Context, line *shell.Line) error {
	t := s.test
	var output proc.Capture
	p := programs{test: t, output: &output, sawDriver: &s.sawDriver}
	own := shell.Shell{Dir: t.Scratch, Env: t.StartEnv, Program: p.run, Opens: p.opens, Builtin: p.assertIfJudges}
	err := own.Run(ctx, line, &output)
	printed := logOutput(t, output.String())
	if errors.As(err, new(proc.Exit)) {
		return lineFailed(printed, p.summary(err), p.cause)
	}
	return worseThanFailing(err, printed)
}

// runInBash hears of the lines' rewrites afterwards, from the shims.
func (s *script) runInBash(ctx context.Context) error {
	t := s.test
	t.Assert() // what the lines check is out of our sight
	t.UsesUnknown(s.needsBash.Error())
	fmt.Fprintln(&t.Log, s.needsBash)
	// A shim knows its test only if it is started through the test's link.
	linked := filepath.Join(t.Scratch, session.ShimLink, "FileCheck")
	throughLink := strings.NewReplacer(shell.Literal(t.Shim("FileCheck")), shell.Literal(linked))
	sources := make([]shell.Source, len(s.lines))
	for i, line := range s.lines {
		sources[i] = shell.Source{Number: line.Line, Text: throughLink.Replace(line.command)}
	}
	bash := shell.Bash{Dir: t.Scratch, Env: t.StartEnv, Files: t.Scratch, LineFile: command.LineFile(t.Scratch)}
	outcome := bash.Run(ctx, sources)

	var printed string
	for i, line := range s.lines[:outcome.Last+1] {
		t.Begin(line.Step, shell.Reveal(line.command))
		printed = logOutput(t, outcome.Output[i])
		if fatal := command.CollectShims(ctx, t); fatal != nil {
			return t.At(line.Step, fatal)
		}
	}
	switch err := outcome.Err; {
	case err == nil:
		return nil
	case errors.As(err, new(proc.Exit)), errors.Is(err, shell.ErrSyntax):
		return t.At(t.Step(), lineFailed(printed, err.Error(), command.ShimMismatch(t)))
	default:
		return t.At(t.Step(), worseThanFailing(err, printed))
	}
}

// checkDriverWasOurs warns if --verify is on, and the lines name the driver but never reached ours.
func (s *script) checkDriverWasOurs() {
	t := s.test
	if !t.Verify || s.sawDriver.Load() || command.ShimsReported(t) {
		return
	}
	for _, line := range s.lines {
		if strings.Contains(line.Text, driver+" ") { // in Text, the test's own name is %s
			t.Warnf(t.File, line.Line, "--verify judged nothing, for no call of %s reached hotlit; call it by that name, and keep the start of PATH", driver)
			return
		}
	}
}

func logOutput(t *session.Test, output string) (excerpt string) {
	if excerpt = session.Excerpt(output); excerpt != "" {
		fmt.Fprintln(&t.Log, excerpt)
	}
	return excerpt
}

// A lineFailure shows what a line printed, and unwraps to the mismatch behind it.
type lineFailure struct {
	text  string
	cause error
}

func (e *lineFailure) Error() string { return e.text }
func (e *lineFailure) Unwrap() error { return e.cause }

func lineFailed(printed, summary string, cause error) error {
	return &session.Failure{Err: &lineFailure{strings.TrimSpace(printed + "\n" + summary), cause}}
}

// worseThanFailing completes an error that "!" could not hide with what the line printed.
func worseThanFailing(err error, printed string) error {
	if err == nil {
		return nil
	}
	crash, crashed := errors.AsType[*proc.Crash](err)
	if alreadyShown := crashed && crash.Stderr != ""; printed != "" && !alreadyShown {
		err = fmt.Errorf("%w\n%s", err, printed)
	}
	if errors.Is(err, command.ErrNoProgram) || errors.Is(err, shell.ErrNotStarted) {
		return &session.Failure{Err: err} // XFAIL may expect it, as under lit
	}
	return err
}
