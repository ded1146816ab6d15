package command

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/hotlit/hotlit/internal/amdgpu/listing"
	"github.com/hotlit/hotlit/internal/host/lazy"
	"github.com/hotlit/hotlit/internal/llvm/filecheck"
	"github.com/hotlit/hotlit/internal/test/evidence"
	"github.com/hotlit/hotlit/internal/test/session"
)

// views returns the two texts that the checks see.
func (s *stanza) views(ctx context.Context) (before, after filecheck.Input, err error) {
	before.Name, after.Name = "the compiled object", "the rewritten object"
	if s.raw {
		if before.Text, err = s.Objdump(ctx, s.in); err == nil {
			after.Text, err = s.Objdump(ctx, s.out)
		}
		return before, after, err
	}
	if s.after == nil {
		s.before, s.after, err = s.List(ctx, s.in, s.out, s.WithSuite(s.task).Options())
	}
	before.Text, before.Where = s.before.Text(), where(s.before, "compiled object")
	after.Text, after.Where = s.after.Text(), where(s.after, "rewritten object")
	return before, after, err
}

func where(l listing.Listing, name string) func(int) string {
	return func(line int) string {
		if line < 1 || line > len(l) || !l[line-1].IsCode() {
			return name
		}
		return fmt.Sprintf("%s, %v", name, l[line-1].Inst.Addr)
	}
}

// directive finds a word that a colon ends, and gives it without FileCheck's suffixes.
var directive = lazy.Regexp(`([\w-]+?)(?:-(?:NEXT|SAME|NOT|DAG|LABEL|EMPTY|COUNT-\d+))*(?:\{LITERAL\})?:`)

// mentions reports whether a source has a directive with the prefix, outside a COM: line.
func mentions(text []byte, prefix string) bool {
	for line := range bytes.Lines(text) {
		line, _, _ = bytes.Cut(line, []byte("COM:"))
		if !bytes.Contains(line, []byte(prefix)) {
			continue
		}
		for _, m := range directive().FindAllSubmatch(line, -1) {
			if string(m[1]) == prefix {
				return true
			}
		}
	}
	return false
}

func (s *stanza) check(ctx context.Context, src filecheck.Source) error {
	before, after, err := s.views(ctx)
	if err != nil {
		return err
	}
	_, _ = s.Stdout.Write(after.Text)
	opts := s.checkOptions
	opts.WholeWords = !s.raw
	if mentions(src.Text, session.BeforePrefix) {
		beforeOpts := opts
		beforeOpts.Prefixes, beforeOpts.ImplicitCheckNot = []string{session.BeforePrefix}, nil
		checks, err := filecheck.Compile(src, beforeOpts)
		if err != nil {
			return err
		}
		if err := s.Match(ctx, checks, before); err != nil {
			return err // the test's premise is false, which is no verdict on the rewrite
		}
	}
	hasChecks := len(opts.Prefixes) > 0 || len(opts.ImplicitCheckNot) > 0 || mentions(src.Text, "CHECK")
	switch {
	case s.unchanged:
		if err := s.sameCode(); err != nil || !hasChecks {
			return err
		}
	case !hasChecks && s.sound && !s.mayKeep && session.SameCode(s.in, s.out):
		return session.Failuref("the stanza has no checks and the rewrite changed no code, so it tests nothing; say --unchanged or --may-keep if that is right")
	case !hasChecks:
		return nil
	}
	checks, err := filecheck.Compile(src, opts)
	if err != nil {
		return err
	}
	if err := s.Match(ctx, checks, after); err != nil {
		return s.explain(src, err)
	}
	if s.unchanged {
		return nil
	}
	s.DoubtNegatives(ctx, checks, before, after, s.task)
	if checks.Match(ctx, before) == nil {
		return errors.New("the checks also pass on the unrewritten input, so they prove nothing about the rewrite; check what the patch adds, or say --unchanged")
	}
	return nil
}

func (s *stanza) explain(src filecheck.Source, err error) error {
	m, ok := errors.AsType[*filecheck.Mismatch](err)
	if !ok {
		return err
	}
	e := s.evidence(evidence.FileCheck).Viewed(evidence.ViewListing)
	if s.raw {
		e = e.Viewed("llvm-objdump", "-d")
	}
	// A site is known by the last instruction before it that the rewrite kept.
	var addr uint64
	for _, line := range s.after[:min(m.InputLine, len(s.after))] {
		if line.Origin != 0 {
			addr = uint64(line.Inst.End())
		}
	}
	return e.Checked(src, s.checkArgs).Attach(s.failureNear(addr, err))
}

func (s *stanza) failureNear(addr uint64, err error) error {
	return &session.Failure{Err: session.WithSiteNear(err, s.in, s.out, s.WithSuite(s.task), addr)}
}

func (s *stanza) sameCode() error {
	if session.SameCode(s.in, s.out) {
		return nil
	}
	err := s.failureNear(0, errors.New("the rewrite changed the code, and the stanza says --unchanged"))
	return s.evidence(evidence.Unchanged).Attach(err)
}
