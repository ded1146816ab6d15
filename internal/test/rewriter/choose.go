// Package rewriter turns a --rewriter SPEC into a rewriter, and says which one it is.
package rewriter

import (
	"context"
	"debug/buildinfo"
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"mvdan.cc/sh/v3/shell"

	"github.com/hotlit/hotlit/hotswap"
	"github.com/hotlit/hotlit/internal/backend/worker"
	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/proc"
)

// A Kind is a back end.
type Kind string

// The kinds. A directory resolves to a Library or a Driver.
const (
	Builtin Kind = "builtin"
	Library Kind = "library"
	Driver  Kind = "driver"
	Command Kind = "command"
)

// A Backend is a rewriter that is told how to run its processes. Those of package hotswap all are.
type Backend interface {
	RewriteUnder(context.Context, worker.Policy, hotswap.Request) (hotswap.Result, error)
}

// A Chosen is the rewriter that a SPEC names.
type Chosen struct {
	Backend
	Spec string
	Kind Kind
	// Path is the library or program; empty for Builtin.
	Path string
	// Tree is set if Spec is a build tree or a ROCm prefix, and LLVM if that has its own.
	Tree, LLVM string
	// Env is what the rewriter runs in unless a test changes it.
	Env proc.Env

	named []string // files that a template names
}

// Choose resolves a SPEC; an empty one is builtin. It runs and loads nothing.
func Choose(spec string) (*Chosen, error) {
	if spec == "" {
		spec = string(Builtin)
	}
	// A cache of rewrites would answer in the rewriter's place.
	c := &Chosen{Spec: spec, Env: proc.Env(os.Environ()).With("AMD_COMGR_CACHE=0").Without("HSA_HOTSWAP_CACHE_DIR")}
	if c.Env.Get("HOTLIT_REWRITER") == spec { // our own driver would start itself for ever
		c.Env = c.Env.Without("HOTLIT_REWRITER")
	}
	var err error
	if spec == string(Builtin) {
		c.Kind, c.Backend = Builtin, inProcess{}
	} else if template, ok := strings.CutPrefix(spec, "cmd:"); ok {
		err = c.fromTemplate(template)
	} else {
		err = c.fromPath(spec)
	}
	if err != nil {
		return nil, fmt.Errorf("rewriter %s: %w", spec, err)
	}
	return c, nil
}

// String names the rewriter for people, so that nobody takes builtin's results for comgr's.
func (c *Chosen) String() string {
	if c.Kind == Builtin {
		return "builtin (hotlit's reference, not comgr)"
	}
	if inner := c.served(); inner != nil {
		return fmt.Sprintf("%s, serving %v", c.Spec, inner)
	}
	return c.Spec
}

// served returns the rewriter behind hotlit's own driver, and nil for any other program.
func (c *Chosen) served() *Chosen {
	if c.Kind != Driver {
		return nil
	}
	if info, err := buildinfo.ReadFile(c.Path); err != nil || !strings.HasPrefix(info.Path, "github.com/hotlit/hotlit/") {
		return nil
	}
	inner, _ := Choose(c.Env.Get("HOTLIT_REWRITER"))
	return inner
}

func (c *Chosen) fromTemplate(template string) error {
	words, err := shell.Fields(template, nil)
	if err != nil {
		return err
	}
	program, err := hotswap.Command(words...)
	if err != nil {
		return err
	}
	c.Kind, c.Backend = Command, inOurDirectory{program.(Backend)}
	c.Path, _ = c.Env.LookPath("", words[0])
	for _, word := range words[1:] {
		// A word may be a flag with a value, or a whole line for sh -c.
		for _, name := range append(strings.FieldsFunc(word, func(r rune) bool { return strings.ContainsRune(" =;'\"", r) }), word) {
			if info, err := os.Stat(name); err == nil && info.Mode().IsRegular() {
				c.named = append(c.named, name)
			} else if program, err := exec.LookPath(name); err == nil {
				c.named = append(c.named, program)
			}
		}
	}
	return nil
}

// inOurDirectory keeps the relative paths in a template meaning what the user meant.
type inOurDirectory struct{ Backend }

func (r inOurDirectory) RewriteUnder(ctx context.Context, policy worker.Policy, req hotswap.Request) (hotswap.Result, error) {
	req.Dir = ""
	return r.Backend.RewriteUnder(ctx, policy, req)
}

func (c *Chosen) fromPath(path string) error {
	info, err := os.Stat(path)
	switch {
	case err == nil && info.IsDir():
		if path, err = c.fromTree(proc.Abs("", path)); err != nil {
			return err
		}
	case err != nil && filepath.Base(path) == path:
		if path, err = exec.LookPath(path); err != nil {
			return errors.New("no such file or program; a rewriter is builtin, a library, a driver, a directory or cmd:TEMPLATE")
		}
	case err != nil:
		return errors.Unwrap(err)
	}
	c.Path = proc.Abs("", path)
	if isLibrary(c.Path) {
		c.Kind, c.Backend = Library, hotswap.Library(c.Path).(Backend)
		return nil
	}
	if _, err := exec.LookPath(c.Path); err != nil {
		return errors.New("neither a shared library nor an executable")
	}
	c.Kind, c.Backend = Driver, hotswap.Driver(c.Path).(Backend)
	return nil
}

// isLibrary goes by the name first, so that a damaged library gets the loader's message.
func isLibrary(path string) bool {
	if name := filepath.Base(path); strings.HasSuffix(name, ".so") || strings.Contains(name, ".so.") {
		return true
	}
	if !files.HasPrefix(path, elf.ELFMAG) {
		return false
	}
	f, err := elf.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = f.Close() }()
	flags, _ := f.DynValue(elf.DT_FLAGS_1)
	pie := len(flags) > 0 && elf.DynFlag1(flags[0])&elf.DF_1_PIE != 0
	return f.Type == elf.ET_DYN && !pie && files.Interpreter(path) == ""
}
