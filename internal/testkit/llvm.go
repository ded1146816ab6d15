// Package testkit gives Go tests real LLVM tools and rewriters to work with.
// What is missing fails the test; nothing here skips.
package testkit

import (
	"bytes"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/hotlit/hotlit/internal/host/cache"
	"github.com/hotlit/hotlit/internal/llvm/toolchain"
)

// LLVM returns the toolchain that hotlit would use, without a cache.
var LLVM = sync.OnceValue(func() *toolchain.LLVM { return toolchain.New(os.Getenv("HOTLIT_LLVM"), nil) })

// cachedLLVM uses the developer's own cache. Many tests compile the same input, and starting LLVM is most of their cost.
// It is opened before any test can point HOTLIT_CACHE elsewhere.
var cachedLLVM = toolchain.New(os.Getenv("HOTLIT_LLVM"), cache.Open())

// Tool returns the path of an LLVM tool.
func Tool(t testing.TB, name string) string {
	t.Helper()
	path, err := LLVM().Tool(name)
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// Write creates a file, and the directories above it, and returns its path.
func Write[T string | []byte](t testing.TB, dir, name string, data T) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(data), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

// Read returns a file's contents.
func Read(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// Compile builds a gfx1250 code object as the compile command does; the
// suffix of name gives the language.
func Compile(t testing.TB, name, source string, flags ...string) []byte {
	t.Helper()
	dir := t.TempDir()
	Write(t, dir, name, source)
	var stderr bytes.Buffer
	job := toolchain.Job{Source: name, Output: "out.co", Flags: flags, Dir: dir, Scratch: dir, Env: os.Environ(), Stderr: &stderr}
	if err := cachedLLVM.Compile(t.Context(), job); err != nil {
		t.Fatalf("compiling %s: %v\n%s", name, err, &stderr)
	}
	return Read(t, filepath.Join(dir, "out.co"))
}

// Objdump returns llvm-objdump -d of a code object.
func Objdump(t testing.TB, object []byte) string {
	t.Helper()
	dir := t.TempDir()
	Write(t, dir, "in.co", object)
	var stdout, stderr bytes.Buffer
	step := toolchain.Step{Args: []string{"-d", "in.co"}, Dir: dir, Env: os.Environ(), Stdout: &stdout, Stderr: &stderr}
	if err := LLVM().Run(t.Context(), "llvm-objdump", step); err != nil {
		t.Fatalf("llvm-objdump: %v\n%s", err, &stderr)
	}
	return stdout.String()
}
