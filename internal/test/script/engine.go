package script

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/host/suggest"
	"github.com/hotlit/hotlit/internal/test/command"
	"github.com/hotlit/hotlit/internal/test/rewriter"
	"github.com/hotlit/hotlit/internal/test/session"
)

// testscript tells no line numbers and lets none of its commands be replaced.
// So it is given a copy of the script in which every command has one more
// condition, which calls us with the line's number, and some have another name.
const ours = "hotlit:"

const copyName = "work.txtar"

func (r *run) instrumented(replaced map[string]Func) []byte {
	var b strings.Builder
	b.WriteString(ours + "begin\n")
	for i, l := range r.lines {
		if l.name == "" {
			continue
		}
		// The first condition places an unknown one; the last is reached only if the line runs.
		fmt.Fprintf(&b, "[%sat:%d] %s [%srun:%d] ", ours, i+1, strings.Join(l.conditions, " "), ours, i+1)
		if l.negated {
			b.WriteString("! ")
		}
		if replaced[ours+l.name] != nil {
			b.WriteString(ours)
		}
		b.WriteString(l.name + l.rest + "\n")
	}
	b.WriteString(ours + "end\n")
	return txtar.Format(&txtar.Archive{Comment: []byte(b.String()), Files: r.Files})
}

// Outside go test, the conditions [short] and [net] panic without this.
var initTesting = sync.OnceFunc(func() {
	if !flag.Parsed() {
		testing.Init()
		_ = flag.CommandLine.Parse(nil)
	}
})

// execute records the failures of lines with the test. Its own error is of the script as a whole.
func (r *run) execute() (err error) {
	initTesting()
	commands := r.commands()
	file := filepath.Join(r.test.Scratch, copyName)
	rec := &recorder{run: r}
	if err := files.Write(file, r.instrumented(commands)); err != nil {
		return err
	}
	params := testscript.Params{Files: []string{file}, WorkdirRoot: r.test.Scratch, Cmds: commands, Condition: r.condition, Setup: r.setup}
	if deadline, ok := r.ctx.Deadline(); ok && slices.ContainsFunc(r.lines, func(l line) bool { return l.name == "ttyin" }) {
		params.Deadline = deadline.Add(time.Until(deadline)/8 + 250*time.Millisecond) // it fires that much early
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer func() {
			if p := recover(); p != nil {
				err = session.Panicked(p)
			}
		}()
		testscript.RunT(rec, params)
	}()
	<-done
	for _, failure := range r.unread {
		failure.read(rec.log)
	}
	return cmp.Or(err, rec.beforeFirstLine)
}

func (r *run) setup(env *testscript.Env) error {
	r.env = proc.Env(env.Vars).With(r.test.Environ().Without("HOME", "TMPDIR")...)
	env.Vars, r.test.StartEnv = slices.Clone(r.env), r.env.Without()
	return nil
}

func (r *run) condition(name string) (holds bool, err error) {
	defer func() { r.failure = err }()
	if number, ok := strings.CutPrefix(name, ours+"at:"); ok {
		r.current, err = strconv.Atoi(number)
		if slices.ContainsFunc(r.lines[r.current-1].conditions, func(c string) bool { return strings.Contains(c, "exec:") }) {
			r.test.UsesUnknown("it asks whether a program is installed")
		}
		return true, err
	}
	if strings.HasPrefix(name, ours+"run:") {
		return true, r.beginLine(r.lines[r.current-1])
	}
	cfg := r.test.Config
	known := append(cfg.KnownFeatures(), string(rewriter.Builtin), string(rewriter.Library), string(rewriter.Driver), string(rewriter.Command))
	profiles, profile := cfg.Errata.Conditions()
	if known = append(known, profiles...); !slices.Contains(known, name) {
		return false, fmt.Errorf("unknown condition [%s]%s", name, suggest.Hint(name, known))
	}
	return name == "true" || name == profile || name == string(r.test.Rewriter.Kind) || slices.Contains(cfg.AvailableFeatures(), name), nil
}

func (r *run) beginLine(l line) error {
	if r.ctx.Err() != nil {
		return context.Cause(r.ctx)
	}
	r.ran[r.current-1] = true
	r.test.Begin(l.step, l.text)
	for _, name := range l.variables {
		r.test.UsesVariable(name)
		if !r.env.Has(name) {
			return fmt.Errorf("$%s is not set; put the word in single quotes if it is no variable", name)
		}
	}
	usesOutput := func(word string) bool { return word == "stdout" || word == "stderr" }
	cmd := command.Lookup(l.name)
	readsOutput := cmd != nil && cmd.ReadsOutput || usesOutput(l.name) || slices.ContainsFunc(l.words, usesOutput)
	if r.cut && readsOutput {
		return fmt.Errorf("the last command printed more than %d MiB, which was not kept and cannot be checked", maxOutput>>20)
	}
	if slices.Contains(matchers, l.name) {
		r.test.Assert()
	}
	const mostStopArgs = 1 // with more, stop fails
	r.ended = l.name == "stop" && !l.negated && len(l.words) <= mostStopArgs
	if l.name == "cmpenv" {
		r.test.UsesUnknown("it compares a file with variables in it")
	}
	r.tty = r.tty || l.name == "ttyin"
	r.test.Uses(r.ts.MkAbs("."), r.expanded(l.words)...)
	return nil
}
