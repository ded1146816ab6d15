package command

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/hotlit/hotlit/elfcheck"
	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/llvm/toolchain"
)

// Exec runs a program with the call's arguments. Its errors are proc.Run's.
func (c *Call) Exec(ctx context.Context, path string) error {
	step := toolchain.Step{Args: c.Args, Dir: c.Dir, Env: c.Env, Stdin: c.Stdin, Stdout: c.Stdout, Stderr: c.Stderr, Scratch: c.Scratch}
	if view := c.viewOf(filepath.Base(path)); view != nil {
		printed := sha256.New()
		step.Stdout = io.MultiWriter(printed, c.Stdout)
		defer func() { c.rememberView(printed.Sum(nil), view) }()
	}
	return c.LLVM.Exec(ctx, path, step)
}

func llvmTool(name string) func(context.Context, *Call) error {
	return func(ctx context.Context, c *Call) error {
		if len(c.Args) == 0 {
			return ErrUsage
		}
		path, err := c.LLVM.Tool(name)
		if err != nil {
			return err
		}
		var stderr proc.Capture
		c.Stderr = io.MultiWriter(&stderr, c.Stderr)
		err = c.Exec(ctx, path)
		if !errors.As(err, new(proc.Exit)) {
			return err
		}
		return toolError(fmt.Errorf("%s: %w\n%s", name, err, strings.TrimSpace(stderr.String())))
	}
}

// toolError is a Failure unless the tool complains of a flag or a missing file.
func toolError(err error) error {
	for _, misuse := range []string{"no such file", "file not found", "could not find inc", "unknown argument", "unsupported option"} {
		if strings.Contains(strings.ToLower(err.Error()), misuse) {
			return err
		}
	}
	return &Failure{err}
}

func compile(ctx context.Context, c *Call) error {
	if len(c.Args) < 2 || strings.HasPrefix(c.Args[0], "-") || strings.HasPrefix(c.Args[1], "-") {
		return ErrUsage
	}
	_, err := c.Compile(ctx, c.Args[0], c.Args[1], c.Args[2:])
	return err
}

// Compile builds source into output and returns the object. A source that a tool rejects is a Failure.
func (c *Call) Compile(ctx context.Context, source, output string, flags []string) ([]byte, error) {
	var stderr proc.Capture
	job := toolchain.Job{Source: source, Output: output, Flags: flags, Dir: c.Dir, Env: c.Env, Stderr: &stderr, Scratch: c.Scratch}
	err := c.LLVM.Compile(ctx, job)
	diagnostics := c.relocate(source, stderr.String())
	fmt.Fprint(c.Stderr, diagnostics)
	switch {
	case errors.As(err, new(proc.Exit)):
		return nil, toolError(fmt.Errorf("%s does not compile:\n%s", source, strings.TrimSpace(diagnostics)))
	case err != nil:
		return nil, err
	}
	return files.Read(c.Path(output), elfcheck.MaxSize)
}

// relocate makes a compiler's messages point into the test that holds the source.
func (c *Call) relocate(source, diagnostics string) string {
	src := c.Source(c.Path(source), source, nil)
	if diagnostics == "" || src.FirstLine == 0 {
		return diagnostics
	}
	place := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(strings.ToValidUTF8(source, "?")) + `:\d+`)
	return place.ReplaceAllStringFunc(diagnostics, func(found string) string {
		line, _ := strconv.Atoi(found[len(source)+1:])
		return fmt.Sprintf("%s:%d", src.Name, src.FirstLine+line-1)
	})
}

// objdump returns llvm-objdump -d of an object that is not a file of the test's.
func (c *Call) objdump(ctx context.Context, object []byte) ([]byte, error) {
	const name = ".listing.co"
	if err := files.Write(c.Path(name), object); err != nil {
		return nil, err
	}
	defer func() { _ = os.Remove(c.Path(name)) }()
	return c.toolOutput(ctx, "llvm-objdump", "-d", name)
}

func (c *Call) toolOutput(ctx context.Context, tool string, args ...string) ([]byte, error) {
	stdout := proc.Capture{Limit: maxInput}
	sub := *c
	sub.Args, sub.Stdin, sub.Stdout = args, nil, &stdout
	err := llvmTool(tool)(ctx, &sub)
	if err == nil && !stdout.Whole() {
		err = fmt.Errorf("%s printed more than %d MiB", tool, maxInput>>20)
	}
	return stdout.Bytes(), err
}

func elfCheck(_ context.Context, c *Call) error {
	if len(c.Args) < 2 {
		return ErrUsage
	}
	data, err := files.Read(c.Path(c.Args[0]), elfcheck.MaxSize)
	if err != nil {
		return err
	}
	err = checkObject(c.Args[0], data, c.Args[1:])
	if e := c.madeBy(c.Path(c.Args[0]), data); e != nil {
		e.Step, e.Expressions = stepElfCheck, c.Args[1:]
		c.blame(e, err)
	}
	return err
}

// checkObject takes a malformed object for a Failure: "! elfcheck" is how a test says so.
func checkObject(name string, data []byte, expressions []string) error {
	object, err := elfcheck.Parse(data)
	if err != nil {
		return Failuref("%s: %w", name, err)
	}
	err = object.Check(expressions...)
	if errors.As(err, new(*elfcheck.Mismatch)) {
		return Failuref("%s: %w", name, err)
	}
	return err
}
