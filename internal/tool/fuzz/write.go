package fuzz

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/lazy"
	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/report/terminal"
	"github.com/hotlit/hotlit/internal/run/runner"
	"github.com/hotlit/hotlit/internal/test/config"
	"github.com/hotlit/hotlit/internal/test/script"
	"github.com/hotlit/hotlit/internal/test/session"
	"github.com/hotlit/hotlit/internal/test/space"
)

// sourceName is the name of the assembly within a written test.
const sourceName = "kernel.s"

// record reduces a find, writes its test, and tells the user.
func (f *fuzzer) record(ctx context.Context, find *Find) error {
	scene, _ := f.kernels.Scene(find.First)
	if find.Cause.Class == result.ClassTimeout && !f.hangsAgain(ctx, scene) {
		f.display.Printf("note: kernel %d timed out, but not when it was tried again; is the machine busy?\n", find.First)
		f.tally.withdraw(find)
		return nil
	}
	if exists := f.choosePath(ctx, find); exists {
		f.display.Printf("NEW  %s\n  %s already shows it\n", terminal.Name(find.Cause.String()), terminal.Name(find.Test))
		return nil
	}
	test := f.bestTest(ctx, find, f.reduce(ctx, scene, find.Cause), scene)
	if err := files.Create(find.Test, test); err != nil {
		return fmt.Errorf("cannot write the test for %q: %w", find.Cause, err)
	}
	f.announce(find, test)
	return nil
}

func (f *fuzzer) hangsAgain(ctx context.Context, scene *space.Scene) bool {
	again := f.examine(ctx, scene.Program().Object(), f.run.Timeout.Duration)
	return ctx.Err() != nil || session.ResultOf(again.err) == result.Timeout
}

var notInName = lazy.Regexp(`[^a-z0-9_]+`)

// stemOf returns a file name that is the same for a cause in every run, so that the finds of shards can share a directory.
func stemOf(cause result.Cause) string {
	const longest = 60
	stem := strings.Trim(notInName().ReplaceAllString(strings.ToLower(cause.String()), "-"), "-")
	if cause.FromVerifier() || cause.Kind == "" {
		return stem
	}
	// Other causes hold a rewriter's own words, which may differ only in what the name leaves out.
	return fmt.Sprintf("%.*s-%.6s", longest, stem, files.Hash([]byte(cause.String())))
}

// choosePath sets find.Test to a free name, or to a test from an earlier run that fails with the cause.
func (f *fuzzer) choosePath(ctx context.Context, find *Find) (exists bool) {
	stem := filepath.Join(f.dir, stemOf(find.Cause))
	find.Test = stem + ".txtar"
	for n := 2; ; n++ {
		if _, err := os.Lstat(find.Test); err != nil {
			return false
		}
		if old, err := files.Read(find.Test, script.MaxSize); err == nil && f.rehearse(ctx, find, old) == nil {
			return true
		}
		find.Test = fmt.Sprintf("%s.%d.txtar", stem, n)
	}
}

// bestTest returns the most readable test that is seen to fail with the cause. If none is, it sets find.Doubt.
func (f *fuzzer) bestTest(ctx context.Context, find *Find, reduced, whole *space.Scene) []byte {
	// The assembler may encode a text in another way than the generator did.
	allAsWords := func(isa.Inst) bool { return true }
	sources := []string{
		reduced.Program().Source(space.Unspellable),
		reduced.Program().Source(allAsWords),
		whole.Program().Source(space.Unspellable),
	}
	var doubts []error
	for _, source := range sources {
		doubt := f.rehearse(ctx, find, f.compose(find, source))
		if doubt == nil {
			return f.compose(find, source) // The rehearsal has supplied a finding for the heading.
		}
		doubts = append(doubts, doubt)
	}
	find.Doubt = doubts[0].Error()
	step := session.StepNames{}.Name(sourceName, strings.Join(f.stanzaArgs(find), " "))
	find.failures = []result.Failure{{Step: step, Causes: []result.CauseCount{{Cause: find.Cause, Sites: 1}}}}
	return f.compose(find, sources[0])
}

// stanzaArgs pin none of a rewriter's choices. To refuse is one way to mend a fault, unless that is the fault.
func (f *fuzzer) stanzaArgs(find *Find) []string {
	args := []string{sourceName, "--may-keep"}
	if find.Cause.Class != result.ClassRefused {
		args = append(args, "--may-refuse")
	}
	flags, _ := f.task.ScriptArgs()
	return append(args, flags...)
}

func (f *fuzzer) compose(find *Find, source string) []byte {
	_, held := f.task.ScriptArgs()
	heading := "# " + terminal.Name(find.Cause.String()) + "\n"
	if example := find.example(); example != "" {
		heading += "# " + terminal.Name(example) + "\n"
	}
	heading += fmt.Sprintf("# Found by hotlit fuzz with seed %d, in kernel %d.\n", f.seed, find.First)
	return txtar.Format(&txtar.Archive{
		Comment: []byte(heading + "stanza " + script.Quote(f.stanzaArgs(find)...) + "\n\n"),
		Files:   append([]txtar.File{{Name: sourceName, Data: []byte(source)}}, held...),
	})
}

// rehearse runs a test as hotlit run would, with LLVM and a fresh process for each rewrite.
// It returns nil if the test fails with the find's cause, and then notes all its failures.
func (f *fuzzer) rehearse(ctx context.Context, find *Find, test []byte) error {
	if ctx.Err() != nil {
		return errors.New("the run was interrupted before this test was fully reduced and run")
	}
	fresh := *f.session
	fresh.Policy.Fresh = true
	scratch, err := os.MkdirTemp(fresh.Root, "test")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	t := fresh.NewTest(filepath.Join(scratch, "find.txtar"), &config.Config{}, scratch)
	if err := files.Write(t.File, test); err != nil {
		return err
	}
	limit := f.run.Timeout.Duration
	if limit > 0 && find.Cause.Class != result.ClassTimeout {
		limit += runner.DefaultTimeout // The limit for a kernel leaves no time to compile.
	}
	got, err := runner.Within(ctx, limit, func(ctx context.Context) (result.Result, error) { return script.Run(ctx, t) })
	switch causes := session.CausesOf(err); {
	case result.HasCause(causes, find.Cause):
		entry, _ := t.Entry(got, err) // The second result is the failure that was wanted.
		find.failures = entry.Failures
		return nil
	case err == nil:
		return errors.New("this test passes, so the fault depends on chance or on earlier rewrites in the same process")
	case ctx.Err() != nil:
		return errors.New("the run was interrupted before this test was run")
	case causes[0].Cause.Class == result.ClassError:
		if located, ok := errors.AsType[*session.Located](err); ok {
			err = located.Err // Its place is in a copy that is about to be removed.
		}
		return fmt.Errorf("this test could not be run: %w", err)
	default:
		return fmt.Errorf("this test fails in another way: %s", result.Headline(causes))
	}
}

func (f *fuzzer) announce(find *Find, test []byte) {
	const mostLines = 12
	lines := slices.Collect(strings.Lines(string(txtar.Parse(test).Files[0].Data)))
	if len(lines) > mostLines {
		lines = append(lines[:mostLines-1], fmt.Sprintf("... and %d more lines", len(lines)-mostLines+1))
	}
	text := fmt.Sprintf("NEW  %s\n%s  wrote %s\n", terminal.Name(find.Cause.String()), terminal.Indent(strings.Join(lines, ""), "    "), terminal.Name(find.Test))
	if find.Doubt != "" {
		text += "  warning: " + terminal.Name(find.Doubt) + "\n"
	}
	f.display.Printf("%s", text)
}
