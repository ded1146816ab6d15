package lit

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/test/session"
)

func display(text string) string { return strings.ReplaceAll(reveal(text), percent, "%") }

// shorten gives a command without the paths that differ from run to run.
func shorten(t *session.Test, text string) string {
	pairs := []string{t.Shim("FileCheck"), "%FileCheck", tempName(t), "%t", proc.Abs("", t.File), "%s"}
	if llvm, err := t.LLVM.Dir(); err == nil {
		pairs = append(pairs, llvm+string(os.PathSeparator), "%")
	}
	return strings.Join(strings.Fields(strings.NewReplacer(pairs...).Replace(display(text))), " ")
}

// parseCommand puts the line in braces as lit does, so the same lines are syntax errors.
func parseCommand(text string) (*syntax.Stmt, error) {
	file, err := syntax.NewParser().Parse(strings.NewReader("{ "+text+"; }"), "")
	if parseErr, ok := errors.AsType[syntax.ParseError](err); ok {
		err = errors.New(parseErr.Text)
	}
	if err == nil && len(file.Stmts) != 1 {
		err = errors.New("unmatched }")
	}
	if err != nil {
		return nil, session.Failuref("shell syntax: %w", err)
	}
	for node := range syntax.Preorder(file) {
		switch n := node.(type) {
		case *syntax.CallExpr:
			for i, word := range n.Args {
				// Further on, a format such as %02x or %Y is no name.
				name, isName := strings.CutPrefix(word.Lit(), "%")
				if isName && (i == 0 || len(name) > 2 && syntax.ValidName(name[:3]) && !slices.Contains([]string{"printf", "echo"}, n.Args[0].Lit())) {
					return nil, unknownSubstitution(word.Lit())
				}
			}
		case *syntax.Lit:
			n.Value = display(n.Value)
		case *syntax.SglQuoted:
			n.Value = display(n.Value)
		}
	}
	return file.Stmts[0], nil
}

func unknownSubstitution(name string) error {
	return fmt.Errorf("unknown substitution %s; define it in hotlit.toml or with --subst (a lit.cfg.py is never run)", name)
}
