package shell

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// bashOwn holds bash's keywords and builtins.
var bashOwn = strings.Fields(`[[ ]] { } ! case coproc do done elif else esac fi for function if in select then time until while
	. : [ alias bg bind break builtin caller cd command compgen complete compopt continue declare dirs disown echo enable eval exec
	exit export false fc fg getopts hash help history jobs kill let local logout mapfile popd printf pushd pwd read readarray
	readonly return set shift shopt source suspend test times trap true type typeset ulimit umask unalias unset wait`)

// checkCommand accepts a program, and the few uses of bash's builtins that leave no room for doubt.
func checkCommand(args []string) error {
	name := args[0]
	_, isBuiltin := builtinOutput(args)
	switch {
	case isBuiltin || isFileTest(args):
		return nil
	case slices.Contains(bashOwn, name):
		return fmt.Errorf("bash's %s", name)
	case strings.Contains(name, "="):
		return fmt.Errorf("the assignment %s", name)
	case name == "" || name[0] == '%': // to bash, a job
		return fmt.Errorf("the command %q", name)
	}
	return nil
}

// builtinOutput returns what a builtin prints, if args is one that runs in process.
func builtinOutput(args []string) (output string, ok bool) {
	name, args := args[0], args[1:]
	hasOption := len(args) > 0 && strings.HasPrefix(args[0], "-")
	switch {
	case hasOption:
		return "", false
	case name == ":" || name == "true" || name == "false":
		return "", true
	case name == "echo":
		return strings.Join(args, " ") + "\n", true
	case name == "printf" && len(args) == 1:
		return unescape(args[0])
	}
	return "", false
}

// unescape expands a format that has no conversion, and only the escapes that mean the same in bash and in Go.
func unescape(format string) (text string, ok bool) {
	if strings.Contains(format, "%") {
		return "", false
	}
	var b strings.Builder
	for {
		plain, _, found := strings.Cut(format, `\`)
		b.WriteString(plain)
		if !found {
			return b.String(), true
		}
		value, isUnicode, rest, err := strconv.UnquoteChar(format[len(plain):], 0)
		if err != nil || isUnicode {
			return "", false
		}
		b.WriteByte(byte(value))
		format = rest
	}
}

// isFileTest reports whether args asks about one file, which the program test answers as bash does.
func isFileTest(args []string) bool {
	if args[0] != "test" {
		return false
	}
	args = args[1:]
	if len(args) > 0 && args[0] == "!" {
		args = args[1:]
	}
	if len(args) != 2 {
		return false
	}
	// With ! before it, test could take such a name for an operator.
	isName := !strings.HasPrefix(args[1], "-")
	return isName && slices.Contains([]string{"-d", "-e", "-f", "-s"}, args[0])
}
