// Package reduce shrinks an input on which a rewriter fails to a small test.
package reduce

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hotlit/hotlit/hotswap"
	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/tempdir"
	"github.com/hotlit/hotlit/internal/llvm/toolchain"
	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/report/terminal"
	"github.com/hotlit/hotlit/internal/test/config"
	"github.com/hotlit/hotlit/internal/test/evidence"
	"github.com/hotlit/hotlit/internal/test/rewriter"
	"github.com/hotlit/hotlit/internal/test/session"
)

const (
	// firstRuns of the input look for a failure that comes and goes.
	firstRuns = 5
	// flakyRuns is how many chances such a failure gets from then on.
	flakyRuns = 10
)

// Options are the arguments of hotlit reduce.
type Options struct {
	Input, Output string
	Against       string
	Task          rewriter.Task
	Workers       int
	// Timeout bounds the rewrites of one candidate.
	Timeout config.Timeout
}

// A reduction is one run of hotlit reduce.
type reduction struct {
	*Options
	bench
	out io.Writer

	want    result.Cause
	chances int
	file    string // the source's name in the test
	// object is what the best program compiles to, and mustBeSound is set once the reference copes with that.
	object      []byte
	mustBeSound bool
}

// Run writes the test. If ctx ends after the first candidate, it writes the best so far.
func (o *Options) Run(ctx context.Context, s *session.Session, cfg *config.Config, out io.Writer) error {
	if o.Workers < 1 {
		return fmt.Errorf("-j %d: at least one worker is needed", o.Workers)
	}
	if err := o.checkOutput(); err != nil {
		return err
	}
	in, err := o.read(ctx, s)
	if err != nil {
		return err
	}
	f, err := codeobj.Parse(in.object)
	if err != nil {
		return fmt.Errorf("%s is not a source, a bundle or a sound code object: %w", o.Input, err)
	}
	r := &reduction{Options: o, out: out, chances: 1}
	if err := r.setUp(ctx, s, cfg, in); err != nil {
		return err
	}
	if r.reference != nil {
		defer r.reference.Close()
	}
	if err := r.findFailure(ctx, in); err != nil {
		return err
	}
	start, err := r.firstProgram(ctx, f, in.source)
	if err != nil {
		return err
	}
	best := r.shrink(ctx, start)
	if ctx.Err() != nil {
		r.printf("interrupted; checking and writing the best so far")
	} else if r.chances == 1 && r.want.Class != result.ClassTimeout {
		r.lookForFlakes(ctx, r.object, 0, flakyRuns)
	}
	return r.write(context.WithoutCancel(ctx), best)
}

func (r *reduction) printf(format string, args ...any) {
	fmt.Fprintln(r.out, terminal.Name(fmt.Sprintf(format, args...)))
}

func (r *reduction) setUp(ctx context.Context, s *session.Session, cfg *config.Config, in input) error {
	dir, err := s.LLVM.Dir()
	if err != nil {
		return err
	}
	s.LLVM = toolchain.New(dir, nil) // no candidate comes twice, so a cache would only fill
	r.suspect, r.against, r.task, r.timeout = s, r.Against != "", r.Task, r.Timeout.Duration
	variables := s.Rewriter.Env
	if b := in.bundle; b != nil {
		judged := b.Evidence.Judged
		if slices.Equal(r.Task.DriverArgs(), []string{hotswap.GFX1250, hotswap.GFX1250}) { // no flag asks for another rewrite
			r.task = b.Evidence.Task
		}
		r.task.Errata = r.Task.Errata
		r.task = r.task.With(judged).With(r.Task)
		r.timeout, variables = b.Limit(r.Timeout), variables.With(b.Evidence.Variables...)
		s.Policy.MemoryLimit = b.MemoryLimit
	}
	r.variables, _ = evidence.Switches(variables)
	r.task = r.task.With(cfg.Judging())
	if err := r.task.Options().Validate(); err != nil {
		return err
	}
	spec := r.Against
	if spec == "" {
		if s.Rewriter.Kind == rewriter.Builtin {
			return nil
		}
		spec = string(rewriter.Builtin)
	}
	reference, err := session.Open(config.Tools{Rewriter: spec, LLVM: dir}, nil)
	if err != nil {
		return err
	}
	if err := reference.Rewriter.Probe(ctx); err != nil {
		reference.Close()
		return err
	}
	reference.Policy = s.Policy
	r.reference = reference
	return nil
}

func (r *reduction) findFailure(ctx context.Context, in input) error {
	r.printf("rewriter: %v", r.suspect.Rewriter)
	var failure error
	runs := 0
	for ; failure == nil && runs < firstRuns; runs++ {
		failure = r.observe(ctx, in.object)
	}
	switch {
	case failure == nil && r.against:
		return session.Failuref("%s does not fail: the output is the same as that of %v; no file written", r.Input, r.reference.Rewriter)
	case failure == nil:
		return session.Failuref("%s does not fail: it is rewritten, verified and stable; no file written. To reduce a difference, such as a failed check, name a correct rewriter with --against", r.Input)
	case !isVerdict(failure):
		return fmt.Errorf("%s: %w", r.Input, failure)
	}
	r.want = firstCause(failure)
	r.printf("failure:  %s", r.want)
	if b := in.bundle; b != nil && !r.against && !b.SameFailure(session.CausesOf(failure)) {
		r.printf("warning: the bundle recorded another failure, %s, from rewriter: %s", b.Evidence.Signature, b.Rewriter.Description)
	}
	if r.want.Class == result.ClassTimeout {
		r.printf("each candidate that hangs takes %v; a lower --timeout is quicker", r.timeout)
	}
	if runs > 1 || r.want.Class != result.ClassTimeout {
		r.lookForFlakes(ctx, in.object, runs, firstRuns)
	}
	return nil
}

// lookForFlakes brings the runs of an object up to total. Of those done, only the last failed.
func (r *reduction) lookForFlakes(ctx context.Context, object []byte, done, total int) {
	if seen := min(done, 1) + r.count(ctx, object, r.want, total-done); seen < total && ctx.Err() == nil {
		r.chances = flakyRuns
		r.printf("warning: the failure comes and goes (%d of %d runs), so the test may be larger than it need be, and may pass by chance", seen, total)
	}
}

// firstProgram returns the object as bare instructions or, if the failure is lost on the way, the source.
func (r *reduction) firstProgram(ctx context.Context, f *codeobj.File, source []byte) (program, error) {
	p, err := lift(f, func(code []isa.Inst) (spellings, error) { return spell(ctx, r.suspect.LLVM, code) })
	if err != nil {
		return nil, err
	}
	r.file = "reduced.s"
	keep, err := r.try(ctx, p)
	if err != nil && source != nil {
		p, r.file = linesOf(source), "reduced"+strings.ToLower(filepath.Ext(r.Input))
		keep, err = r.try(ctx, p)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot reduce %s: rebuilt from its code, descriptors and metadata, %s; the cause may lie in the ELF structure. No file written", r.Input, err.Error())
	}
	keep()
	return p, nil
}

// try returns why a candidate is of no interest, or what makes it the best.
func (r *reduction) try(ctx context.Context, p program) (keep func(), err error) {
	dir, err := os.MkdirTemp(r.suspect.Root, "candidate-")
	if err != nil {
		return nil, err
	}
	defer tempdir.RemoveAll(dir)
	c := r.suspect.NewTest("", &config.Config{}, dir).NewCall()
	if err := files.Write(c.Path(r.file), p.source()); err != nil {
		return nil, err
	}
	object, err := c.Compile(ctx, r.file, "in.co", nil)
	if err != nil {
		return nil, err
	}
	for chance := 1; !matches(r.observe(ctx, object), r.want); chance++ {
		if chance == r.chances {
			return nil, errors.New("it does not fail in that way")
		}
	}
	// Otherwise shrinking could drift into code that no rewriter can patch.
	sound := r.sound(ctx, object)
	if r.mustBeSound && !sound {
		return nil, errors.New("a correct rewriter fails on it too")
	}
	return func() { r.object, r.mustBeSound = object, sound }, nil
}

func (r *reduction) shrink(ctx context.Context, start program) program {
	s := &shrinker{best: start, workers: r.Workers}
	s.try = func(ctx context.Context, p program) (func(), bool) {
		keep, err := r.try(ctx, p)
		return keep, err == nil && ctx.Err() == nil
	}
	began, shown, last := time.Now(), time.Now(), ""
	s.progress = func(pass string, done bool) {
		if size := s.best.size(); size != last && (done || time.Since(shown) > time.Second) {
			r.printf("%6.1fs  %-8s %s", time.Since(began).Seconds(), pass, size)
			shown, last = time.Now(), size
		}
	}
	s.progress("start", true)
	s.run(ctx)
	return s.best
}
