package testkit

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// startDir is the directory of the package under test. It is taken before a test can leave it.
var startDir, _ = os.Getwd()

// Repo returns the path of a file in the source tree.
func Repo(parts ...string) string {
	root := startDir
	for root != filepath.Dir(root) {
		if _, err := os.Stat(filepath.Join(root, "go.mod")); err == nil {
			break
		}
		root = filepath.Dir(root)
	}
	return filepath.Join(append([]string{root}, parts...)...)
}

// Bodies for Library. CrashOnSleep spares the objects that have no s_sleep.
const (
	Copies       = `return SUCCESS;`
	Crashes      = `fputs("last words\n", stderr); *(volatile int *)0 = 0; return SUCCESS;`
	CrashOnSleep = `for (size_t i = 0; i < o->words; i++) if (o->text[i] >> 16 == 0xbf83) { ` + Crashes + ` } return SUCCESS;`
	Hangs        = `for (;;) sleep(1);`
	Refuses      = `if (getenv("AMD_COMGR_EMIT_VERBOSE_LOGS")) fputs("hotswap: error: no room at 0x1A\n", stderr); return ERROR;`
	IsStub       = `return INVALID_ARGUMENT;`
	ChangesMach  = `o->bytes[48] = 0x5a; return SUCCESS;`
	// PatchesInPlace has the s_clause and barrier patches.
	PatchesInPlace = `for (size_t i = 0; i < o->words; i++) {
		if (o->text[i] >> 16 == 0xbf85) o->text[i] = 0xbf800000;
		if (o->text[i] >> 8 == 0xbe804f) o->text[i] -= 0x100;
	} return SUCCESS;`
)

// Library builds a rewriter on examples/minicomgr.h whose patch(o) has the
// given body, and returns its path. The flags are cc's.
func Library(t testing.TB, body string, flags ...string) string {
	t.Helper()
	return SharedObject(t, "#include <unistd.h>\n#include \"minicomgr.h\"\nint patch(struct object *o) {\n"+body+"\n}\n", flags...)
}

// SharedObject builds a shared library from C.
func SharedObject(t testing.TB, source string, flags ...string) string {
	t.Helper()
	dir := t.TempDir()
	path := filepath.Join(dir, "libamd_comgr.so")
	args := append([]string{"-g", "-shared", "-fPIC", "-I", Repo("examples"), Write(t, dir, "mock.c", source), "-o", path}, flags...)
	if out, err := exec.Command("cc", args...).CombinedOutput(); err != nil {
		t.Fatalf("cc: %v\n%s", err, out)
	}
	return path
}

// Program writes a shell script that can be run, and returns its path.
func Program(t testing.TB, dir, name, script string) string {
	t.Helper()
	// Written by another process: one of ours that forked meanwhile would keep the file busy.
	path := Write(t, dir, name, "")
	if out, err := exec.Command("sh", "-c", `printf '#!/bin/sh\n%s\n' "$1" >"$0.new" && chmod +x "$0.new" && mv "$0.new" "$0"`, path, script).CombinedOutput(); err != nil {
		t.Fatalf("writing %s: %v\n%s", name, err, out)
	}
	return path
}
