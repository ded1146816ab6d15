package command

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/listing"
	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/llvm/filecheck"
)

const beforePrefix = "BEFORE"

// A stanza is a whole test of one patch.
type stanza struct {
	*Call
	file                 string
	asked                Asked
	unchanged, raw, vary bool
	checkArgs            []string          // FileCheck's command line
	checkOptions         filecheck.Options // the same, parsed
	compilerFlags        []string

	in, out       []byte
	before, after listing.Listing // nil if raw
}

func parseStanza(c *Call) (*stanza, error) {
	if len(c.Args) == 0 {
		return nil, ErrUsage
	}
	s := &stanza{Call: c}
	fs := newFlags()
	s.asked.Flags(fs)
	fs.BoolVar(&s.unchanged, "unchanged", false, "")
	fs.BoolVar(&s.raw, "raw", false, "")
	fs.BoolVar(&s.vary, "vary", false, "")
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
	if err := fs.Parse(own); err != nil {
		return nil, err
	}
	var err error
	if s.checkOptions, err = filecheck.ParseArgs(s.checkArgs); err != nil {
		return nil, fmt.Errorf("%w (flags for the compiler go after --)", err)
	}
	if s.file = s.checkOptions.CheckFile; s.checkOptions.InputFile != "" {
		return nil, errors.New("a stanza checks its own disassembly; it takes no --input-file")
	}
	return s, c.withSuite(s.asked).Options().Validate()
}

func runStanza(ctx context.Context, c *Call) error {
	s, err := parseStanza(c)
	if err != nil {
		return err
	}
	stem := strings.TrimSuffix(s.file, filepath.Ext(s.file))
	if !filepath.IsLocal(stem) { // nothing is written beside a source outside the test
		stem = filepath.Base(stem)
	}
	src, err := c.checkSource(s.file, s.checkOptions.Prefixes, beforePrefix)
	if err != nil {
		return err
	}
	if s.in, err = c.Compile(ctx, s.file, stem+".in.co", s.compilerFlags); err != nil {
		return NotFailure(err)
	}
	trial, err := c.Try(ctx, s.in, s.asked)
	if s.out = trial.Object; s.out != nil {
		if err := files.Write(c.Path(stem+".out.co"), s.out); err != nil {
			return err
		}
		c.wrote(c.Path(stem+".out.co"), s.evidenceOf(stepTrial))
	}
	if err != nil {
		return err
	}
	err = s.check(ctx, src)
	if c.Update && errors.As(err, new(*filecheck.Mismatch)) {
		err = s.update(ctx, src, err)
	}
	if err == nil && s.vary {
		err = s.tryVariants(ctx, stem, src.Text)
	}
	return err
}

// List returns a rewrite's input and output in execution order.
func (c *Call) List(ctx context.Context, in, out []byte) (before, after listing.Listing, err error) {
	inFile, err := codeobj.Parse(in)
	if err != nil {
		return nil, nil, err
	}
	outFile, err := codeobj.Parse(out)
	if err != nil {
		return nil, nil, Failuref("the rewritten object: %w", err)
	}
	return listing.Pair(ctx, inFile, outFile, c.objdump)
}

// views returns the two texts that the checks see.
func (s *stanza) views(ctx context.Context) (before, after filecheck.Input, err error) {
	before.Name, after.Name = "the compiled object", "the rewritten object"
	if s.raw {
		if before.Text, err = s.objdump(ctx, s.in); err == nil {
			after.Text, err = s.objdump(ctx, s.out)
		}
		return before, after, err
	}
	if s.after == nil {
		s.before, s.after, err = s.List(ctx, s.in, s.out)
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

var directive = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[^\w-]?([\w-]+?)(?:-(?:NEXT|SAME|NOT|DAG|LABEL|EMPTY|COUNT-\d+))?(?:\{LITERAL\})?:`)
})

func mentions(text []byte, prefixes ...string) bool {
	for line := range bytes.Lines(text) {
		for _, prefix := range prefixes {
			i := bytes.Index(line, []byte(prefix))
			if i < 0 || bytes.Contains(line[:i], []byte("COM:")) {
				continue
			}
			if m := directive().FindSubmatch(line[max(i-1, 0):]); m != nil && string(m[1]) == prefix {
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
	if mentions(src.Text, beforePrefix) {
		beforeOpts := opts
		beforeOpts.Prefixes, beforeOpts.ImplicitCheckNot = []string{beforePrefix}, nil
		checks, err := filecheck.Compile(src, beforeOpts)
		if err != nil {
			return err
		}
		if err := s.match(ctx, checks, before); err != nil {
			return err // the test's premise is false, which is no verdict on the rewrite
		}
	}
	if s.unchanged {
		if err := s.sameCode(); err != nil || len(opts.Prefixes) == 0 && !mentions(src.Text, "CHECK") && len(opts.ImplicitCheckNot) == 0 {
			return err
		}
	}
	checks, err := filecheck.Compile(src, opts)
	if err != nil {
		return err
	}
	if err := s.match(ctx, checks, after); err != nil {
		return s.explain(src, err)
	}
	if !s.unchanged && checks.Match(ctx, before) == nil {
		return errors.New("the checks also pass on the unrewritten input, so they prove nothing about the rewrite; check what the patch adds, or say --unchanged")
	}
	return nil
}

func (s *stanza) explain(src filecheck.Source, err error) error {
	m, ok := errors.AsType[*filecheck.Mismatch](err)
	if !ok {
		return err
	}
	if e := s.evidenceOf(stepCheck); e != nil {
		if e.View = viewListing; s.raw {
			e.View, e.ViewArgs = "llvm-objdump", []string{"-d"}
		}
		s.blame(e.withChecks(src, s.checkArgs), err)
	}
	// A site is known by the last instruction before it that the rewrite kept.
	var addr uint64
	for _, line := range s.after[:min(m.InputLine, len(s.after))] {
		if line.Origin != 0 {
			addr = uint64(line.Inst.End())
		}
	}
	return Failuref("%w%s", err, strings.TrimRight(changesNear(s.in, s.out, s.withSuite(s.asked), addr), "\n"))
}

func (s *stanza) sameCode() error {
	code := func(object []byte) (all [][]byte) {
		if f, err := codeobj.Parse(object); err == nil {
			for _, section := range f.Sections {
				if section.Executable() {
					all = append(all, section.Data)
				}
			}
		}
		return all
	}
	if slices.EqualFunc(code(s.in), code(s.out), bytes.Equal) {
		return nil
	}
	err := Failuref("the rewrite changed the code, and the stanza says --unchanged%s", strings.TrimRight(changesNear(s.in, s.out, s.withSuite(s.asked), 0), "\n"))
	s.blame(s.evidenceOf(stepUnchanged), err)
	return err
}
