// Package files reads, replaces and fingerprints files.
package files

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
)

// Plain rewords an error of package os as "path: cause".
func Plain(path string, err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("%s: %w", path, e.Err)
	}
	if e, ok := errors.AsType[*os.LinkError](err); ok {
		return fmt.Errorf("%s: %w", path, e.Err)
	}
	return err
}

// Replace writes a file atomically. It keeps an old file's mode, follows a
// link, and writes straight to what is not a regular file, such as /dev/stdout.
func Replace(path string, data []byte) error {
	info, err := os.Stat(path)
	if err == nil && !info.Mode().IsRegular() {
		return Plain(path, os.WriteFile(path, data, 0o666))
	}
	target := path
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		target = resolved
	}
	return Plain(path, viaTemp(target, data, func(temp string) error {
		if info != nil {
			if err := os.Chmod(temp, info.Mode().Perm()); err != nil {
				return err
			}
		}
		return os.Rename(temp, target)
	}))
}

// Create writes a new file, whole or not at all, and never overwrites one.
func Create(path string, data []byte) error {
	return Plain(path, viaTemp(path, data, func(temp string) error { return os.Link(temp, path) }))
}

func viaTemp(path string, data []byte, publish func(temp string) error) error {
	temp := filepath.Join(filepath.Dir(path), fmt.Sprintf(".hotlit-%x.tmp", rand.Uint64()))
	f, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(temp) }()
	_, err = f.Write(data)
	for _, next := range []error{f.Sync(), f.Close()} {
		if err == nil {
			err = next
		}
	}
	if err != nil {
		return err
	}
	return publish(temp)
}

// Writable reports why Replace would fail on path, before any work is done.
func Writable(path string) error {
	info, err := os.Stat(path)
	switch {
	case err == nil && info.IsDir():
		return fmt.Errorf("%s: is a directory", path)
	case err == nil && !info.Mode().IsRegular():
		return nil
	}
	return Plain(path, viaTemp(path, nil, func(string) error { return nil }))
}

// Same reports whether two paths name one existing file.
func Same(a, b string) bool {
	x, errX := os.Stat(a)
	y, errY := os.Stat(b)
	return errX == nil && errY == nil && os.SameFile(x, y)
}

// HasPrefix reports whether a regular file starts with magic.
func HasPrefix(path, magic string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = f.Close() }()
	head := make([]byte, len(magic))
	_, err = io.ReadFull(f, head)
	return err == nil && string(head) == magic
}

// Within reports whether the absolute path is dir or lies under it.
func Within(dir, path string) bool {
	rel, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rel)
}

// Write is os.WriteFile with this package's wording, for a test's own files,
// which need not survive a crash.
func Write(path string, data []byte) error { return Plain(path, os.WriteFile(path, data, 0o666)) }
