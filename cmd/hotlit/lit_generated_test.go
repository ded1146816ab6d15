package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

var (
	generatedLines = flag.Int("lit.lines", 150, "how many generated RUN lines to compare with lit")
	generatorSeed  = flag.Uint64("lit.seed", 1, "the seed of the generated RUN lines")
)

// lineRules generate RUN lines. <rule> stands for one of that rule's choices.
// A rule's odd twin, if it has one, holds what bash treats in some way of its
// own. Every stage after a | reads all its input, so that no verdict depends
// on whether a writer finished before its reader left.
//
// Any word may end up behind a ">", and these lines really run. So no rule may
// name a file outside the test's directory, other than a device: tools go by
// their bare names and never by substitutions, which are paths.
var lineRules = map[string][]string{
	"line": {"<pipeline>", "<pipeline>", "<pipeline>", "<pipeline> && <pipeline>", "<pipeline> || <pipeline>", "<pipeline>; <pipeline>",
		"<source> > o; <look>", "<source> 2> o; <look>", "<source> >> f; count <number> < f"},
	"odd line": {"<bashism>", "<bashism>; <pipeline>", "<bashism>; test $? = 0", "<pipeline> && <bashism>", "<pipeline> <ending>",
		"for i in 1; do <pipeline>; done", "if <pipeline>; then false; fi", "{ <pipeline>; }", "set -e; <pipeline>; true", "X=$(<pipeline>)"},
	"pipeline": {"<source>", "<source>", "! <source>", "<source> | <reader>", "<source> | <reader>", "! <source> | <reader>",
		"<source> 2>&1 | <reader>", "(<source>; <source>) | <reader>", "<source> | cat | <reader>", "<reader> < <file>"},
	"odd pipeline": {"(<source>) 2>&1 | <reader>", "<source> |& <reader>", "! ! <source>", "!<source>", "((<number>))", "( (<source>) )",
		"<source> | ! <reader>", "(<source>) > <file>", "time <source>"},
	"source":     {"<command>", "<command>", "<command>", "<command> <redirection>", "<wrapper> <command>", "<wrapper> <command>"},
	"odd source": {"<redirection> <command>", "<command> <redirection> <redirection>", "<wrapper> <wrapper> <command>", "<command><redirection>"},
	"command": {"true", "false", "echo <word>", "echo <word> <word>", "printf <format>", "cat <file>", "cmp <file> <file>", "test <unary> <file>",
		"test ! <unary> <file>", "grep -q a <file>", "cp <file> <file>", "FileCheck %s --input-file=<file>", "FileCheck <file> --input-file f",
		"llvm-mc <file> -o <file>", "<program>"},
	"odd command": {"echo <option> <word>", "printf <format> <word>", "printf", ": <word>", "true --help", "test <word>", "test <word> = <word>",
		"[ -f <file> ]", "test -f", "cd <file>", "<word>", "hotswap-rewrite <file> a b", "cmp <file>", "cmp -s <file> <file>", "count", "not"},
	"program":     {"sh -c 'exit 0'", "sh -c 'exit 1'", "sh -c 'echo a >&2'", "sh -c 'test $A = 1'", "./prog"},
	"odd program": {"sh -c 'exit 126'", "sh -c 'exit 127'", "sh -c 'exit 139'", "sh -c 'kill -SEGV $$'", "sh -c 'kill -PIPE $$'", "absent", "./f", "./d", "./prog/", "absent/../prog"},
	"wrapper":     {"not", "not", "not", "env A=1", "not not", "env A=1 not"},
	"odd wrapper": {"not --crash", "not --crash not", "env", "env -i", "env -u A", "env PATH=/absent", "env =1", "A=1", "PATH=/absent", "command", "exec", "timeout 60"},
	"reader": {"count <number>", "not count <number>", "FileCheck %s", "not FileCheck %s", "grep -c a", "not grep -c a", "cat", "cat <output>",
		"FileCheck %s --implicit-check-not=b"},
	"odd reader": {"FileCheck %s --input-file=/dev/stdin", "FileCheck %s --input-file=-", "FileCheck %s --allow-empty --check-prefix=NONE", "cat /dev/stdin"},
	"look":       {"test -s o", "test ! -s o", "cmp o f", "count <number> < o", "FileCheck %s < o", "od -An -tx1 o | grep -c ' <byte>'"},
	"byte":       {"00", "0a", "20", "5c", "61", "ff"},
	"number":     {"0", "1", "1", "2"},
	"odd number": {"''", "+1", "01", "1x", "-1", "' 1'", "1 1", "0x1", "4294967297"},
	"unary":      {"-e", "-f", "-d", "-s"},
	"odd unary":  {"-v", "-o", "-a", "-z", "-t", "!"},
	"option":     {"-n", "-e", "-E", "--", "-", "--version"},
	"word":       {"a", "a", "b", "'a b'", `"a"`, "''", "a'b'", `'\n'`, "2", "é", "a=b", "'$A'", "!"},
	"odd word": {"$A", `"$A"`, "${A:?}", "${A:-a}", "$(false)", "`echo a`", "$((1/0))", "*", "?", "[f]", "{a,b}", "~", "#a", "a#", `\a`, `a\ b`, `"\a"`, `"\""`,
		`$'a\n'`, "'", `"`, "a(", "<(echo a)", "%%", "%%s", "^", "}", "if", "\x01", "\r"},
	"format":     {`'a\n'`, `'a\nb\n'`, "a", `'\x61\x0a'`, `'\000\377'`, `'\\'`, `''`, `'a\tb'`},
	"odd format": {`'\x6'`, `'\x'`, `'\0'`, `'\0141'`, `'\400'`, `'\c'`, `'\e'`, `'\"'`, `'\u0061'`, `'a\'`, "'%%s'", "'%%d'", "'%%'", "'%%%%'", "-v", "--", "-a"},
	"file":       {"f", "f", "f", "g", "empty", "absent", "d", "./f", "d/../f"},
	"odd file": {"f/", "f/.", "f/../f", "absent/../f", "absent/f", "absent/", "d/", "d/.", "link/../f", "link/../inner", "dangling", "''", "'a b'",
		"[fg]", "e*", "{f,g}", "$A", "~absent"},
	"redirection":     {"<output>", "<output>", "2> <file>", "2> /dev/null", "2>&1", ">&2", "< <file>"},
	"odd redirection": {"3> o", ">&3", "1>&2", ">&o", "&> o", "&>> o", ">| o", "<> o", "<<< a", "<&0", "2>> o", "2>&1x", "2>&", ">", "> > o", "2 > o", "> /dev/stderr"},
	"output":          {"> o", ">o", ">> o", "> /dev/null"},
	"odd output":      {"> /dev/full", "> full", "> d", "> o/", "> absent/../o", "> absent/o", "> dangling", "> ''", "> [fg]", "> {o,p}", "> $A"},
	"ending":          {";", "&& ", "|", "# a", ")", ";;", "; }", "& wait $!", `\\ `, "<< E"},
	"bashism": {"A=$(< absent)", `X="a b"; echo a > $X`, "printf -v 1a b", "cd absent/..", "export 1a=b", "unset -x", "exit 256", "exit a", "readonly A; A=1",
		"set -u; echo $A", "set -C; echo > f", "trap false EXIT", "trap 'exit 1' EXIT", "exec 2>&-", "exec > /dev/null", "[[ a -eq 1 ]]", "shift", "return",
		"set +o pipefail", "f() { false; }; f", "while read l; do false; done < f", "eval false", ". absent", "umask 9", "export PATH=/absent"},
}

// prepare is the first line of every generated test. It is inside hotlit's own
// grammar, and starts from a directory that under lit too is the test's alone.
const prepare = "cp -RP %S/../Inputs/. ."

type lineGenerator struct {
	*rand.Rand
	rule *regexp.Regexp
}

func (g lineGenerator) expand(text string) string {
	const oneOddIn = 6
	return g.rule.ReplaceAllStringFunc(text, func(found string) string {
		name := strings.Trim(found, "<>")
		choices := lineRules[name]
		if odd := lineRules["odd "+name]; odd != nil && g.IntN(oneOddIn) == 0 {
			choices = odd
		}
		return g.expand(choices[g.IntN(len(choices))])
	})
}

// A longer run: go test ./cmd/hotlit -run GeneratedRUN -v -timeout 0 -lit.lines 5000 -lit.seed 2
func TestGeneratedRUNLinesNeverPassWhereLitFails(t *testing.T) {
	u := parallelUser(t).with("HOME=" + t.TempDir()) // where a bare cd leads
	for name, text := range map[string]string{"f": "a\n", "g": "b\n", "empty": "", "d/inner": "a\n", "d/sub/keep": "", "prog": "#!/bin/sh\necho a\n"} {
		u.write("t/Inputs/"+name, text)
	}
	u.exec("sh", "-c", "cd t/Inputs && chmod +x prog && ln -s d/sub link && ln -s absent/x dangling && ln -s /dev/full full").want(0)

	g := lineGenerator{rand.New(rand.NewPCG(*generatorSeed, 0)), regexp.MustCompile(`<[a-z]+>`)}
	lines := map[string]string{}
	for seen := map[string]bool{}; len(lines) < *generatedLines; {
		line, name := g.expand("<line>"), fmt.Sprintf("t/%d/t.s", len(lines))
		if !seen[line] {
			seen[line], lines[name] = true, line
			u.write(name, runLines(prepare, line)+"// CHECK: a\n// NONE-NOT: c\n")
		}
	}

	ours, lits := u.hotlit("run", "t").results(), u.realLit()
	var bothPass, stricter int
	for name, line := range lines {
		switch wePass, litPasses := ours[name] == "PASS", lits[name] == "PASS"; {
		case ours[name] == "" || lits[name] == "":
			t.Errorf("no result for %s: hotlit %q, lit %q", line, ours[name], lits[name])
		case wePass && !litPasses:
			t.Errorf("hotlit passes what lit fails: %s", line)
		case wePass:
			bothPass++
		case litPasses:
			stricter++
			t.Logf("only lit passes (%s): %s", ours[name], line)
		}
	}
	t.Logf("%d lines: both pass %d, only lit passes %d", len(lines), bothPass, stricter)
	// A runner that failed everything would have no false pass either.
	if bothPass < len(lines)/4 || stricter > len(lines)/10 {
		t.Error("hotlit passes too few of the lines for the comparison to mean anything")
	}
}
