package command

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/hotswap"
	"github.com/hotlit/hotlit/internal/amdgpu/listing"
	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/llvm/filecheck"
	"github.com/hotlit/hotlit/internal/test/evidence"
	"github.com/hotlit/hotlit/internal/test/rewriter"
	"github.com/hotlit/hotlit/internal/test/session"
)

var stanzaCommand = Command{
	Name:        "stanza",
	Usage:       "FILE [FLAG...] [-- COMPILER-FLAG...]",
	Run:         runStanza,
	Asserts:     true,
	Independent: true,
}

// A stanza is a whole test of one patch.
type stanza struct {
	*session.Call
	file                 string
	task                 rewriter.Task
	unchanged, raw, vary bool
	mayRefuse, mayKeep   bool
	checkArgs            []string          // FileCheck's command line
	checkOptions         filecheck.Options // the same, parsed
	compilerFlags        []string

	in, out       []byte
	sound         bool            // the rewrite has passed its trial
	before, after listing.Listing // nil if raw
}

func parseStanza(c *session.Call) (*stanza, error) {
	if len(c.Args) == 0 {
		return nil, ErrUsage
	}
	s := &stanza{Call: c}
	fs := newFlags()
	s.task.Flags(fs)
	fs.BoolVar(&s.unchanged, "unchanged", false, "")
	fs.BoolVar(&s.raw, "raw", false, "")
	fs.BoolVar(&s.vary, "vary", false, "")
	fs.BoolVar(&s.mayRefuse, "may-refuse", false, "")
	fs.BoolVar(&s.mayKeep, "may-keep", false, "")
	args := c.Args
	if i := slices.Index(args, "--"); i >= 0 {
		args, s.compilerFlags = args[:i], args[i+1:]
	}
	var own []string
	for ; len(args) > 0; args = args[1:] {
		name, _, hasValue := strings.Cut(strings.TrimPrefix(args[0], "--"), "=")
		switch flag := fs.Lookup(name); {
		case flag == nil || !strings.HasPrefix(args[0], "--"):
			s.checkArgs = append(s.checkArgs, args[0])
		case flag.NoOptDefVal == "" && !hasValue && len(args) > 1:
			own, args = append(own, args[:2]...), args[1:]
		default:
			own = append(own, args[0])
		}
	}
	if err := parseFlags(c, fs, own); err != nil {
		return nil, err
	}
	if s.mayKeep && s.unchanged {
		return nil, errors.New("--unchanged forbids the change that --may-keep allows; give one of them")
	}
	var err error
	if s.checkOptions, err = filecheck.ParseArgs(s.checkArgs); err != nil {
		return nil, fmt.Errorf("%w (flags for the compiler go after --)", err)
	}
	if s.file = s.checkOptions.CheckFile; s.checkOptions.InputFile != "" {
		return nil, errors.New("a stanza checks its own disassembly; it takes no --input-file")
	}
	return s, c.WithSuite(s.task).Options().Validate()
}

func runStanza(ctx context.Context, c *session.Call) error {
	s, err := parseStanza(c)
	if err != nil {
		return err
	}
	stem := strings.TrimSuffix(s.file, filepath.Ext(s.file))
	if !filepath.IsLocal(stem) { // nothing is written beside a source outside the test
		stem = filepath.Base(stem)
	}
	src, err := c.CheckSource(s.file, s.checkOptions.Prefixes, session.BeforePrefix)
	if err != nil {
		return err
	}
	if s.in, err = c.Compile(ctx, s.file, stem+".in.co", s.compilerFlags); err != nil {
		return session.NotFailure(err)
	}
	trial, tried := c.Try(ctx, s.in, s.task)
	if refusal, ok := errors.AsType[*session.Refusal](tried); ok && s.mayRefuse && refusal.Status == hotswap.Error {
		c.Notef("%s: %v, which the stanza allows", s.file, refusal)
		return nil
	}
	s.out = trial.Object
	if s.out == nil || ctx.Err() != nil {
		return tried
	}
	if err := files.Write(c.Path(stem+".out.co"), s.out); err != nil {
		return err
	}
	s.sound = tried == nil
	c.Trace.Wrote(c.Path(stem+".out.co"), s.evidence(evidence.Trial))
	if !s.sound && c.Step().Negated { // that is the failure which the line expects
		return tried
	}
	// The checks and the variants run after a wrong rewrite too, lest a known fault hide another.
	checked := s.check(ctx, src)
	if c.Update && s.sound && errors.As(checked, new(*filecheck.Mismatch)) {
		checked = s.update(ctx, src, checked)
	}
	var varied error
	// A line that expects a failure must not get it from a variant that its author never asked for.
	if s.vary || c.Vary && !c.Step().Negated {
		varied = s.tryVariants(ctx, stem, tried)
	}
	return session.Join(tried, checked, varied)
}

func (s *stanza) evidence(step evidence.Step) *evidence.Evidence {
	return s.Evidence(step, s.in, s.out, s.task).With(func(e *evidence.Evidence) { e.Stanza = s.sound })
}
