package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/testkit"
)

// realLit runs llvm-lit on the directory t, configured as comgr's is.
func (u *user) realLit() map[string]string {
	const dir = "t"
	u.Helper()
	u.write(dir+"/lit.cfg.py", string(testkit.Read(u, testkit.Repo("bench", "lit.cfg.py"))))
	llvm, _ := testkit.LLVM().Dir()
	o := u.exec(testkit.Tool(u, "lit"), "-Dllvm="+llvm, "-Dscratch="+u.TempDir(), dir)
	results := map[string]string{}
	for name, result := range o.results() {
		results[dir+"/"+name] = strings.Replace(result, "FLAKYPASS", "PASS", 1)
	}
	if len(results) == 0 {
		u.Fatalf("lit ran nothing:\n%s", o.text)
	}
	return results
}

func runLines(lines ...string) string { return "// RUN: " + strings.Join(lines, "\n// RUN: ") + "\n" }

const unresolved, skipped = result.Unresolved, result.Unsupported

func TestLITVerdictsAreLits(t *testing.T) {
	u := parallelUser(t)
	u.write("t/Inputs/data.s", "no RUN line\n")
	u.write("t/comgr-sources/driver.c", "int main;\n")
	u.write("t/input.yaml", "a: b\n")
	o := u.runRows(".s", map[string]row{
		"no-run":        {"s_nop 0\n", unresolved, "no RUN: line"},
		"open-run":      {runLines(`true \`), unresolved, ":1: RUN: ends with"},
		"continued":     {runLines(`echo a \`, `b |\`, `%FileCheck %s`) + "// CHECK: a b", pass, "^$"},
		"crlf":          {strings.ReplaceAll("\ufeff"+runLines(`echo a \`, `| %FileCheck %s`)+"// CHECK: a\n", "\n", "\r\n"), pass, "^$"},
		"first-fails":   {runLines("true", "false", "true"), fail, `:2: false`},
		"pipefail":      {runLines("false | true"), fail, "exit status 1"},
		"list":          {runLines("false; true", "false || true", "! false"), pass, "^$"},
		"mismatch":      {runLines("echo a | %FileCheck %s") + "// CHECK: b\n", fail, `t/mismatch.s:2: CHECK: expected`},
		"carries-over":  {runLines("mkdir %t && cd %t", "X=1; export Y=2", "touch f", `test -f %t/f -a $X = 1`, `sh -c 'test $Y = 2'`), pass, "^$"},
		"subshell":      {runLines(`(echo a; echo b) | count 2`, `echo c 2>&1 >/dev/stderr | count 1`), pass, "^$"},
		"count":         {runLines("echo a | count 2"), fail, "Expected 2 lines, got 1"},
		"not":           {runLines("not false", "not not true", "echo a | not %FileCheck %s", "not --crash sh -c 'kill -ABRT $$'") + "// CHECK: b\n", pass, "^$"},
		"numbers":       {runLines(`not test "" -eq 0`, "test 1 -lt 2", `[ 0x1 -eq 0x2 ]`), fail, ":3: "},
		"test-not":      {runLines("test ! -e /absent -a 1 = 2"), fail, ""},
		"while":         {runLines("true", "echo a | while read l; do echo $l | grep b; done", "true"), fail, ":2: echo a"},
		"trap":          {runLines("trap 'exit 1' EXIT"), fail, ""},
		"bash-only":     {runLines("ulimit -c 0", "echo a 3>%t >&3", "for i in 1 2; do %FileCheck %s < %t; done", "[[ 1 -eq 1 ]]") + "// CHECK: a", pass, "^$"},
		"not-true":      {runLines("not true"), fail, "true succeeded"},
		"not-missing":   {runLines("not no-such-program"), fail, "no such program"},
		"not-no-crash":  {runLines("not --crash false"), fail, "without crashing"},
		"env":           {runLines("env A=1 B=2 env -u B sh -c 'test $A$B = 1'", "env A=1 not hotswap-rewrite x"), pass, "^$"},
		"printf":        {runLines(`printf '\x7fE\x00\377' > %t`, `od -An -tx1 %t | grep '7f 45 00 ff'`, `printf '%%X %%.2s' 255 abc | grep -x 'FF ab'`), pass, "^$"},
		"cmp":           {runLines("cp %s %t", "cmp %s %t", "echo >> %t", "cmp %s %t"), fail, ":4: .*EOF"},
		"paths":         {runLines("test %S/paths.s = %s -a %p = %S -a %basename_t = paths.s -a %{s:basename} = paths.s", "test /%:s = %/s -a a%{pathsep}%{fs-sep} = a:/", "test -f %S/Inputs/data.s"), pass, "^$"},
		"line":          {"\n" + runLines("test %(line).%(line+2).%(line - 1).%%s = 2.4.1.%%s", `echo %%s | grep -x '[%%]s'`), pass, "^$"},
		"readfile":      {runLines("echo word > %t", "test %{readfile:%t} = word"), pass, "^$"},
		"define":        {"DEFINE: %{a} = 1\nDEFINE: %{b} = test \\\nDEFINE: %{a} =\nRUN: %{b} 1\nREDEFINE: %{a} = 2\nRUN: %{b} 2\n", pass, "^$"},
		"define-twice":  {"DEFINE: %{a} = 1\nDEFINE: %{a} = 2\nRUN: true\n", unresolved, ":2: .*defined already"},
		"redefine-new":  {"REDEFINE: %{a} = 1\nRUN: true\n", unresolved, "not defined yet"},
		"bad-define":    {"DEFINE: a = 1\nRUN: true\n", unresolved, "wants"},
		"if":            {runLines("%if system-windows %{ false %}", "%if system-linux && !x %{ %if x %{ false %} %else %{ true %} %} %else %{ false %}"), pass, "^$"},
		"open-if":       {runLines("%if x %{ true"), unresolved, "missing"},
		"end":           {runLines("true") + "// END.\n" + runLines("false"), pass, "^$"},
		"exit":          {runLines("true", "exit 0", "false"), pass, "^$"},
		"syntax":        {runLines("true", "echo ("), fail, ":2: .*shell syntax"},
		"unknown-tool":  {runLines("%llvm-nm x"), fail, "unknown substitution %llvm-nm"},
		"requires":      {"REQUIRES: comgr-has-amdgpu-target, system-{{lin.*}} || gpu\nRUN: true\n", pass, "^$"},
		"requires-not":  {"REQUIRES: system-linux && \\\nREQUIRES: (gpu || !true)\nRUN: false\n", skipped, "REQUIRES: system-linux && .gpu"},
		"unsupported":   {"UNSUPPORTED: gpu, system-linux\nRUN: false\n", skipped, "UNSUPPORTED: system-linux"},
		"bad-boolean":   {"REQUIRES: a &&\nRUN: true\n", unresolved, "missing feature"},
		"xfail":         {"XFAIL: *\nRUN: false\n", result.XFail, "^$"},
		"xpass":         {"XFAIL: system-linux\nRUN: true\n", result.XPass, ":1: XFAIL"},
		"xfail-not":     {"XFAIL: system-windows\nRUN: false\n", fail, ""},
		"retries":       {"ALLOW_RETRIES: 2\nRUN: echo >> %t\nRUN: count 3 < %t\n", pass, "attempt 2 of 3 failed"},
		"retries-spent": {"ALLOW_RETRIES: 1\nRUN: echo >> %t\nRUN: count 3 < %t\n", fail, ""},
		"old-clang":     {runLines("%clang --target=amdgpu12.99-amd-amdhsa -nostdlib %s -o %t"), fail, "too old for --target"},
		"driver": {runLines("not hotswap-rewrite a b | grep '^FAILED: usage'", "not hotswap-rewrite a b c | grep -x 'FAILED: fopen : a'",
			"not hotswap-rewrite a b c --output 2>&1 | grep -x 'error: unknown argument: --output'", ": > %t", "not hotswap-rewrite %t b c | grep -x 'FAILED: fread'",
			"hotswap-rewrite %s b c --output %t.out | grep -x 'RESULT: INVALID_ARGUMENT'", "test ! -e %t.out",
			"not hotswap-rewrite %s b c --expect-status ERROR | grep -x 'FAILED: expected status ERROR, saw INVALID_ARGUMENT'"), pass, "^$"},
	})
	if diff := cmp.Diff(u.realLit(), o.results()); diff != "" {
		t.Errorf("lit (-) and hotlit (+) disagree:\n%s", diff)
	}
}

func TestLITFixturesAgreeWithLitForGoodAndBrokenRewriters(t *testing.T) {
	u := parallelUser(t)
	for _, name := range []string{"clause.s", "ds.s", "hip.hip"} {
		u.write("t/"+name, string(testkit.Read(t, testkit.Repo("bench", "lit", name))))
	}
	for spec, passes := range map[string]int{
		"builtin": 3,
		testkit.Library(t, testkit.PatchesInPlace):    2,
		"cmd:cp {in} {out}":                           1,
		testkit.Library(t, testkit.Refuses):           0,
		testkit.Library(t, testkit.Crashes):           0,
		testkit.Library(t, `o->size = 70; return 0;`): 0,
	} {
		u := u.with("HOTLIT_REWRITER=" + spec)
		o := u.hotlit("run", "t").lacks("warning")
		ours := o.results()
		for name, result := range ours {
			ours[name] = strings.Replace(result, "CRASH", "FAIL", 1) // lit has no such result
		}
		if diff := cmp.Diff(u.realLit(), ours); diff != "" || strings.Count(o.text, "PASS: ") != passes {
			t.Errorf("%s: want %d passes; lit (-) and hotlit (+):\n%s\n%s", spec, passes, diff, o.text)
		}
	}
}

func TestLITIsStricterThanLit(t *testing.T) {
	u := parallelUser(t)
	const segv = "sh -c 'kill -SEGV $$'"
	u.write("t/hotlit.toml", "features = ['gpu']\nexclude = ['skip-*']\n[substitutions]\n'%tool' = 'test a'\n'%tool-b' = 'test b'\n")
	u.write("t/skip-me.s", "")
	u.runRows(".s", map[string]row{
		"not-crash":     {runLines("not " + segv), result.Crash, "SIGSEGV"},
		"bang-crash":    {runLines("! " + segv), result.Crash, "SIGSEGV"},
		"hidden-crash":  {runLines(segv + " | true || true"), result.Crash, "SIGSEGV"},
		"xfail-crash":   {"XFAIL: *\n" + runLines(segv), result.Crash, "SIGSEGV"},
		"bang-missing":  {runLines("! no-such-program"), fail, "no such program"},
		"not-unknown":   {runLines("not %llvm-nm"), fail, "unknown substitution"},
		"unknown-file":  {runLines("not grep a %outfile"), fail, "unknown substitution %outfile"},
		"undefined":     {runLines("echo %{flags}"), unresolved, "unknown substitution %.flags"},
		"doubling":      {"DEFINE: %{a0} = x\n" + doublings(40) + runLines("echo %{a40}"), unresolved, "over the limit"},
		"it's a (name)": {runLines("cp %s %t", "cmp %s '%t'", `test -d "%T"`), pass, "^$"},
		"settings":      {"REQUIRES: gpu && flag\n" + runLines("%tool = a", "%tool-b = b", "test %x = 1=2"), pass, "^$"},
		"not-started":   {runLines("not sh -c 'exit 127' || true"), fail, "sh could not start"},
		"not-in-bash":   {runLines("true", "cd .; not sh -c 'exit 126' || true", "true"), fail, ":2: .*sh could not start"},
		"not-no-reader": {runLines("not yes | head -1"), fail, "its reader left"},
		"bash-crash":    {"XFAIL: *\n" + runLines("cd .; not "+segv), result.Crash, "SIGSEGV"},
		"longer-name":   {runLines("not sh -c '%perl x'"), fail, "unknown substitution %perl"},
		"not-a-temp":    {runLines("not grep a %target_file"), fail, "unknown substitution %target_file"},
		"in-a-flag":     {runLines("not grep --file=%options"), fail, "unknown substitution %options"},
		"temps":         {runLines("echo a > %tout", "touch %tdir %t1; test -f %tdir", "%not grep '%notes' %t1"), pass, "^$"},
		"harmless":      {runLines("echo %word %sfoo | not grep -q absent", "touch %tonce"), pass, ":1: unknown substitution %sfoo.*:2: unknown substitution %tonce"},
		"xfail-unknown": {"XFAIL: *\n" + runLines("grep a %outfile"), fail, "unknown substitution %outfile"},
		"bash-or-crash": {runLines("true", "cd .; "+segv+" || true", "true"), result.Crash, ":2: .*SIGSEGV"},
		"bash-if-crash": {runLines("if true | " + segv + "; then false; fi"), result.Crash, "SIGSEGV"},
		"bash-wanted":   {runLines("cd .; not --crash "+segv, "echo 1 Aborted"), pass, "^$"},
		"bash (it's)":   {runLines("cd %T; cp %s '%t'", `cmp "%s" %t`), pass, "^$"},
		"reader-leaves": {runLines("yes | head -1"), fail, "exit status 141"},
	}, "--feature", "flag", "--subst", "%x=1=2")
}

func TestLongLITFilesRunAndTheTimeoutCoversTheirParsing(t *testing.T) {
	u := parallelUser(t)
	u.runRows(".s", map[string]row{
		"bash":      {runLines("cd .") + strings.Repeat(runLines("test a = a"), 3000) + runLines("false"), fail, ":3002: false"},
		"continued": {runLines(`true \`) + strings.Repeat(runLines(strings.Repeat("a", 40)+` \`), 40000) + runLines("&& false"), fail, "exit status 1"},
	})
	// Each RUN line is searched for each definition.
	var slow strings.Builder
	for i := range 20000 {
		fmt.Fprintf(&slow, "DEFINE: %%{a%d} = 1\nRUN: true %s\n", i, strings.Repeat("%%", 200))
	}
	u.write("slow.s", slow.String())
	u.hotlit("run", "slow.s", "--timeout", "100ms").want(1, "^TIMEOUT").lacks("did not stop")
}

func TestLITFilesInBashKeepVerifyAndNeverResume(t *testing.T) {
	u := parallelUser(t)
	rewrite := "hotswap-rewrite " + u.object("in.co", dsLoad) + strings.Repeat(" amdgcn-amd-amdhsa--gfx1250", 2) + " --output %t"
	u.runRows(".c", map[string]row{
		"env":    {runLines("true", "for i in 1; do not not env -i PATH=$PATH "+rewrite+"; done"), fail, ":2: .*wrong: residue"},
		"unset":  {runLines("P=$(command -v hotswap-rewrite); unset $(compgen -e); cd /; $P" + strings.TrimPrefix(rewrite, "hotswap-rewrite")), fail, "wrong: residue"},
		"around": {runLines("PATH=" + bin + ":$PATH; " + rewrite), pass, "--verify judged nothing"},
		"path":   {runLines(bin + "/" + rewrite), pass, "--verify judged nothing"},
		"once":   {runLines("hotswap-rewrite", bin+"/"+rewrite), pass, ":2: --verify judged nothing"},
		"later":  {runLines("hotswap-rewrite", "PATH="+bin+":$PATH "+rewrite), pass, ":2: --verify judged nothing"},
		"kept":   {runLines("PATH=$PATH:/absent " + rewrite + " --zero-size"), pass, "^$"},
	}, "--verify", "--rewriter", testkit.Library(t, testkit.Copies))

	u.write("glob.c", runLines("grep ok %S/*.txt"))
	u.write("a.txt", "ok")
	u.hotlit("run", "glob.c", "--state", "state").want(0)
	u.write("a.txt", "no")
	u.hotlit("run", "glob.c", "--state", "state", "-v").want(1, "it runs in bash, since line 1 has a glob")
}

func TestAKnownFailureInBashExcusesNoOtherCheck(t *testing.T) {
	u := parallelUser(t)
	u.write("t.c", runLines("cd %S; %FileCheck %s < input")+"// CHECK: first\n// CHECK: second\n")
	u.write("input", "first\n")
	u.hotlit("run", "t.c", "--known", "known", "--accept").want(0)
	u.hotlit("run", "t.c", "--known", "known").want(0)
	u.write("input", "second\n")
	u.hotlit("run", "t.c", "--known", "known").want(1, "check: CHECK: first")
}

func doublings(n int) (text string) {
	for i := range n {
		text += fmt.Sprintf("DEFINE: %%{a%d} = %%{a%d}%%{a%[2]d}\n", i+1, i)
	}
	return text
}

func TestHollowLITFilesWarnAndFailUnderCI(t *testing.T) {
	const check = "// RUN: echo a | %FileCheck %s\n// CHECK: a\n"
	rows := map[string]row{
		"near-miss":  {check + "// CHECK-NXET: b\n", pass, "near-miss.s:3: .*CHECK-NEXT"},
		"unselected": {check + "// DISASM: s_nop 0\n// DISASM-NEXT: s_endpgm\n", pass, "unselected.s:3: .*DISASM"},
		"shared":     {runLines("echo a | %FileCheck %S/Inputs/c"), pass, `\A\s*\S+/c:2: [^\n]*CHECK-NEXT[^\n]*\z`},
		"if":         {check + runLines("%if system-lnux %{ false %}"), pass, "did you mean system-linux"},
		"nothing":    {runLines("cp %s %t"), pass, "asserts nothing"},
		"feature":    {"// REQUIRES: comgr-has-amdgpu-taget\n" + check, skipped, "did you mean comgr-has-amdgpu-target"},
		"blind": {runLines("%llvm-mc -triple=amdgcn-amd-amdhsa -mcpu=gfx1250 -filetype=obj %s -o %t", "%llvm-objdump -d %t | %FileCheck %s") +
			"// CHECK-NOT: tensor_load\n.long 0xd0310000, 0x00100000, 0x7c7c0400\n", pass, "blind.s:3: .*could not decode"},
	}
	u := parallelUser(t)
	u.write("t/Inputs/c", "CHECK: a\nCHECK-NXET: b\nCHECK2: for another test\nCHECK2-NEXT: c\n")
	u.runRows(".s", rows).want(0, "7 warnings")
	for name, r := range rows {
		rows[name] = row{r.text, fail, r.message}
	}
	rows["conditional"] = row{check + "// RUN: %if system-windows %{ %FileCheck --check-prefix=WIN %s %}\n// WIN-NOT: b\n", pass, "^$"}
	u.runRows(".s", rows, "--ci", "--rewriter", "builtin").want(1)
}

func TestVerifyFlagJudgesRewritesInLITFiles(t *testing.T) {
	u := parallelUser(t)
	const isa = " amdgcn-amd-amdhsa--gfx1250"
	u.write("t.c", runLines("hotswap-rewrite "+u.object("in.co", dsLoad)+isa+isa+" --expect-status SUCCESS || true"))
	copies := testkit.Library(t, testkit.Copies)
	driver := testkit.Program(t, u.dir, "driver", fmt.Sprintf(`HOTLIT_REWRITER=%s exec %s "$@"`, copies, filepath.Join(bin, "hotswap-rewrite")))
	u.hotlit("run", "--verify", "t.c").want(0)
	for _, spec := range []string{copies, driver} {
		u.hotlit("run", "--rewriter", spec, "t.c").want(0)
		u.hotlit("run", "--rewriter", spec, "--verify", "t.c").want(1, "wrong: residue", "rerun: .* --verify")
	}
}

func TestNoWrapperHidesACrashOrAWrongRewrite(t *testing.T) {
	u := parallelUser(t)
	rewrite := "hotswap-rewrite " + u.object("in.co", dsLoad) + strings.Repeat(" amdgcn-amd-amdhsa--gfx1250", 2) + " --output out.co"
	u.write("t/timeout.c", runLines("timeout 100 "+rewrite+" || true"))
	u.write("t/loop.c", runLines("for i in 1; do "+rewrite+"; done; true"))
	u.write("t/shell.txtar", "exec sh -c '"+rewrite+"; true'\n")
	u.write("t/background.txtar", "exec "+rewrite+" &\n! exists x\nexec sh -c 'until test -e out.co -o -e ../.shim-reports/0/*.json; do sleep 0.02; done'\n")
	u.hotlit("run", "t", "--verify").want(0, "^4 passed")
	u.hotlit("run", "t", "--rewriter", testkit.Library(t, testkit.Crashes)).want(1, "^4 crashed", "SIGSEGV")
	u.hotlit("run", "t", "--filter-out", "background", "--verify", "--rewriter", testkit.Library(t, testkit.Copies)).want(1, "^3 failed", "wrong: residue")
}

func TestFileCheckCommandHasFileChecksExitCodes(t *testing.T) {
	u := parallelUser(t)
	u.write("c", "A: x\n")
	u.typing("x\n").hotlit("filecheck", "-check-prefix=A", "c").want(0)
	u.typing("y\n").hotlit("filecheck", "c", "--check-prefix", "A").want(1, "c:1: A: expected string not found")
	u.typing("x\n").hotlit("filecheck", "c").want(2, "no check strings")
	u.hotlit("filecheck", "c", "--check-prefix=A", "--input-file=none").want(2, "none: no such file")
}
