// Package author writes tests for people to read and commit.
package author

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/hotlit/hotlit/elfcheck/verify"
	"github.com/hotlit/hotlit/internal/amdgpu/listing"
	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/host/textfile"
	"github.com/hotlit/hotlit/internal/llvm/checkgen"
	"github.com/hotlit/hotlit/internal/llvm/toolchain"
	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/report/terminal"
	"github.com/hotlit/hotlit/internal/test/command"
	"github.com/hotlit/hotlit/internal/test/config"
	"github.com/hotlit/hotlit/internal/test/lit"
	"github.com/hotlit/hotlit/internal/test/rewriter"
	"github.com/hotlit/hotlit/internal/test/script"
	"github.com/hotlit/hotlit/internal/test/session"
)

// A Draft is a test that is to be written from a source.
type Draft struct {
	Output string
	Source string // "-" for standard input
	Task   rewriter.Task
	LIT    bool

	name string // of the source inside the test
	text []byte
}

// Read checks the draft and reads its source.
func (d *Draft) Read(stdin io.Reader) (err error) {
	if _, err := os.Lstat(d.Output); err == nil {
		return fmt.Errorf("%s exists, and is never overwritten; hotlit run --update renews a test", d.Output)
	}
	if err := files.Writable(d.Output); err != nil {
		return err
	}
	if d.Source != "-" {
		d.name = filepath.Base(d.Source)
		d.text, err = textfile.Read(d.Source, script.MaxSize)
	} else {
		d.name = strings.TrimSuffix(filepath.Base(d.Output), filepath.Ext(d.Output)) + ".s"
		d.text, err = textfile.ReadAll("standard input", stdin, script.MaxSize)
	}
	if err != nil {
		return err
	}
	d.name = memberName(d.name)
	d.text = append(bytes.TrimRight(bytes.ReplaceAll(d.text, []byte("\r\n"), []byte("\n")), " \t\n"), '\n')
	suffix := strings.ToLower(filepath.Ext(d.name))
	switch want := map[bool]string{false: ".txtar", true: suffix}[d.LIT]; {
	case d.LIT && suffix != ".s" && suffix != ".hip":
		return errors.New("--lit takes assembly or HIP")
	case strings.ToLower(filepath.Ext(d.Output)) != want:
		return fmt.Errorf("%s must end in %s, or hotlit run would not know what it is", d.Output, want)
	case !script.CanHold(d.text):
		return fmt.Errorf("%s has a line that would start a file in an archive, or is not text", d.Source)
	}
	return d.Task.Options().Validate()
}

// memberName needs no quotes in a script, and cannot be taken for a flag.
func memberName(name string) string {
	return strings.TrimLeft(strings.Map(func(r rune) rune {
		if r < utf8.RuneSelf && script.Quote(string(r)) != string(r) {
			return '_'
		}
		return r
	}, name), "-@")
}

// Write rewrites the source, and writes a test of what happened if that test passes.
func (d *Draft) Write(ctx context.Context, s *session.Session, cfg *config.Config, out io.Writer) error {
	c := s.NewTest(d.Output, cfg, s.Root).NewCall()
	if err := files.Write(c.Path(d.name), d.text); err != nil {
		return err
	}
	object, err := c.Compile(ctx, d.name, "in.co", nil)
	if err != nil {
		return session.NotFailure(err)
	}
	trial, err := c.Try(ctx, object, d.Task)
	if trial.Object != nil && bytes.Equal(trial.Object, object) {
		err = errors.Join(&session.Failure{Err: checkgen.ErrNoChange}, err)
	}
	if err != nil {
		return fmt.Errorf("no test written (rewriter: %v): %w", s.Rewriter, err)
	}
	before, after, err := c.List(ctx, object, trial.Object, d.Task.Options())
	if err != nil {
		return err
	}
	test, err := d.compose(ctx, object, before, after)
	if err != nil {
		return session.Failuref("no test written (rewriter: %v): %w", s.Rewriter, err)
	}
	if err := d.rehearse(ctx, s, cfg, test); err != nil {
		return fmt.Errorf("no test written, because it would not pass: %w", err)
	}
	if err := files.Create(d.Output, test); err != nil {
		return err
	}
	fmt.Fprintf(out, "%s\nwrote %s from rewriter: %v\n", terminal.Text(string(test)), terminal.Name(d.Output), s.Rewriter)
	if rules := session.Rules(trial.Report, verify.Unproven); len(rules) > 0 {
		fmt.Fprintf(out, "verify could not prove: %s\n", strings.Join(rules, ", "))
	}
	sites, err := verify.Sites(object, c.WithSuite(d.Task).Options())
	if err != nil {
		return err
	}
	for _, left := range triggersLeft(sites, before, after) {
		fmt.Fprintf(out, "a declared trigger was left as it is: %s\n", terminal.Name(left))
	}
	fmt.Fprintln(out, "The checks say what this rewriter does, not what is right: read them before you commit.")
	return nil
}

// triggersLeft returns, each once, the instructions that --trigger allows to change and that the rewrite kept.
func triggersLeft(sites []verify.Site, before, after listing.Listing) (left []string) {
	declared, kept := map[uint64]bool{}, map[listing.Origin]bool{}
	for _, site := range sites {
		declared[site.Address] = site.Patch == "declared"
	}
	for _, line := range after {
		kept[line.Origin] = true
	}
	for _, line := range before {
		isTrigger := line.IsCode() && declared[uint64(line.Inst.Addr)]
		if isTrigger && kept[line.Origin] && !slices.Contains(left, line.Text) {
			left = append(left, line.Text)
		}
	}
	return left
}

func (d *Draft) compose(ctx context.Context, object []byte, before, after listing.Listing) ([]byte, error) {
	leader := checkgen.Leader(d.name)
	if !d.LIT {
		checks, err := checkgen.Stanza(ctx, before, after)
		args, held := d.Task.ScriptArgs()
		line := script.Quote(slices.Concat([]string{"stanza", d.name}, args)...)
		source := txtar.File{Name: d.name, Data: slices.Concat(d.text, []byte(checkgen.Block(leader, checks)))}
		return txtar.Format(&txtar.Archive{Comment: []byte(line + "\n\n"), Files: append(held, source)}), err
	}
	compile, source := strings.Join(toolchain.HIPFlags, " "), d.text
	if toolchain.IsAssembly(d.name) {
		compile, source = "-target amdgcn-amd-amdhsa -mcpu=gfx1250 -nostdlib", toolchain.Whole(d.text, object)
	}
	head, err := checkgen.LIT(leader, compile, proc.Quote(d.Task.DriverArgs()...), before, after)
	return append([]byte(head), source...), err
}

func (d *Draft) rehearse(ctx context.Context, s *session.Session, cfg *config.Config, test []byte) error {
	scratch := filepath.Join(s.Root, "rehearsal")
	if err := errors.Join(os.Mkdir(scratch, 0o777), command.WriteShims(s)); err != nil {
		return err
	}
	t := s.NewTest(filepath.Join(scratch, "new"+filepath.Ext(d.Output)), cfg, scratch)
	if err := files.Write(t.File, test); err != nil {
		return err
	}
	run := script.Run
	if d.LIT {
		run = lit.Run
	}
	if got, err := run(ctx, t); got != result.Pass {
		return session.Failuref("%s\nchecks that the source already has must hold too, and come before the generated ones",
			strings.ReplaceAll(err.Error(), t.File, d.Output))
	}
	return nil
}
