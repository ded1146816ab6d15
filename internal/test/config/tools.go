package config

import (
	"cmp"
	"os"
)

// The help for every --rewriter and --llvm flag.
const (
	RewriterUsage = "`SPEC`: builtin, a library, a driver, a build tree or cmd:TEMPLATE (default $HOTLIT_REWRITER, else builtin)"
	LLVMUsage     = "LLVM's prefix or bin `DIR` (default $HOTLIT_LLVM, else found in PATH)"
)

// Tools names the rewriter and the LLVM of a session. An empty Rewriter is the
// built-in one, and an empty LLVM is the rewriter's own or the one in PATH.
type Tools struct{ Rewriter, LLVM string }

// Resolve fills in what the flags left empty: from the environment, and then from a suite's defaults.
func (t Tools) Resolve(defaults Defaults) Tools {
	return Tools{
		Rewriter: cmp.Or(t.Rewriter, os.Getenv("HOTLIT_REWRITER"), defaults.Rewriter),
		LLVM:     cmp.Or(t.LLVM, os.Getenv("HOTLIT_LLVM"), defaults.LLVM),
	}
}
