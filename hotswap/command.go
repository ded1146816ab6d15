package hotswap

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/internal/backend/worker"
	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/proc"
)

// Command returns the rewriter behind any program. The words {in}, {out},
// {src} and {dst} stand for the two files and the two ISA names; without {out}
// the object is read from standard output. A non-zero exit is the status Error.
//
// A program cannot be given options or null arguments: such a request is an error.
func Command(words ...string) (Rewriter, error) {
	if !slices.Contains(words, "{in}") {
		return nil, errors.New("the command has no word {in} for the input file")
	}
	for _, word := range words {
		for _, hole := range []string{"{in}", "{out}", "{src}", "{dst}"} {
			if word != hole && strings.Contains(word, hole) {
				return nil, fmt.Errorf("%s must be a word of its own, not part of %q", hole, word)
			}
		}
	}
	path, err := proc.Env(os.Environ()).LookPath("", words[0])
	if err != nil {
		return nil, err
	}
	return command{path, words[1:]}, nil
}

type command struct {
	path string
	args []string
}

func (c command) Rewrite(ctx context.Context, req Request) (Result, error) {
	return c.RewriteUnder(ctx, worker.Policy{}, req)
}

// RewriteUnder is Rewrite for hotlit itself, which limits and debugs the processes.
func (c command) RewriteUnder(ctx context.Context, policy worker.Policy, req Request) (Result, error) {
	if req.NullArgs || req.Options != nil {
		return Result{}, fmt.Errorf("%s is a plain command, which cannot be given comgr's options or null arguments", c.path)
	}
	return withFiles(req.Object, func(in, out string) (Result, error) {
		args := slices.Clone(c.args)
		holes := map[string]string{"{in}": in, "{out}": out, "{src}": req.Source, "{dst}": req.Target}
		for i, arg := range args {
			if value, ok := holes[arg]; ok {
				args[i] = value
			}
		}
		stdout := &proc.Capture{}
		piped := !slices.Contains(c.args, "{out}")
		if piped {
			stdout.Limit = maxOutput - 1
		}
		log, usage, err := runProgram(ctx, policy, req, stdout, c.path, args)
		switch exit, exited := errors.AsType[proc.Exit](err); {
		case exit.CouldNotStart():
			return Result{Log: log}, fmt.Errorf("%s could not run a program: %s", c.path, strings.TrimSpace(log))
		case exited:
			return answer(Error, nil, log, usage), nil
		case err != nil:
			return Result{Log: log}, err
		}
		object := stdout.Bytes()
		if !piped {
			object, err = files.Read(out, maxOutput)
		} else if !stdout.Whole() {
			err = errors.New("its output is over 2 GiB")
		}
		if err == nil && len(object) == 0 {
			err = errors.New("its output is empty")
		}
		if err != nil {
			return Result{Log: log}, fmt.Errorf("%s succeeded without giving an object: %w", c.path, err)
		}
		return answer(Success, object, log, usage), nil
	})
}
