// Package tempdir makes temporary directories that a later run removes if their own was killed.
package tempdir

import (
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/proc"
)

const (
	prefix = "hotlit-"
	// A directory's claim is a file that its maker keeps locked. The system drops
	// the lock however the maker ends, so a claim that can be locked is a dead run's.
	claimName = ".claim"
)

// A Dir is a temporary directory.
type Dir struct {
	// Path is absolute, and has no links.
	Path  string
	claim *os.File
	// discarding has the removals that Discard has begun.
	discarding errgroup.Group
}

// claimText ties a claim to its directory and machine. A user's copy of the directory
// is not ours to remove, and a lock on a shared disk may not show on another machine.
func claimText(dir string) string {
	host, _ := os.Hostname()
	return "hotlit's claim, version 1, on " + filepath.Base(dir) + " at " + host + "\n"
}

// Make creates a directory in TMPDIR.
func Make() (*Dir, error) {
	path, err := os.MkdirTemp("", prefix)
	if err != nil {
		return nil, err
	}
	d := &Dir{Path: path}
	d.discarding.SetLimit(runtime.NumCPU())
	if err := d.establish(); err != nil {
		d.Remove()
		return nil, err
	}
	return d, nil
}

func (d *Dir) establish() error {
	real, err := filepath.EvalSymlinks(proc.Abs("", d.Path))
	if err != nil {
		return err
	}
	d.Path = real
	if d.claim, err = os.Create(filepath.Join(d.Path, claimName)); err != nil {
		return err
	}
	// The text comes after the lock, so a claim is never valid and unlocked while we live.
	if files.TryLock(d.claim) {
		_, err = d.claim.WriteString(claimText(d.Path))
	}
	return err
}

// Keep gives the directory to the user: no later run removes it.
func (d *Dir) Keep() {
	_ = d.claim.Truncate(0) // Windows cannot remove a file that is open
	_ = d.claim.Close()
	_ = os.Remove(filepath.Join(d.Path, claimName))
}

// Discard removes a directory inside this one in the background, since that can wait
// for the disk while a core has nothing to do. It blocks if too many are on their way already.
func (d *Dir) Discard(path string) {
	d.discarding.Go(func() error {
		RemoveAll(path)
		return nil
	})
}

// Remove removes the directory.
func (d *Dir) Remove() {
	_ = d.discarding.Wait()
	_ = d.claim.Close()
	RemoveAll(d.Path)
}

// Sweep removes the directories in TMPDIR whose makers were killed.
func Sweep() {
	entries, _ := os.ReadDir(os.TempDir())
	for _, entry := range entries {
		if dir := filepath.Join(os.TempDir(), entry.Name()); entry.IsDir() && strings.HasPrefix(entry.Name(), prefix) && abandoned(dir) {
			RemoveAll(dir)
		}
	}
}

func abandoned(dir string) bool {
	path, want := filepath.Join(dir, claimName), claimText(dir)
	// A claim of another size is not ours, or is still being made: taking its lock would deny it to its maker.
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() || info.Size() != int64(len(want)) {
		return false
	}
	claim, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return false
	}
	defer func() { _ = claim.Close() }()
	if !files.TryLock(claim) {
		return false
	}
	text, _ := io.ReadAll(claim)
	return string(text) == want
}

// RemoveAll removes a directory, also if a test made part of it read-only.
func RemoveAll(dir string) {
	if os.RemoveAll(dir) == nil {
		return
	}
	_ = filepath.WalkDir(dir, func(path string, entry os.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	_ = os.RemoveAll(dir)
}
