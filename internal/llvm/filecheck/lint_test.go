package filecheck

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var lintPrefixes = []string{"CHECK", "API", "LAYOUT", "ENTRY-META", "NOTED"}

func TestLintFinds(t *testing.T) {
	for line, want := range map[string]string{
		"// CHECK-NXET: the end":           `"CHECK-NEXT:"?`,
		"// CHECK NEXT: s_nop":             `"CHECK-NEXT:"?`,
		"// CHECK - NEXT: s_nop":           `"CHECK-NEXT:"?`,
		"// CHECK_NEXT: s_nop":             `"CHECK-NEXT:"?`,
		"// CHECKNEXT: s_nop":              `"CHECK-NEXT:"?`,
		"// CHECK-next: s_nop":             `"CHECK-NEXT:"?`,
		"// check-next: done":              `"CHECK-NEXT:"?`,
		"// CHEKC-NEXT: done":              `"CHECK-NEXT:"?`,
		"// CHECK-NEXT done":               `has no colon`,
		"// CHECK-NEXT; done":              `has no colon`,
		"// CHECK-NXET s_nop 0":            `"CHECK-NEXT:"?`,
		"// CHECK-EMPTY":                   `"CHECK-EMPTY:"?`,
		"// CHECK done":                    `has no colon`,
		"// CHECK : the end":               `"CHECK :" is not`,
		"// API : the end":                 `"API:"?`,
		"// check: s_endpgm":               `"CHECK:"?`,
		"// CHEKC: the end":                `"CHECK:"?`,
		"//-CHECK: done":                   `"CHECK:"?`,
		"/* CHECK-LABLE: f */":             `"CHECK-LABEL:"?`,
		"# CHECK-COUNT: x":                 `"CHECK-COUNT-n:"?`,
		"; CHECK-COUNT3: x":                `"CHECK-COUNT-3:"?`,
		"// CHECK{LITERLA}: x":             `"CHECK{LITERAL}:"?`,
		"s_nop 0 ; CHECK-DGA: x":           `"CHECK-DAG:"?`,
		"f(); g(); // CHECK-ONT: x":        `"CHECK-NOT:"?`,
		"CHECK-NXET: x":                    `"CHECK-NEXT:"?`,
		"CHEKC: x":                         `"CHECK:"?`,
		"CHECK s_endpgm":                   `has no colon`,
		"// API RESULT: SUCCESS":           `has no colon`,
		"// LAYUOT: .text":                 `"LAYOUT:"?`,
		"// layout: v_mov_b32 v0, vcc":     `"LAYOUT:"?`,
		"// ENTRY-META-NXET: x":            `"ENTRY-META-NEXT:"?`,
		"// OTHER-NEXT: the end":           "prefix OTHER,",
		"// other-NOT: x":                  "prefix other,",
		"// SCC-NEXT: x":                   "prefix SCC,",
		"OTHER-DAG: x":                     "prefix OTHER,",
		"// OTHER: global_load v0, v1 off": "prefix OTHER,",
		"// OTHER: size is {{[0-9]+}}":     "prefix OTHER,",
		"// OTHER: RESULT: SUCCESS":        "prefix OTHER,",
		"// OTHER: never_there":            "prefix OTHER,",
		"// OTHER: NULL_ARGS: INVALID":     "prefix OTHER,",
		"// OTHER: .sgpr_count: 4":         "prefix OTHER,",
		"// CHECK-A0: the end":             "prefix CHECK-A0,",
		"// API2: done":                    "prefix API2,",
		"// DISASM: done":                  "prefix DISASM,",
	} {
		got := Lint(Source{Text: []byte(line)}, lintPrefixes)
		if len(got) != 1 || !strings.Contains(got[0].Message, want) {
			t.Errorf("%q: got %v, want one problem with %q", line, got, want)
		}
	}
}

func TestLintLeavesAlone(t *testing.T) {
	const text = `// RUN: tool | FileCheck --check-prefix=CHECK-NXET %s
// REQUIRES: has_feature
// XFAIL: *
// UNSUPPORTED: target={{.*}}
// DEFINE: %{a} = s_nop
// REDEFINE: %{a} = {{x}}
// ALLOW_RETRIES: 2
// COM: CHECK-NXET: s_nop
// COM: // OTHER-NEXT: s_nop
COM: // OTHER-NEXT: s_nop
// END.
// CHECK: s_nop // OTHER: v_nop
// CHECK-COUNT-2{LITERAL}: x
// ENTRY-META-NEXT: x
// API: RESULT: SUCCESS
// NOTE: s_nop 0
// TODO: {{.*}} is too loose
// FIXME: v_nop
// SCC: live here
// WMMA: hazard case
// VGPRS: 32
// GFX1250: s_clause is dropped
// Check that the branch lands on the sled
// Check s_clause replacement
// Check: the sled is used
// Check next: nothing else
// CHECK lines follow the code
// CHECK-NEXT is too strict here
// checks: two kernels
// API returns error codes
// API
// Layout: two kernels
// SPDX-License-Identifier: MIT
// https://example.org/CHECK
// uses v0; OTHER: v_nop
; COMPUTE_PGM_RSRC2:SCRATCH_EN: 0
; NumVgprs: 3
; %bb.0:
#define CHECK(x) x
  CHECK(f());
  CHECK (f());
check:
CHECK2:
LOOP: s_nop 0
check_next:
.Lcheck_not:
Layout: packed
  - Check: yes
    OSABI: ELFOSABI_AMDGPU_HSA
    .name: check
`
	lines := strings.Split(text, "\n")
	for _, p := range Lint(Source{Text: []byte(text)}, lintPrefixes) {
		t.Errorf("%q: %s", lines[p.Line-1], p.Message)
	}
}

func TestLintReportsAPrefixOnceAndInPlace(t *testing.T) {
	src := Source{Name: "a.txtar", FirstLine: 10, Text: []byte("\ufeff// CHECK: a\r\n// BEFORE: b\r\n// CHECK-NEXT: c\r\n// BEFORE-NOT d")}
	want := []Problem{
		{"a.txtar", 10, "no FileCheck run selects the prefix CHECK, so its checks never run; select it with --check-prefix, or put COM: before them", true, false},
		{"a.txtar", 13, `"BEFORE-NOT" has no colon, so it checks nothing; did you mean "BEFORE-NOT:"?`, false, false},
	}
	if diff := cmp.Diff(want, Lint(src, []string{"BEFORE"})); diff != "" {
		t.Error(diff)
	}
}

func TestLintFindsAnUnselectedPrefixInLowerCase(t *testing.T) {
	for _, c := range []struct {
		selected, line string
		want           bool
	}{
		{"a0", "// b0: ds_load_2addr_b32 v[4:5], v2", true},
		{"A0", "// b0: ds_load_2addr_b32 v[4:5], v2", true},
		{"patched", "; original: s_clause 0x1", true},
		{"patched", "// meta: .sgpr_count: 4", true},
		{"CHECK", "// old: s_clause {{.*}}", true},
		{"CHECK", "// before: s_clause 0x1", false},
		{"a0", "// a0: ds_load_b32", false},
		{"a0", "// b0: this stepping needs no patch", false},
		{"a0", "// note: s_clause", false},
		{"a0", "// v0: s_mov_b32 s0, 1", false},
		{"a0", "loop: s_nop 0", false},
	} {
		got := Lint(Source{Text: []byte(c.line)}, []string{c.selected})
		if found := len(got) > 0; found != c.want || found && !got[0].MayBeRemark {
			t.Errorf("%q beside the prefix %s: got %v", c.line, c.selected, got)
		}
	}
}
