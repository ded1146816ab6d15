package files

import (
	"context"
	"debug/elf"
	"io"
	"os/exec"
	"strings"
	"time"

	"github.com/hotlit/hotlit/internal/host/proc"
)

// Libraries returns the shared libraries that an ELF program or library loads
// in an environment, by asking the dynamic loader. For any other file it returns none.
func Libraries(path string, env proc.Env) []string {
	if !HasPrefix(path, elf.ELFMAG) {
		return nil
	}
	loader := Interpreter(path)
	if loader == "" {
		loader = Interpreter("/bin/sh")
	}
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	var out proc.Capture
	cmd := exec.Command(loader, path)
	cmd.Env, cmd.Stdout = env.With("LD_TRACE_LOADED_OBJECTS=1"), &out
	if loader == "" || !isDynamic(path) || proc.Run(ctx, cmd) != nil {
		return nil
	}
	var libs []string
	for line := range strings.Lines(out.String()) {
		if _, resolved, found := strings.Cut(line, "=>"); found {
			line = resolved
		}
		if lib, _, _ := strings.Cut(strings.TrimSpace(line), " (0x"); strings.Contains(lib, "/") {
			libs = append(libs, lib)
		}
	}
	return libs
}

// Interpreter returns the dynamic loader that an ELF program names, or "".
func Interpreter(path string) string {
	f, err := elf.Open(path)
	if err != nil {
		return ""
	}
	defer func() { _ = f.Close() }()
	for _, prog := range f.Progs {
		if prog.Type == elf.PT_INTERP {
			name, _ := io.ReadAll(io.LimitReader(prog.Open(), 4096))
			return strings.TrimRight(string(name), "\x00")
		}
	}
	return ""
}

// isDynamic keeps the loader from simply running a static program.
func isDynamic(path string) bool {
	f, err := elf.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = f.Close() }()
	needed, _ := f.DynValue(elf.DT_NEEDED)
	return len(needed) > 0
}
