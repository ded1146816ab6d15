package lit

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"

	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/test/command"
	"github.com/hotlit/hotlit/internal/test/session"
)

// The interpreter is not bash in its corners, and some of them pass what bash
// fails: a while loop forgets its status, [[ takes any word for 0. So it runs
// only the constructs that fixtures use and that are held against lit; a test
// with any other goes to bash whole.

var trustedBuiltins = strings.Fields(": [ cd echo exit false printf pwd test true unset")

func needsBash(line *syntax.Stmt) bool {
	for node := range syntax.Preorder(line) {
		if !trusted(node) {
			return true
		}
	}
	return false
}

func trusted(node syntax.Node) bool {
	switch n := node.(type) {
	case *syntax.Stmt:
		return !n.Background && !n.Coprocess
	case *syntax.CallExpr:
		return len(n.Args) == 0 || !interp.IsBuiltin(n.Args[0].Lit()) || slices.Contains(trustedBuiltins, n.Args[0].Lit())
	case *syntax.DeclClause:
		return n.Variant.Value == "export"
	case *syntax.ParamExp:
		return n.Index == nil && n.Exp == nil && n.Repl == nil && n.Slice == nil && !n.Excl && !n.Length &&
			n.Param != nil && (n.Param.Value == "?" || syntax.ValidName(n.Param.Value) && n.Param.Value != "PIPESTATUS")
	case *syntax.Redirect:
		standard := func(fd string) bool { return fd == "0" || fd == "1" || fd == "2" }
		return (n.N == nil || standard(n.N.Value)) && (n.Op == syntax.DplOut && standard(n.Word.Lit()) ||
			slices.Contains([]syntax.RedirOperator{syntax.RdrOut, syntax.AppOut, syntax.RdrIn, syntax.RdrAll}, n.Op))
	case *syntax.Block, *syntax.Subshell, *syntax.BinaryCmd, *syntax.Assign, *syntax.CmdSubst,
		*syntax.Word, *syntax.Lit, *syntax.SglQuoted, *syntax.DblQuoted:
		return true
	}
	return false
}

// wantsProgram reports whether a builtin's arguments are beyond the
// interpreter's version of it, so that the system's program must serve.
func wantsProgram(args []string) bool {
	switch args[0] {
	case "printf": // it lacks conversions and precisions, and takes any word for a number
		return len(args) > 1 && strings.Contains(strings.NewReplacer("%%", "", "%s", "").Replace(args[1]), "%")
	case "test", "[": // it compares numbers likewise, and gives ! too much
		return slices.ContainsFunc(args, func(arg string) bool { return slices.Contains(strings.Fields("-eq -ne -lt -le -gt -ge -a -o ("), arg) })
	}
	return false
}

// runInBash runs the lines as lit does. Rewrites and checks come back to us through the shims.
func runInBash(ctx context.Context, t *session.Test, commands []directive) error {
	current := command.LineFile(t.Scratch)
	script := "set -o pipefail\n"
	for _, d := range commands {
		script += fmt.Sprintf("echo %d >%s && { %s; } &&\n", d.line, proc.Quote(current), display(d.text))
	}
	t.Assert()
	t.UsesUnknown("it runs in bash")
	var output proc.Capture
	cmd := exec.Command("bash", "-c", strings.TrimSuffix(script, "&&\n"))
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = t.Scratch, t.StartEnv, &output, &output
	err := proc.Run(ctx, cmd)

	lastLine := command.LastLine(t.Scratch)
	last := max(slices.IndexFunc(commands, func(d directive) bool { return d.line == lastLine }), 0)
	for _, d := range commands[:last+1] {
		t.Begin(d.step, display(d.text))
		if fatal := command.CollectShims(ctx, t); fatal != nil {
			return located(t, d, fatal)
		}
	}
	printed := session.Excerpt(output.String())
	fmt.Fprintln(&t.Log, printed)
	if err == nil {
		return nil
	} else if errors.As(err, new(proc.Exit)) {
		return located(t, commands[last], session.Failuref("%s", strings.TrimSpace(printed+"\n"+err.Error())))
	}
	return located(t, commands[last], withOutput(err, printed))
}
