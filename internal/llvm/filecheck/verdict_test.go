package filecheck

import (
	"strings"
	"testing"
)

// In these tables a ';' ends a line, and a '·' is a space inside a flag.
type verdict struct {
	flags, checks, input string
	exit                 int
	message              string
}

func (v verdict) trial() trial {
	args := strings.Fields(v.flags)
	for i := range args {
		args[i] = strings.ReplaceAll(args[i], "·", " ")
	}
	return trial{args, strings.ReplaceAll(v.checks+";", ";", "\n"), strings.ReplaceAll(v.input, ";", "\n")}
}

func (v verdict) check(t *testing.T) {
	t.Helper()
	err := v.trial().ours(t)
	if ExitCode(err) != v.exit || err != nil && !strings.Contains(err.Error(), v.message) {
		t.Errorf("%s %.200q on %.200q: exit %d, want %d and %q: %v", v.flags, v.checks, v.input, ExitCode(err), v.exit, v.message, err)
	}
}

var verdicts = []verdict{
	// Directives.
	{"", "CHECK: a  b;CHECK-SAME: c;CHECK-NEXT: d;CHECK-EMPTY:", "a\tb c;d;;e", 0, ""},
	{"", "CHECK: b;CHECK: a", "a;b", 1, "checks:2: CHECK: expected string not found in input"},
	{"", "CHECK: a;CHECK-NEXT: c", "a;b;c", 1, "is not on the line after"},
	{"", "CHECK: a;CHECK-NEXT: b", "a b;b", 1, "is on the same line"},
	{"", "CHECK: a;CHECK-NEXT: b", "a\rb", 0, ""},
	{"", "CHECK: a;CHECK-SAME: b", "a;b", 1, "is not on the same line"},
	{"", "CHECK: a;CHECK-EMPTY:", "a;", 0, ""},
	{"", "CHECK: a;CHECK-EMPTY:", "a", 1, "not found"},
	{"", "CHECK: a;CHECK-NOT: b;CHECK: c", "a b c", 1, "excluded string found"},
	{"", "CHECK: a;CHECK-NOT: {{^}}b", "ab", 1, "excluded string found"},
	{"", "CHECK-DAG: b;CHECK-DAG: a;CHECK-NOT: x;CHECK-DAG: c", "a x b c", 0, ""},
	{"", "CHECK-DAG: a;CHECK-DAG: a", "a", 1, "earlier directive of its group"},
	{"-allow-deprecated-dag-overlap", "CHECK-DAG: a;CHECK-DAG: a", "a", 0, ""},
	{"", "CHECK-LABEL: f;CHECK: x;CHECK-LABEL: g", "f;g;x;g", 1, "checks:2"},
	{"", "CHECK-COUNT-3: a", "a a", 1, "found 2 of 3"},
	{"", "CHECK{LITERAL}: [[a]]{{", "[[a]]{{", 0, ""},
	{"", "COM: CHECK: x;RUN: CHECK: x;XCHECK: x;CHECK: a", "a", 0, ""},
	{"", "CHECK-NEXT: a", "a", 2, "no earlier 'CHECK:'"},
	{"", "CHECK:", "a", 2, "empty check string"},
	{"", "CHECK: a;CHECK-EMPTY: a", "a", 2, "non-empty"},
	{"", "CHECK: a;CHECK_NEXT: a", "a", 2, "misspelled"},
	{"", "CHECK-DAG-NOT: a", "a", 2, "cannot be combined"},
	{"", "CHECK-COUNT-0: a", "a", 2, "invalid count"},
	{"", "CHECK-COUNT-2147483648: a", "a", 2, "invalid count"},
	{"", "CHECK-LABEL: [[A:a]]", "a", 2, "a label cannot"},
	{"", "CHECK-LABEL: [[#A:]];CHECK: [[#A]]", "1 1", 0, ""},
	{"", "nothing", "a", 2, "no check strings found with prefix 'CHECK:'"},

	// Regular expressions.
	{"", `CHECK: {{\d\n[\w]}}`, `dn\`, 0, ""},
	{"", "CHECK: a{{.}}b", "aéb", 1, "not found"},
	{"", "CHECK: a{{[^x]}}b", "a;b", 1, "not found"},
	{"", "CHECK: a{{[[:space:]]}}b", "a;b", 0, ""},
	{"", "CHECK: {{[[:<:]]}}b", "ab", 1, "not found"},
	{"", "CHECK: {{^[[:<:]]a[[:>:]]}}", "a", 0, ""},
	{"", "CHECK: {{a[[:>:]]$}}", "a", 1, "not found"},
	{"", "CHECK: {{a$$}}", "a", 0, ""},
	{"", "CHECK: {{a${2}b?}}", "a", 1, "not found"},
	{"", "CHECK: {{(a*|b)*a{37}${2}b?}}", strings.Repeat("a", 50), 1, "not found"},
	{"", "CHECK: {{(a*|b)*a{38}${2}b?}}", strings.Repeat("a", 50), 0, ""},
	{"", "CHECK: {{a[[:>:]][[:>:]]}}", "a", 1, "not found"},
	{"", "CHECK: {{a{70}[[:>:]][[:>:]]}}", strings.Repeat("a", 70), 0, ""},
	{"", "CHECK-NOT: b;CHECK: {{b|a*}}c", "bc", 0, ""},
	{"", "CHECK-NOT: b;CHECK: {{a*|b}}c", "bc", 1, "excluded"},
	{"", "CHECK-NOT: b;CHECK: {{a|b?}}c", "bc", 0, ""},
	{"", "CHECK: [[A:.|^]][[A]]", "ab", 1, "not found"},
	{"", "CHECK: {{[[:punct:]][[:cntrl:]][[:xdigit:]][[:graph:]][[:print:]][[:upper:]][[:lower:]]}}", "`\x7ff~ Zz", 0, ""},
	{"", `CHECK: {{([ab])\1}}`, "ab bb", 0, ""},
	{"", `CHECK: {{\g{1} }}`, "g ", 0, ""},
	{"", "CHECK: {{a.*?b}}", "ab", 2, "nothing to repeat"},
	{"", "CHECK: {{a{256} }}", "a", 2, "at most 255"},
	{"", "CHECK: {{a{1 }}", "a", 2, "lacks its '}'"},
	{"", "CHECK: {{a|}}", "a", 2, "empty expression"},
	{"", "CHECK: {{(a}}", "a", 2, "not closed"},
	{"", "CHECK: {{a)}}", "a)", 2, "closes no group"},
	{"", "CHECK: {{[a}}", "a", 2, "not closed"},
	{"", `CHECK: {{a\}}`, "a", 2, "backslash"},
	{"", "CHECK: {{}}", "a", 2, "empty"},
	{"", "CHECK: {{a", "a", 2, "no closing"},

	// String variables.
	{"", "CHECK: [[A:v1|v12]][[B:[0-9]*]];CHECK: <[[A]]>", "v123 <v12>", 0, ""},
	{"", "CHECK-NOT: [[R:v[0-9]+]], [[R]]", "v1, v12", 1, "excluded"},
	{"", "CHECK: [[R:v[0-9]+]], [[R]]", "v1, v2;v3, v4", 1, "not found"},
	{"", "CHECK: v[[[R:[0-9]+]]:3];CHECK: v[[R]]", "v[2:3] v2", 0, ""},
	{"", "CHECK-NOT: [[A]]", "a", 1, "undefined variable: A"},
	{"-DA=", "CHECK: [[A]]", "a", 1, "not found"},
	{"-DA=a -DA=b", "CHECK: [[A]]", "a", 0, ""},
	{"--DA=a.", "CHECK: [[A]]", "ab", 1, "not found"},
	{"-ignore-case", "CHECK: [[A:a]][[A]]", "aA", 1, "not found"},
	{"", "CHECK: {{(a)(a)(a)(a)(a)(a)(a)(a)(a)}}[[A:a]][[A]]", "a", 2, "first 9 groups"},
	{"", "CHECK: " + strings.Repeat("{{a}}", 9) + "[[A:a]][[A]]", strings.Repeat("a", 11), 0, ""},
	{"", "CHECK: " + strings.Repeat("{{a}}", 9) + "[[A:a]][[A]]{{b|c}}", strings.Repeat("a", 11) + "b", 2, "first 9 groups"},
	{"", "CHECK: [[A", "a", 2, "no closing"},
	{"", "CHECK: [[A:a]b]]", "a", 1, "closes no '['"},
	{"", "CHECK: [[1A]]", "a", 2, "invalid variable name"},
	{"", "CHECK: [[#A:]] [[A:a]]", "a", 2, "already a numeric"},
	{"", "CHECK: [[A:a]] [[#A:]]", "a", 2, "already a string"},

	// Numbers.
	{"", "CHECK: [[#%#.4x,A:]];CHECK: [[#A+1]] [[#%d,0-A]] [[#%X,A]]", "0x00ff 0x0100 -255 FF", 0, ""},
	{"", "CHECK: [[#mul(0xffffffffffffffff, 16)]] [[#010]] [[#%d,div(-7,2)]]", "295147905179352825840 8 -3", 0, ""},
	{"", ";CHECK: [[@LINE]] [[@LINE+010]] [[#@LINE - 1]] [[@LINE--1]]", "2 12 1 3", 0, ""},
	{"", "CHECK: [[#%.2,7]] [[#%,7]]", "07 7", 0, ""},
	{"", "CHECK: [[#%.2,A:]] [[#B:]];CHECK: [[#A]]", "07 7 7", 1, "not found"},
	{"-D#A=7", "CHECK: [[#%.2,A]]", "x7", 0, ""},
	{"-D#A=1", "CHECK: [[#A:A+1]] [[#A]];CHECK: [[#A]]", "2 1 2", 0, ""},
	{"", "CHECK: [[#0-1]]", "-1", 1, "cannot show -1"},
	{"", "CHECK: [[#div(1,0)]]", "1", 1, "division by zero"},
	{"", "CHECK: [[#A]]", "1", 1, "undefined variable: A"},
	{"", "CHECK: [[#A:]] [[#A]]", "1 1", 2, "in the pattern that defines it"},
	{"", "CHECK: [[#%x,A:]] [[#B:]];CHECK: [[#A+B]]", "1", 2, "needs its own"},
	{"", "CHECK: [[#%x,A:]];CHECK: [[#A:]]", "1", 2, "had the format %x"},
	{"", "CHECK: [[#pow(1,2)]]", "1", 2, "unknown function"},
	{"", "CHECK: [[#add(1)]]", "1", 2, "expected ','"},
	{"", "CHECK: [[#1*2]]", "2", 2, "expected '+' or '-'"},
	{"", "CHECK: [[#08]]", "8", 2, "expected"},
	{"", "CHECK: [[#==]]", "1", 2, "expected a number"},
	{"", "CHECK: [[#%#u,]]", "1", 2, "only with x and X"},
	{"", "CHECK: [[#%s,]]", "1", 2, "not one of"},
	{"", "CHECK: [[@LINE+1+1]]", "3", 2, "invalid variable name"},

	// Scopes.
	{"-enable-var-scope", "CHECK: [[A:a]];CHECK-LABEL: f;CHECK: [[A]]", "a f a", 1, "undefined"},
	{"-enable-var-scope", "CHECK: [[$A:a]];CHECK-LABEL: f;CHECK: [[$A]]", "a f a", 0, ""},
	{"-enable-var-scope -DA=a", "CHECK: [[A]];CHECK-LABEL: f", "a f", 0, ""},
	{"-enable-var-scope", "CHECK-LABEL: f;CHECK: [[#A:]];CHECK-LABEL: g;CHECK: [[#A]]", "f 1 g 1", 1, "undefined"},

	// Flags.
	{"-match-full-lines", "CHECK: a", " a ;", 0, ""},
	{"-match-full-lines", "CHECK: a", "ab;", 1, "not found"},
	{"-match-full-lines=0", "CHECK: a", "ab;", 0, ""},
	{"-match-full-lines", "CHECK{LITERAL}: a", "ab;", 0, ""},
	{"-match-full-lines -strict-whitespace", "CHECK: a", "a;", 1, "not found"},
	{"-strict-whitespace", "CHECK: a b", "a  b", 1, "not found"},
	{"-ignore-case", "CHECK: aB;CHECK: {{[c]}}D", "Ab Cd", 0, ""},
	{"-implicit-check-not x", "CHECK: a", "a x", 1, "checks: --implicit-check-not: excluded"},
	{"-implicit-check-not x", "nothing", "a", 0, ""},
	{"-implicit-check-not x -check-prefix CHECK", "nothing", "a", 2, "no check strings"},
	{"", "CHECK-NOT: a", "", 2, "is empty"},
	{"-allow-empty", "CHECK-NOT: a", "", 0, ""},
	{"-check-prefixes A,B", "A: a", "a", 2, "prefix 'B:'"},
	{"-check-prefixes A,B -allow-unused-prefixes", "A: a", "a", 0, ""},
	{"-check-prefixes A,B -allow-unused-prefixes", "C: a", "a", 2, "'A:', 'B:'"},
	{"-check-prefix A,B", "A: a;B: b", "a b", 2, "must consist of"},
	{"-check-prefix=", "CHECK: a", "a", 2, "must consist of"},
	{"-check-prefix RUN", "RUN: a", "a", 2, "occurs twice"},
	{"-comment-prefixes NOTE", "NOTE: CHECK: x;COM: CHECK: b", "a", 1, "checks:2"},
	{"-v -vv --color --color=0 -dump-input never -dump-input-context 2 -dump-input-filter=all -input-file - --", "CHECK: a", "a", 0, ""},
	{"-match-full-line", "CHECK: a", "a", 1, "unknown FileCheck flag"},
	{"-ignore-case=maybe", "CHECK: a", "a", 1, "neither true nor false"},
	{"-check-prefix", "CHECK: a", "a", 1, "needs a value"},
	{"-dump-input-context=x", "CHECK: a", "a", 1, "not a number"},
	{"other", "CHECK: a", "a", 1, "more than one check file"},
	{"-D A=a", "CHECK: a", "a", 1, "same word"},
	{"-DA", "CHECK: a", "a", 2, "needs an '='"},
	{"-D=a", "CHECK: a", "a", 2, "invalid variable name"},
	{"-D#A=B", "CHECK: a", "a", 2, "undefined variable: B"},
	{"-D#·A·=·1", "CHECK: [[#A]]", "1", 0, ""},
}

func TestVerdicts(t *testing.T) {
	dir := t.TempDir()
	for _, v := range verdicts {
		v.check(t)
		if exit, messages := v.trial().theirs(t, dir); exit != v.exit {
			t.Errorf("%s %q on %q: FileCheck exits with %d, not %d\n%s", v.flags, v.checks, v.input, exit, v.exit, messages)
		}
	}
}

func TestRefusesWhatFileCheckLetsPass(t *testing.T) {
	dir := t.TempDir()
	for _, v := range []verdict{
		{"-implicit-check-not {{b", "CHECK: a", "a b", 2, "no closing"},
		{"-implicit-check-not=", "CHECK: a", "a b", 2, "empty check string"},
		{"", `CHECK-NOT: [[A:(a)\1]]`, "aa", 1, "as a whole is an invalid regex"},
		{"", "CHECK: {{[[.space.]]}}", "a b", 2, "not supported"},
	} {
		v.check(t)
		if exit, messages := v.trial().theirs(t, dir); exit != 0 {
			t.Errorf("%s %q: FileCheck exits with %d, so this is no difference\n%s", v.flags, v.checks, exit, messages)
		}
	}
}
