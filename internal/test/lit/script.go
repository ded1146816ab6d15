package lit

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/hotlit/hotlit/internal/host/lazy"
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
	// goesOn is set if the lines after a failing one are wanted too. bash cannot give them.
	goesOn bool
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
func (s *script) run(ctx context.Context) (failed error) {
	if s.needsBash != nil {
		return s.runInBash(ctx)
	}
	t, lacking := s.test, unwritten{}
	for i, line := range s.lines {
		t.Begin(line.Step, shell.Reveal(line.command))
		err := s.runInProcess(ctx, s.parsed[i])
		if err == nil {
			continue
		}
		if !s.goesOn || ctx.Err() != nil {
			return session.Join(failed, s.endAt(i, err))
		}
		explained := lacking.add(t, line) && session.IsFailure(err)
		if !explained {
			failed = session.Join(failed, t.At(line.Step, line.withHint(err)))
		}
	}
	return failed
}

// endAt returns the error for the line that ends the test.
func (s *script) endAt(index int, err error) error {
	line := s.lines[index]
	if s.goesOn && index < len(s.lines)-1 {
		s.test.EndedEarly()
	}
	return s.test.At(line.Step, line.withHint(err))
}

func (s *script) runInProcess(ctx context.Context, line *shell.Line) error {
	t := s.test
	var output proc.Capture
	p := programs{test: t, output: &output, sawDriver: &s.sawDriver}
	own := shell.Shell{Dir: t.Scratch, Env: t.StartEnv, Program: p.run, Opens: p.opens, Builtin: p.assertIfJudges, TakeTurns: p.takeTurns}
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
			return s.endAt(i, fatal)
		}
	}
	switch err := outcome.Err; {
	case err == nil:
		return nil
	case errors.As(err, new(proc.Exit)), errors.Is(err, shell.ErrSyntax):
		return s.endAt(outcome.Last, lineFailed(printed, err.Error(), command.ShimCauses(t)))
	default:
		return s.endAt(outcome.Last, worseThanFailing(err, printed))
	}
}

// otherDriver finds a rewrite by a driver that a path, or a PATH of the line's own, may lead to.
var otherDriver = lazy.Regexp(`(/|\bPATH=.*\s)` + driver + `\S? \S+ \S?amdg`)

// checkDriverWasOurs warns if --verify is on, and a line names the driver but did not reach ours.
func (s *script) checkDriverWasOurs() {
	t := s.test
	if !t.Verify {
		return
	}
	everReached := s.sawDriver.Load() || command.ShimsReported(t)
	for _, line := range s.lines {
		// In Text, the test's own name is %s. A line may only prepare a call for a later one to make.
		neverReached := !everReached && strings.Contains(line.Text, driver+" ")
		wentAround := everReached && otherDriver().MatchString(line.Text) && !s.reachedDriver(line)
		if neverReached || wentAround {
			t.Warnf(t.File, line.Line, "--verify judged nothing here, for the call of %s did not reach hotlit; call it by that name, and keep the start of PATH", driver)
			return
		}
	}
}

// reachedDriver reports whether hotlit heard of a rewrite on the line.
func (s *script) reachedDriver(line runLine) bool {
	onLine := func(v session.Verified) bool { return v.Step.Line == line.Line }
	return slices.ContainsFunc(s.test.Record().Verified, onLine) || command.ShimsReportedAt(s.test, line.Line)
}

func logOutput(t *session.Test, output string) (excerpt string) {
	if excerpt = session.Excerpt(output); excerpt != "" {
		fmt.Fprintln(&t.Log, excerpt)
	}
	return excerpt
}
