// Package toolchain finds LLVM, runs its tools and caches what they produce.
package toolchain

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hotlit/hotlit/internal/host/cache"
	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/proc"
)

const (
	// minVersion is the first LLVM that knows gfx1250 well enough.
	minVersion = 22
	// maxVersion bounds the search for versioned names, which is cheaper than listing PATH.
	maxVersion = 32
)

// InstallHint says how to get LLVM.
const InstallHint = "install it (Debian: sudo apt-get install clang-22 lld-22 llvm-22 llvm-22-tools), or name its directory with --llvm or HOTLIT_LLVM"

// A MissingError is an LLVM, or a tool of it, that this machine lacks.
type MissingError struct{ What string }

func (e *MissingError) Error() string { return e.What + "; " + InstallHint }

// LLVM is one directory of tools. Nothing is looked for until a tool is needed.
type LLVM struct {
	dir     func() (string, error)
	version func() (string, error)
	cache   *cache.Cache
	// identities holds a function that returns the *identity, for each tool and environment.
	identities sync.Map
}

// New returns the LLVM at dir, a prefix or its bin, or else the one in the
// usual places. A nil cache runs every command.
func New(dir string, store *cache.Cache) *LLVM {
	l := &LLVM{cache: store}
	l.dir = sync.OnceValues(func() (string, error) {
		if dir != "" {
			return findIn(dir)
		}
		return search()
	})
	l.version = sync.OnceValues(func() (string, error) {
		clang, err := l.Tool("clang")
		if err != nil {
			return "", err
		}
		return l.cachedVersion(clang)
	})
	return l
}

func (l *LLVM) cachedVersion(clang string) (string, error) {
	var id *identity
	if l.cache != nil {
		id = l.identify(clang, os.Environ())
	}
	if id == nil {
		return clangVersion(clang)
	}
	key := files.HashStrings("version", id.hash)
	if known, ok := l.cache.Get(key); ok {
		return string(known), nil
	}
	version, err := clangVersion(clang)
	if err == nil && id.current() {
		l.cache.Put(key, []byte(version))
	}
	return version, err
}

// Dir returns the directory that all tools come from.
func (l *LLVM) Dir() (string, error) { return l.dir() }

// Version returns the first line of clang --version.
func (l *LLVM) Version() (string, error) { return l.version() }

// Tool returns the path of a tool such as llvm-objdump.
func (l *LLVM) Tool(name string) (string, error) {
	dir, err := l.dir()
	if err != nil {
		return "", err
	}
	path, err := exec.LookPath(filepath.Join(dir, name))
	if err != nil {
		return "", &MissingError{fmt.Sprintf("%s is missing from %s", name, dir)}
	}
	return path, nil
}

func findIn(given string) (string, error) {
	root := proc.Abs("", given)
	var old string
	for _, dir := range []string{filepath.Join(root, "bin"), root, filepath.Join(root, "llvm", "bin")} {
		if has(dir, "clang") {
			major := clangMajor(filepath.Join(dir, "clang"))
			if major == 0 || major >= minVersion {
				return dir, nil
			}
			old = fmt.Sprintf("%s holds LLVM %d, and gfx1250 needs %d or later", given, major, minVersion)
		} else if has(dir, "llvm-objdump") || has(dir, "llvm-mc") {
			return dir, nil
		}
		if found := versioned(dir); found != "" {
			return found, nil
		}
	}
	if old != "" {
		return "", &MissingError{old}
	}
	return "", &MissingError{fmt.Sprintf("no LLVM in %s: neither it nor its bin holds clang", given)}
}

func search() (string, error) {
	dirs := filepath.SplitList(os.Getenv("PATH"))
	if rocm := os.Getenv("ROCM_PATH"); rocm != "" {
		dirs = append(dirs, filepath.Join(rocm, "llvm", "bin"), filepath.Join(rocm, "lib", "llvm", "bin"))
	}
	dirs = append(dirs, "/opt/rocm/llvm/bin")
	for _, dir := range dirs {
		if !filepath.IsAbs(dir) {
			continue
		}
		if clang := filepath.Join(dir, "clang"); has(dir, "clang") && clangMajor(clang) >= minVersion {
			// Beside a link there may be tools of other versions; beside its target there are not.
			for _, home := range []string{realDir(clang), dir} {
				if has(home, "llvm-objdump") {
					return home, nil
				}
			}
		}
		if found := versioned(dir); found != "" {
			return found, nil
		}
	}
	return "", &MissingError{fmt.Sprintf("LLVM %d or later was not found in PATH or ROCM_PATH", minVersion)}
}

// versioned follows the newest clang-N in dir to the directory of plain names.
func versioned(dir string) string {
	for v := maxVersion; v >= minVersion; v-- {
		if name := "clang-" + strconv.Itoa(v); has(dir, name) {
			if home := realDir(filepath.Join(dir, name)); home != dir && has(home, "llvm-objdump") {
				return home
			}
		}
	}
	return ""
}

func has(dir, tool string) bool {
	_, err := exec.LookPath(filepath.Join(dir, tool))
	return err == nil
}

func realDir(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	return filepath.Dir(path)
}

// clangMajor returns 0 if it cannot tell. The name of the resource directory
// usually saves starting clang.
func clangMajor(clang string) int {
	majors := map[int]bool{}
	entries, _ := os.ReadDir(filepath.Join(realDir(clang), "..", "lib", "clang"))
	major := 0
	for _, entry := range entries {
		first, _, _ := strings.Cut(entry.Name(), ".")
		major, _ = strconv.Atoi(first)
		majors[major] = true
	}
	if len(majors) == 1 {
		return major
	}
	version, _ := clangVersion(clang)
	if m := regexp.MustCompile(`version (\d+)`).FindStringSubmatch(version); m != nil {
		major, _ = strconv.Atoi(m[1])
		return major
	}
	return 0
}

func clangVersion(clang string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	var out proc.Capture
	cmd := exec.Command(clang, "--version")
	cmd.Stdout = &out
	if err := proc.Run(ctx, cmd); err != nil {
		return "", fmt.Errorf("%s --version: %w", clang, err)
	}
	line, _, _ := strings.Cut(out.String(), "\n")
	return strings.TrimSpace(line), nil
}
