package script

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"path/filepath"
	"runtime"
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
)

// testscript tells no line numbers and lets none of its commands be replaced.
// So it is given a copy of the script in which every command has one more
// condition, which calls us with the line's number, and some have another name.
const ours = "hotlit:"

func (r *run) instrumented(replaced map[string]scriptCommand) []byte {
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
	return txtar.Format(&txtar.Archive{Comment: []byte(b.String()), Files: r.Files})
}

// Outside go test, the conditions [short] and [net] panic without this.
var initTesting = sync.OnceFunc(func() {
	if !flag.Parsed() {
		testing.Init()
		_ = flag.CommandLine.Parse(nil)
	}
})

func (r *run) execute() *recorder {
	initTesting()
	commands := r.commands()
	file := filepath.Join(r.test.Scratch, "work.txtar")
	rec := &recorder{}
	if r.failure = files.Write(file, r.instrumented(commands)); r.failure != nil {
		rec.failed = true
		return rec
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
				rec.failed, r.failure = true, command.Panicked(p)
			}
		}()
		testscript.RunT(rec, params)
	}()
	<-done
	return rec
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
		return true, err
	}
	if strings.HasPrefix(name, ours+"run:") {
		return true, r.beginLine(r.lines[r.current-1])
	}
	cfg := r.test.Config
	known := append(cfg.KnownFeatures(), string(rewriter.Builtin), string(rewriter.Library), string(rewriter.Driver), string(rewriter.Command))
	if !slices.Contains(known, name) {
		return false, fmt.Errorf("unknown condition [%s]%s", name, suggest.Hint(name, known))
	}
	return name == "true" || name == string(r.test.Rewriter.Kind) || slices.Contains(cfg.AvailableFeatures(), name), nil
}

func (r *run) beginLine(l line) error {
	if r.ctx.Err() != nil {
		return context.Cause(r.ctx)
	}
	r.ran[r.current-1] = true
	r.test.Begin(l.text)
	for _, name := range l.variables {
		if !slices.ContainsFunc(r.env, func(entry string) bool { return strings.HasPrefix(entry, name+"=") }) {
			return fmt.Errorf("$%s is not set; put the word in single quotes if it is no variable", name)
		}
	}
	usesOutput := func(word string) bool { return word == "stdout" || word == "stderr" }
	if r.cut && (l.name == "filecheck" || usesOutput(l.name) || slices.ContainsFunc(l.words, usesOutput)) {
		return fmt.Errorf("the last command printed more than %d MiB, which was not kept and cannot be checked", maxOutput>>20)
	}
	if slices.Contains(matchers, l.name) {
		r.test.Assert()
	}
	r.tty = r.tty || l.name == "ttyin"
	r.test.Uses(r.ts.MkAbs("."), r.expanded(l.words)...)
	return nil
}

// engineFailure digs the failure of one of testscript's own commands out of its log.
func (r *run) engineFailure(log string) error {
	if i := strings.LastIndex(log, "\n> ["+ours); i >= 0 {
		_, log, _ = strings.Cut(log[i+1:], "\n")
	}
	detail, message, _ := strings.Cut("\n"+log, "\nFAIL: ")
	_, message, _ = strings.Cut(message, "work.txtar:")
	_, message, _ = strings.Cut(message, ": ")
	if r.current == 0 {
		return errors.New(strings.TrimSpace(message))
	}
	switch l := r.lines[r.current-1]; l.name {
	case "stdout", "stderr":
		detail = "[" + l.name + "]\n" + r.ts.ReadFile(l.name)
	case "cmp":
		if words := r.expanded(l.words); len(words) == 2 && !l.negated {
			if cause := r.test.Differ(r.ts.MkAbs(words[0]), r.ts.MkAbs(words[1])); cause != nil {
				return fmt.Errorf("%s: %w", strings.TrimSpace(message), cause)
			}
		}
	}
	return errors.New(strings.TrimSpace(strings.TrimSpace(message) + "\n" + command.Excerpt(strings.TrimSpace(detail))))
}

// A recorder is the testscript.T of one script, on a goroutine of its own.
type recorder struct {
	failed, skipped bool
	reason, log     string
}

func (t *recorder) Skip(args ...any) {
	t.skipped, t.reason = true, strings.TrimSuffix("the script says skip: "+fmt.Sprint(args...), ": ")
	runtime.Goexit()
}

func (t *recorder) FailNow() {
	t.failed = true
	runtime.Goexit()
}

func (t *recorder) Fatal(args ...any) {
	t.Log(args...)
	t.FailNow()
}

func (t *recorder) Log(args ...any)                    { t.log += fmt.Sprint(args...) }
func (t *recorder) Run(_ string, f func(testscript.T)) { f(t) }
func (*recorder) Parallel()                            {}
func (*recorder) Verbose() bool                        { return false }
