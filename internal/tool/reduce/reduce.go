// Package reduce shrinks an input on which a rewriter fails to a small test.
//
// It settles on one cause of the failure, lifts the object to a program of
// bare instructions, and drops parts of that for as long as the cause stays.
// Of the tests that could be made of what is left, it writes the plainest one
// that fails with the suspect rewriter and passes with a correct one.
package reduce

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/tempdir"
	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/report/terminal"
	"github.com/hotlit/hotlit/internal/test/config"
	"github.com/hotlit/hotlit/internal/test/rewriter"
	"github.com/hotlit/hotlit/internal/test/session"
)

// Options are the arguments of hotlit reduce.
type Options struct {
	Input, Output string
	// Cause holds words of the cause to keep. If it is empty, the first cause is kept.
	Cause string
	// Against names the rewriter that stands for a correct one.
	Against string
	// LIT asks for a LIT fixture in place of a script.
	LIT     bool
	Task    rewriter.Task
	Workers int
	// Timeout bounds the rewrites of one candidate.
	Timeout config.Timeout
}

// A reduction is one run of hotlit reduce.
type reduction struct {
	*Options
	bench
	out io.Writer

	want    result.Cause
	chances int    // how often a candidate may pass before it is given up
	file    string // the source's name in the test
	object  []byte // what the best program compiles to
	// fair is set once the reference copes with the best program. From then on it must cope with every candidate.
	fair bool
}

// Run writes the test. If ctx ends after the first candidate, it writes the best so far.
func (o *Options) Run(ctx context.Context, s *session.Session, cfg *config.Config, out io.Writer) error {
	if err := o.check(); err != nil {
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
	if err := r.setUp(ctx, s, cfg, in.bundle); err != nil {
		return err
	}
	if r.reference != nil {
		defer r.reference.Close()
	}
	if err := r.findCause(ctx, in); err != nil {
		return err
	}
	start, err := r.firstProgram(ctx, f, in.source)
	if err != nil {
		return err
	}
	best := r.shrink(ctx, start)
	if ctx.Err() != nil {
		r.printf("interrupted; checking and writing the best so far")
	} else if r.chances == 1 && !r.wantsHang() {
		r.lookForFlakes(ctx, r.object, 0, flakyRuns)
	}
	return r.write(context.WithoutCancel(ctx), best)
}

func (r *reduction) printf(format string, args ...any) {
	fmt.Fprintln(r.out, terminal.Name(fmt.Sprintf(format, args...)))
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
		suffix := strings.ToLower(filepath.Ext(r.Input))
		if r.LIT && suffix != litSuffix {
			return nil, fmt.Errorf("--lit writes assembly, and %s fails in that way only as it is; leave out --lit", r.Input)
		}
		p, r.file = linesOf(source), "reduced"+suffix
		keep, err = r.try(ctx, p)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot reduce %s: rebuilt from its code, descriptors and metadata, %s; "+
			"the cause may lie in the ELF structure. No file written", r.Input, err.Error())
	}
	keep()
	return p, nil
}

// try returns why a candidate is of no interest, or the function that makes it the best.
func (r *reduction) try(ctx context.Context, p program) (keep func(), err error) {
	object, err := r.compile(ctx, p)
	if err != nil {
		return nil, err
	}
	if !r.showsCause(ctx, object) {
		return nil, errors.New("it does not fail in that way")
	}
	// Without this, shrinking could drift into code that no rewriter can patch.
	fair := r.referenceCopes(ctx, object)
	if r.fair && !fair {
		return nil, errors.New("a correct rewriter fails on it too")
	}
	return func() { r.object, r.fair = object, fair }, nil
}

func (r *reduction) compile(ctx context.Context, p program) ([]byte, error) {
	dir, err := os.MkdirTemp(r.suspect.Root, "candidate-")
	if err != nil {
		return nil, err
	}
	defer tempdir.RemoveAll(dir)
	c := r.suspect.NewTest("", &config.Config{}, dir).NewCall()
	if err := files.Write(c.Path(r.file), p.source()); err != nil {
		return nil, err
	}
	return c.Compile(ctx, r.file, "in.co", nil)
}

func (r *reduction) shrink(ctx context.Context, start program) program {
	s := &shrinker{best: start, workers: r.Workers}
	s.try = func(ctx context.Context, p program) (func(), bool) {
		keep, err := r.try(ctx, p)
		return keep, err == nil && ctx.Err() == nil
	}
	began := time.Now()
	shownAt, shownSize := began, ""
	s.progress = func(pass string, done bool) {
		size := s.best.size()
		isDue := done || time.Since(shownAt) > time.Second
		if isDue && size != shownSize {
			r.printf("%6.1fs  %-8s %s", time.Since(began).Seconds(), pass, size)
			shownAt, shownSize = time.Now(), size
		}
	}
	s.progress("start", true)
	s.run(ctx)
	return s.best
}
