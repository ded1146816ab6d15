package toolchain

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/host/textfile"
)

// MaxSource bounds a source file.
const MaxSource = 256 << 20

// A Job turns one source file into a gfx1250 code object.
type Job struct {
	Source, Output string   // relative to Dir
	Flags          []string // for clang, or for yaml2obj
	Dir            string
	Env            proc.Env
	Stderr         io.Writer
	Scratch        string    // as in Step
	Reads          ReadsFunc // as in Step
}

// IsSource reports whether Compile knows the file's suffix.
func IsSource(name string) bool {
	return slices.Contains([]string{".hip", ".cl", ".c", ".ll", ".s", ".yaml"}, suffix(name))
}

// IsAssembly reports whether the file's suffix is assembly's.
func IsAssembly(name string) bool { return suffix(name) == ".s" }

func suffix(name string) string { return strings.ToLower(filepath.Ext(name)) }

// Compile runs a job. A proc.Exit means that a tool rejected the source.
func (l *LLVM) Compile(ctx context.Context, j Job) error {
	if !IsSource(j.Source) {
		return fmt.Errorf("%s: cannot compile this kind of file; the suffixes are .hip, .cl, .c, .ll, .s and .yaml", j.Source)
	}
	if proc.Abs(j.Dir, j.Source) == proc.Abs(j.Dir, j.Output) {
		return fmt.Errorf("%s: the output would overwrite the source", j.Source)
	}
	text, err := textfile.Read(proc.Abs(j.Dir, j.Source), MaxSource)
	if err != nil {
		return err
	}
	switch suffix(j.Source) {
	case ".s":
		return l.assemble(ctx, j, text)
	case ".yaml":
		return l.tool(ctx, j, "yaml2obj", nil, slices.Concat(j.Flags, []string{j.Source, "-o", j.Output}))
	case ".hip":
		// Without a cuid the object would depend on its path.
		return l.clang(ctx, j, nil, j.Source, append([]string{"-x", "hip", "-cuid=hotlit"}, HIPFlags...)...)
	}
	language := map[string]string{".cl": "cl", ".c": "c", ".ll": "ir"}[suffix(j.Source)]
	return l.clang(ctx, j, nil, j.Source, "-x", language, "--target="+triple, "-mcpu=gfx1250", "-nogpulib", "-nostdlib")
}

// HIPFlags make clang build a bare code object, with no ROCm.
var HIPFlags = []string{"--offload-arch=gfx1250", "--offload-device-only", "--no-gpu-bundle-output", "-nogpulib", "-nogpuinc"}

const triple = "amdgcn-amd-amdhsa"

func (l *LLVM) assemble(ctx context.Context, j Job, text []byte) error {
	if !IsBare(text) {
		return l.assembleText(ctx, j, fmt.Appendf(nil, "# 1 %q\n%s\n", j.Source, text))
	}
	kernels := splitKernels(text)
	if err := l.assembleText(ctx, j, wrap(j.Source, kernels)); err != nil {
		return err
	}
	// Raw words and macros hide registers from the text, but not from the decoder.
	object, err := os.ReadFile(proc.Abs(j.Dir, j.Output))
	if err != nil || !recount(kernels, object) {
		return err
	}
	return l.assembleText(ctx, j, wrap(j.Source, kernels))
}

// assembleText avoids clang where it can: llvm-mc and ld.lld take half the time.
func (l *LLVM) assembleText(ctx context.Context, j Job, text []byte) error {
	include := "-I" + filepath.Dir(j.Source)
	if len(j.Flags) > 0 {
		return l.clang(ctx, j, text, "-", "-x", "assembler", "--target="+triple, "-mcpu=gfx1250", "-nostdlib", include)
	}
	object := j.Output + ".tmp.o"
	defer func() { _ = os.Remove(proc.Abs(j.Dir, object)) }()
	err := l.tool(ctx, j, "llvm-mc", text, []string{"-triple=" + triple, "-mcpu=gfx1250", "-filetype=obj", include, "-", "-o", object})
	if err != nil {
		return err
	}
	return l.tool(ctx, j, "ld.lld", nil, []string{"--no-undefined", "-shared", "--threads=1", object, "-o", j.Output})
}

func (l *LLVM) clang(ctx context.Context, j Job, stdin []byte, source string, flags ...string) error {
	return l.tool(ctx, j, "clang", stdin, slices.Concat(flags, j.Flags, []string{source, "-o", j.Output}))
}

func (l *LLVM) tool(ctx context.Context, j Job, name string, stdin []byte, args []string) error {
	step := Step{Args: args, Dir: j.Dir, Env: j.Env, Stdout: j.Stderr, Stderr: j.Stderr, Scratch: j.Scratch, Reads: j.Reads}
	if stdin != nil {
		step.Stdin = bytes.NewReader(stdin)
	}
	return l.Run(ctx, name, step)
}
