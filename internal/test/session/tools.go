package session

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hotlit/hotlit/elfcheck"
	"github.com/hotlit/hotlit/elfcheck/verify"
	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/listing"
	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/llvm/toolchain"
	"github.com/hotlit/hotlit/internal/test/evidence"
)

// MaxText bounds what a tool may print for a check to read.
const MaxText = 1 << 30

// Exec runs a program with the call's arguments. Its errors are proc.Run's.
func (c *Call) Exec(ctx context.Context, path string) error {
	step := toolchain.Step{Args: c.Args, Dir: c.Dir, Env: c.Env, Stdin: c.Stdin, Stdout: c.Stdout, Stderr: c.Stderr, Scratch: c.Scratch, Reads: c.toolReads()}
	c.usesProgram(path)
	var size byteCounter
	view := c.viewOf(filepath.Base(path))
	if view != nil {
		step.Stdout = io.MultiWriter(&size, c.Stdout)
	}
	defer func() { c.Trace.Printed(evidence.StreamOf(c.Stdout), int(size), view) }()
	return c.LLVM.Exec(ctx, path, step)
}

type byteCounter int

func (n *byteCounter) Write(p []byte) (int, error) {
	*n += byteCounter(len(p))
	return len(p), nil
}

// Tool runs one of LLVM's tools with the call's arguments. An input that it rejects is a Failure.
func (c *Call) Tool(ctx context.Context, name string) error {
	path, err := c.LLVM.Tool(name)
	if err != nil {
		return err
	}
	var stderr proc.Capture
	logged := *c
	logged.Stderr = io.MultiWriter(&stderr, c.Stderr)
	err = logged.Exec(ctx, path)
	if !errors.As(err, new(proc.Exit)) {
		return err
	}
	return toolError(fmt.Errorf("%s: %w\n%s", name, err, strings.TrimSpace(stderr.String())))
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

// Compile builds source into output and returns the object. A source that a tool rejects is a Failure.
func (c *Call) Compile(ctx context.Context, source, output string, flags []string) ([]byte, error) {
	var stderr proc.Capture
	job := toolchain.Job{Source: source, Output: output, Flags: flags, Dir: c.Dir, Env: c.Env, Stderr: &stderr, Scratch: c.Scratch, Reads: c.toolReads()}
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

// Objdump returns llvm-objdump -d of an object that is not a file of the test's.
func (c *Call) Objdump(ctx context.Context, object []byte) ([]byte, error) {
	return c.View(ctx, object, "llvm-objdump", "-d")
}

// View returns what one of LLVM's tools prints of such an object.
func (c *Call) View(ctx context.Context, object []byte, tool string, flags ...string) ([]byte, error) {
	const name = ".listing.co"
	// The call's own directory may be the user's.
	inScratch := *c
	inScratch.Dir = c.Scratch
	if err := files.Write(inScratch.Path(name), object); err != nil {
		return nil, err
	}
	defer func() { _ = os.Remove(inScratch.Path(name)) }()
	return inScratch.ToolOutput(ctx, tool, append(slices.Clone(flags), name)...)
}

// ToolOutput returns what one of LLVM's tools prints.
func (c *Call) ToolOutput(ctx context.Context, tool string, args ...string) ([]byte, error) {
	stdout := proc.Capture{Limit: MaxText}
	sub := *c
	sub.Args, sub.Stdin, sub.Stdout = args, nil, &stdout
	err := sub.Tool(ctx, tool)
	if err == nil && !stdout.Whole() {
		err = fmt.Errorf("%s printed more than %d MiB", tool, MaxText>>20)
	}
	return stdout.Bytes(), err
}

// List returns a rewrite's input and output in execution order.
func (c *Call) List(ctx context.Context, in, out []byte, opts verify.Options) (before, after listing.Listing, err error) {
	inFile, err := codeobj.Parse(in)
	if err != nil {
		return nil, nil, err
	}
	outFile, err := codeobj.Parse(out)
	if err != nil {
		return nil, nil, Failuref("the rewritten object: %w", err)
	}
	originOf, err := verify.Origins(ctx, in, out, opts)
	if err != nil {
		return nil, nil, err
	}
	origins := func(offset codeobj.Offset) listing.Origin {
		origin, _ := originOf(uint64(offset))
		return listing.Origin(origin)
	}
	return listing.Pair(ctx, inFile, outFile, origins, c.Objdump)
}
