package toolchain

import (
	"bytes"
	"context"
	"debug/elf"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/internal/host/cache"
	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/proc"
)

// scratchMark stands for Step.Scratch in keys and stored text.
const scratchMark = "\x00scratch\x00"

// cached replays a step, or runs it and stores what it produced.
func (l *LLVM) cached(ctx context.Context, path string, s Step) error {
	p, ok := planStep(filepath.Base(path), s)
	if !ok || !files.HasPrefix(path, elf.ELFMAG) { // a script could run anything
		return s.run(ctx, path)
	}
	var stdin []byte
	if p.stdin && s.Stdin != nil {
		var err error
		if stdin, err = io.ReadAll(io.LimitReader(s.Stdin, maxInput)); err != nil {
			return err
		}
		s.Stdin = io.MultiReader(bytes.NewReader(stdin), s.Stdin)
	}
	key, ok := l.key(path, s, p, stdin)
	if !ok {
		return s.run(ctx, path)
	}
	if entry, ok := l.cache.Get(key); ok {
		if err := replay(entry, s, p.output); err == nil || errors.As(err, new(proc.Exit)) {
			return err
		}
	}

	stdout, stderr := &proc.Capture{Limit: cache.MaxEntry}, &proc.Capture{}
	tee := s
	tee.Stdout, tee.Stderr = io.MultiWriter(stdout, s.Stdout), io.MultiWriter(stderr, s.Stderr)
	err := tee.run(ctx, path)
	// A failure may be the machine's, and gone next time. A clang too old for its triple is not.
	status, _ := errors.AsType[proc.Exit](err)
	if err != nil && (status != 1 || !bytes.Contains(stderr.Bytes(), []byte("error: unknown target triple"))) {
		return err
	}
	// An input that changed while the tool ran would file the result under the wrong key.
	if again, _ := l.key(path, s, p, stdin); again == key && stdout.Whole() && stderr.Whole() {
		if entry, ok := record(s, p.output, status, stdout.Bytes(), stderr.Bytes()); ok {
			l.cache.Put(key, entry)
		}
	}
	return err
}

func (l *LLVM) key(path string, s Step, p plan, stdin []byte) (string, bool) {
	programs := []string{path}
	var extra []string
	if p.clang {
		dir := filepath.Dir(path)
		programs = append(programs, filepath.Join(dir, "ld.lld"))
		var ok bool
		if extra, ok = clangFiles(path, s.Env); !ok || !files.HasPrefix(programs[1], elf.ELFMAG) {
			return "", false
		}
	}
	for _, program := range programs {
		extra = append(extra, l.cache.Libraries(program, s.Env)...)
	}
	inputs, ok := p.digest(s.Dir, stdin)
	if !ok {
		return "", false
	}
	parts := slices.Concat([]string{"step with status", files.Stamps(append(programs, extra...)...), inputs}, s.Args, s.Env.Only(steersTools))
	if s.Scratch != "" {
		for i, part := range parts {
			parts[i] = strings.ReplaceAll(part, s.Scratch, scratchMark)
		}
	}
	return files.HashStrings(parts...), true
}

// steersTools leaves out only what is known not to matter. What LD_LIBRARY_PATH
// and PATH select is in the key by its files.
func steersTools(key string) bool {
	return !slices.Contains([]string{"WORK", "TMPDIR", "PWD", "OLDPWD", "PATH", "LD_LIBRARY_PATH", "TERM", "SSH_AUTH_SOCK", "LIT_CURRENT_TESTCASE"}, key) &&
		!strings.HasPrefix(key, "HOTLIT_") && !strings.HasPrefix(key, "AMD_COMGR_")
}

// clangFiles lists what clang reads unasked, unless that is beyond us.
func clangFiles(clang string, env proc.Env) ([]string, bool) {
	if env.Get("CCC_OVERRIDE_OPTIONS") != "" || env.Get("COMPILER_PATH") != "" {
		return nil, false
	}
	home := realDir(clang)
	for _, dir := range []string{home, filepath.Dir(clang), "/etc/clang", filepath.Join(env.Get("HOME"), ".config", "clang")} {
		for _, name := range []string{"clang", triple, triple + "-clang", "x86_64-pc-linux-gnu", "x86_64-unknown-linux-gnu", "x86_64-pc-linux-gnu-clang", "x86_64-unknown-linux-gnu-clang"} {
			if _, err := os.Stat(filepath.Join(dir, name+".cfg")); err == nil {
				return nil, false // it may add any flag
			}
		}
	}
	headers, _ := filepath.Glob(filepath.Join(home, "..", "lib", "clang", "*", "include", "opencl-c-base.h"))
	// Distributions ship such files for their own host triple.
	configs, _ := filepath.Glob(filepath.Join(home, "*.cfg"))
	return append(slices.Concat(headers, configs), home, filepath.Join(home, "ld.lld"), filepath.Join(home, "lld")), true
}

// An entry is a header, then standard output, standard error and the output file.
type entryHeader struct{ Stdout, Stderr, Mode, Status uint32 }

func record(s Step, output string, status proc.Exit, stdout, stderr []byte) ([]byte, bool) {
	// The order in which two streams were written cannot be replayed.
	if len(stdout) > 0 && len(stderr) > 0 || bytes.Contains(stdout, []byte(scratchMark)) {
		return nil, false
	}
	header := entryHeader{Status: uint32(status)}
	var file []byte
	if output != "" && status == 0 {
		info, err := os.Lstat(output)
		if err != nil || !info.Mode().IsRegular() {
			return nil, false
		}
		header.Mode = 0o666 | uint32(info.Mode()&0o111)
		if file, err = files.Read(output, cache.MaxEntry); err != nil {
			return nil, false
		}
	}
	if scratch := []byte(s.Scratch); len(scratch) > 0 {
		if bytes.Contains(file, scratch) {
			return nil, false
		}
		stdout, stderr = bytes.ReplaceAll(stdout, scratch, []byte(scratchMark)), bytes.ReplaceAll(stderr, scratch, []byte(scratchMark))
	}
	header.Stdout, header.Stderr = uint32(len(stdout)), uint32(len(stderr))
	entry, _ := binary.Append(nil, binary.LittleEndian, header)
	return slices.Concat(entry, stdout, stderr, file), true
}

// replay leaves a failure, such as a full disk or a closed pipe, for the tool itself to meet and report.
func replay(entry []byte, s Step, output string) error {
	var header entryHeader
	n, err := binary.Decode(entry, binary.LittleEndian, &header)
	if err != nil {
		return err
	}
	stdout, rest := entry[n:][:header.Stdout], entry[n:][header.Stdout:]
	if output != "" {
		_ = os.Remove(output) // as the tools do, so that a link is not written through
	}
	if output != "" && header.Status == 0 {
		if err := os.WriteFile(output, rest[header.Stderr:], os.FileMode(header.Mode)); err != nil {
			return err
		}
	}
	_, errOut := s.Stdout.Write(bytes.ReplaceAll(stdout, []byte(scratchMark), []byte(s.Scratch)))
	_, errErr := s.Stderr.Write(bytes.ReplaceAll(rest[:header.Stderr], []byte(scratchMark), []byte(s.Scratch)))
	if header.Status != 0 {
		return proc.Exit(header.Status)
	}
	return errors.Join(errOut, errErr)
}
