package command

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hotlit/hotlit/hotswap"
	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/test/config"
	"github.com/hotlit/hotlit/internal/test/session"
)

// A shim is a program that stands for an in-process command, for the sake of
// programs that start it themselves, such as bash or timeout. Its exit status
// may be hidden or expected, so it leaves a report in its test's directory.
const (
	shimRole = "command"
	// shimReports has a directory for each line of the test, and in that a file for each report.
	shimReports = ".shim-reports"
)

// A shimReport holds what the test must know of one run of a shim.
type shimReport struct {
	// Rewrites are for the test to verify.
	Rewrites []session.Verified
	// Crash or Message, if set, must end the test.
	Crash   *proc.Crash
	Message string
}

// LineFile returns the file in which a program that runs a whole test, such as
// bash, writes the number of each line before it runs that line.
func LineFile(scratch string) string { return filepath.Join(scratch, ".line") }

// LastLine returns the number in the LineFile, or 0.
func LastLine(scratch string) int {
	const longest = 32
	text, _ := files.Read(LineFile(scratch), longest)
	line, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	return line
}

// shimmed returns the commands that have a shim.
func shimmed() []Command {
	return slices.DeleteFunc(slices.Concat(All, utilities), func(c Command) bool { return c.Program == "" })
}

// WriteShims must be called before tests run, once the session's settings are final.
func WriteShims(s *session.Session) error {
	if err := os.Mkdir(s.Shim(""), 0o777); err != nil {
		return err
	}
	self, err := proc.Self(shimRole, proc.Abs("", "."), s.Rewriter.Spec, strconv.FormatBool(s.Watches()), strconv.FormatBool(s.KeepGoing))
	if err != nil {
		return err
	}
	for _, cmd := range shimmed() {
		script := fmt.Sprintf("#!/bin/sh\nexec %s %s \"$0\" \"$@\"\n", proc.Quote(self.Args...), cmd.Program)
		if err := os.WriteFile(s.Shim(cmd.Program), []byte(script), 0o777); err != nil {
			return err
		}
	}
	return nil
}

// ShimsReported reports whether a shim has left a report. Under --verify, the driver's always does.
func ShimsReported(t *session.Test) bool {
	_, err := os.Stat(filepath.Join(t.Scratch, shimReports))
	return err == nil
}

// ShimsReportedAt is ShimsReported for one line of a test that runs in bash.
func ShimsReportedAt(t *session.Test, line int) bool {
	_, err := os.Stat(filepath.Join(t.Scratch, shimReports, strconv.Itoa(line)))
	return err == nil
}

// CollectShims verifies the rewrites that shims have made for the running
// step, and returns what one met that must end the test.
func CollectShims(ctx context.Context, t *session.Test) (fatal error) {
	root := filepath.Join(t.Scratch, shimReports)
	if !ShimsReported(t) {
		return nil
	}
	for _, line := range []int{0, t.Step().Line} {
		dir := filepath.Join(root, strconv.Itoa(line))
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if filepath.Ext(entry.Name()) == ".json" {
				fatal = cmp.Or(fatal, collect(ctx, t, filepath.Join(dir, entry.Name())))
			}
		}
	}
	return fatal
}

func collect(ctx context.Context, t *session.Test, path string) error {
	const maxReport = 4 << 30
	data, err := files.Read(path, maxReport)
	if errors.Is(os.Remove(path), fs.ErrNotExist) { // another stage of the pipeline has taken it
		return nil
	}
	var report shimReport
	if err = cmp.Or(err, json.Unmarshal(data, &report)); err != nil {
		return err
	}
	for _, r := range report.Rewrites {
		// The shim's variables are not known, so its output is nothing to compare with another's.
		req := r.Task.Request(r.Input)
		req.Env = t.Rewriter.Env
		t.NoteRewrite(req, hotswap.Result{})
		if err := t.Oversee(ctx, r.Input, r.Output, r.Task, nil); err != nil {
			return err
		}
	}
	switch {
	case report.Crash != nil:
		return report.Crash
	case report.Message != "":
		return errors.New(report.Message)
	}
	return nil
}

// shimMain is a shim's process. Its arguments start with those that WriteShims gave it.
func shimMain(args []string) int {
	home, spec, verify, keepGoing := args[0], args[1], args[2] == "true", args[3] == "true"
	program, startedAs, own := args[4], proc.Abs("", args[5]), args[6:]
	commands := shimmed()
	cmd := commands[slices.IndexFunc(commands, func(c Command) bool { return c.Program == program })]
	c := (&session.Session{Verify: verify, KeepGoing: keepGoing, InShim: true}).Standalone(&config.Config{}, own...)
	c.Dir = proc.Abs("", ".")
	// The SPEC is relative to where hotlit was started, the arguments to here.
	err := os.Chdir(home)
	if err == nil {
		err = cmd.standalone(c, spec)
	}
	leaveCause(startedAs, err)
	report := shimReport{Rewrites: c.Record().Verified}
	if err != nil && !errors.As(err, new(proc.Exit)) {
		report.Message = err.Error()
		report.Crash, _ = errors.AsType[*proc.Crash](err)
	}
	if watched := verify && cmd.Name == driverCommand.Name; watched || report.Message != "" {
		if lost := report.leave(startedAs); lost != nil {
			err = &proc.Crash{Program: cmd.Program, Cause: "its test cannot be told what it did", Stderr: errors.Join(lost, err).Error()}
		}
	}
	return cmd.exitStatus(err)
}

func (r shimReport) leave(startedAs string) error {
	link := filepath.Dir(startedAs)
	if filepath.Base(link) != session.ShimLink {
		return fmt.Errorf("it was started as %s, and not by the name that PATH gives it", startedAs)
	}
	scratch := filepath.Dir(link)
	dir := filepath.Join(scratch, shimReports, strconv.Itoa(LastLine(scratch)))
	data, err := json.Marshal(r)
	if err = cmp.Or(err, os.MkdirAll(dir, 0o777)); err != nil {
		return err
	}
	// The names sort by time, and a report appears whole.
	path := filepath.Join(dir, fmt.Sprintf("%d-%d", time.Now().UnixNano(), os.Getpid()))
	return cmp.Or(files.Write(path, data), os.Rename(path, path+".json"))
}
