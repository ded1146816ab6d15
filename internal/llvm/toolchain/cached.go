package toolchain

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/hotlit/hotlit/internal/host/cache"
	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/proc"
)

// cached replays a step, or runs it and stores what it produced.
func (l *LLVM) cached(ctx context.Context, path string, s Step) error {
	p, planned := planStep(filepath.Base(path), s)
	if !planned {
		return s.run(ctx, path)
	}
	id := l.identify(path, s.Env)
	if id == nil {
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
	k, ok := keysOf(path, id, s, p, stdin)
	if !ok {
		return s.run(ctx, path)
	}
	for _, key := range []string{k.anywhere, k.here} {
		if entry, ok := l.cache.Get(key); ok {
			if err := replay(entry, s, p.output); err == nil || errors.As(err, new(proc.Exit)) {
				return err
			}
		}
	}
	entry, err := runAndRecord(ctx, path, s, p.output)
	if entry == nil {
		return err
	}
	// A tool or an input that changed meanwhile would file the result under the wrong key.
	if again, _ := keysOf(path, id, s, p, stdin); again.here == k.here && id.current() {
		l.cache.Put(k.keyFor(entry), entry)
	}
	return err
}

// runAndRecord runs a step. It returns no entry for a result that must not be replayed.
func runAndRecord(ctx context.Context, path string, s Step, output string) (entry []byte, err error) {
	stdout, stderr := &proc.Capture{Limit: cache.MaxEntry}, &proc.Capture{}
	tee := s
	tee.Stdout, tee.Stderr = io.MultiWriter(stdout, s.Stdout), io.MultiWriter(stderr, s.Stderr)
	err = tee.run(ctx, path)
	// A failure may be the machine's, and gone next time. A clang too old for its triple is not.
	status, _ := errors.AsType[proc.Exit](err)
	lasting := err == nil || status == 1 && bytes.Contains(stderr.Bytes(), []byte("error: unknown target triple"))
	if lasting && stdout.Whole() && stderr.Whole() {
		entry = record(s, output, status, stdout.Bytes(), stderr.Bytes())
	}
	return entry, err
}

// An entry is a header, then standard output, standard error and the output file.
type entryHeader struct{ Stdout, Stderr, Mode, Status uint32 }

func record(s Step, output string, status proc.Exit, stdout, stderr []byte) []byte {
	// The order in which two streams were written cannot be replayed.
	if len(stdout) > 0 && len(stderr) > 0 || bytes.Contains(stdout, []byte(scratchMark)) {
		return nil
	}
	header := entryHeader{Status: uint32(status)}
	var file []byte
	if output != "" && status == 0 {
		info, err := os.Lstat(output)
		if err != nil || !info.Mode().IsRegular() {
			return nil
		}
		header.Mode = 0o666 | uint32(info.Mode()&0o111)
		if file, err = files.Read(output, cache.MaxEntry); err != nil {
			return nil
		}
	}
	if scratch := []byte(s.Scratch); len(scratch) > 0 {
		if bytes.Contains(file, scratch) {
			return nil
		}
		stdout, stderr = bytes.ReplaceAll(stdout, scratch, []byte(scratchMark)), bytes.ReplaceAll(stderr, scratch, []byte(scratchMark))
	}
	header.Stdout, header.Stderr = uint32(len(stdout)), uint32(len(stderr))
	entry, _ := binary.Append(nil, binary.LittleEndian, header)
	return slices.Concat(entry, stdout, stderr, file)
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
