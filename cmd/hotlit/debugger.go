package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/pflag"

	"github.com/hotlit/hotlit/internal/backend/worker"
	"github.com/hotlit/hotlit/internal/test/rewriter"
	"github.com/hotlit/hotlit/internal/test/session"
)

type debuggerFlag struct{ worker.Debugger }

func (f *debuggerFlag) define(fs *pflag.FlagSet) {
	fs.Var(&f.Debugger, "debugger", "run the rewriter under `COMMAND`, with no time limit: gdb, lldb, or any prefix such as valgrind")
}

// attacher returns what puts the session's later rewrites under the debugger, or nil without the flag.
func (f *debuggerFlag) attacher(s *session.Session) (attach func(), err error) {
	switch {
	case f.Debugger == nil:
		return nil, nil
	case s.Rewriter.Kind == rewriter.Builtin:
		return nil, errors.New("--debugger needs a library or a program to debug; name one with --rewriter")
	}
	return func() {
		if len(f.Debugger) == 1 && f.Interactive() {
			fmt.Fprintln(os.Stderr, "In the debugger: set any breakpoints, then run; bt shows a crash, and quit returns here.")
		}
		s.Policy.Debugger = f.Debugger
	}, nil
}
