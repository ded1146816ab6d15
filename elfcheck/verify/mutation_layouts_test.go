package verify_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hotlit/hotlit/internal/testkit"
)

// An assembly is a program as text, which can be laid out again as a rewriter might.
type assembly struct {
	functions []textFunction
	// rest has the descriptors, the data and the metadata.
	rest   string
	random *rand.Rand
	labels int
	// padding is the word that follows the last function.
	padding uint32
}

type textFunction struct {
	name   string
	kernel bool
	lines  []string
}

// The input declares these registers and never uses them.
const (
	freeVGPR = "v60"
	freePair = "s[100:101]"
)

const deadInstruction = "v_mov_b32_e32 v1, 0xdead"

// clangAssembly compiles a file of testdata, and adds dead code after each jump.
func clangAssembly(t testing.TB, name string) *assembly {
	text := string(testkit.Compile(t, "k.hip", string(testkit.Read(t, "testdata/"+name)), "-O2", "-S"))
	for pattern, replacement := range map[string]string{
		`(?m)[ \t]*;.*$|^\s*\.addrsig.*$`:                    "",
		`(\.amdhsa_next_free_vgpr|\.vgpr_count:) .*`:         "$1 64",
		`(\.amdhsa_next_free_sgpr) .*`:                       "$1 102",
		`(\.sgpr_count:) .*`:                                 "$1 104",
		`(?m)^\s*(s_branch .*)$`:                             "$1\n" + deadInstruction,
		`\.Lfunc_end\d+:\s*\.size.*|\.p2alignl.*\s*\.fill.*`: ".text",
	} {
		text = regexp.MustCompile(pattern).ReplaceAllString(text, replacement)
	}
	const sCodeEnd = 0xbf9f0000
	a := &assembly{padding: sCodeEnd}
	function := regexp.MustCompile(`(?s)\.p2align\s+(\d+)\s+\.type\s+(\w+),@function\s+\w+:(.*?)(\.section|\.text)`)
	for _, match := range function.FindAllStringSubmatch(text, -1) {
		f := textFunction{name: match[2], kernel: match[1] == "8"}
		for line := range strings.Lines(match[3]) {
			if line = strings.TrimSpace(line); line != "" {
				f.lines = append(f.lines, line)
			}
		}
		a.functions = append(a.functions, f)
	}
	a.rest = function.ReplaceAllString(text, "$4")
	return a
}

func (a *assembly) assemble(t testing.TB) []byte {
	var text strings.Builder
	for _, f := range a.functions {
		alignment := map[bool]int{true: 8, false: 2}[f.kernel]
		fmt.Fprintf(&text, ".text\n.p2align %d\n.type %[2]s,@function\n%[2]s:\n%[3]s\n.size %[2]s, .-%[2]s\n", alignment, f.name, strings.Join(f.lines, "\n"))
	}
	fmt.Fprintf(&text, ".p2alignl 7, %#x\n.fill 96, 4, %#[1]x\n", a.padding)
	directive, rest, _ := strings.Cut(strings.TrimSpace(a.rest), "\n")
	return testkit.Compile(t, "k.s", directive+"\n"+text.String()+rest)
}

// with returns a copy that has been through some edits.
func (a *assembly) with(seed uint64, edits ...func(*assembly)) *assembly {
	edited := *a
	edited.functions, edited.random = slices.Clone(a.functions), rand.New(rand.NewPCG(seed, 0))
	for _, edit := range edits {
		edit(&edited)
	}
	return &edited
}

// replace rewrites each line that matches a pattern.
func (a *assembly) replace(pattern string, with func(f *textFunction, match []string) string) {
	expression := regexp.MustCompile("^(?:" + pattern + ")$")
	for i := range a.functions {
		f := &a.functions[i]
		var lines []string
		for _, line := range f.lines {
			if match := expression.FindStringSubmatch(line); match == nil {
				lines = append(lines, line)
			} else if text := with(f, match); text != "" {
				lines = append(lines, strings.Split(text, "\n")...)
			}
		}
		f.lines = lines
	}
}

// expand is replace with a template, in which $1 is the first submatch.
func (a *assembly) expand(pattern, template string) {
	expression := regexp.MustCompile(pattern)
	a.replace(pattern, func(_ *textFunction, match []string) string { return expression.ReplaceAllString(match[0], template) })
}

func (a *assembly) newLabel() string {
	a.labels++
	return fmt.Sprint(".Lnew", a.labels)
}

func (a *assembly) tossCoin() bool { return a.random.IntN(2) == 0 }

// A relayout is one way to lay the program out again.
type relayout struct {
	name  string
	edits []func(*assembly)
}

var relayouts = []relayout{
	{"inline", []func(*assembly){replaceInline}},
	{"dropped", []func(*assembly){replaceInline, dropDeadCode}},
	{"moved", []func(*assembly){replaceInline, moveFunctions}},
	{"copied", []func(*assembly){replaceInline, copySharedFunction}},
	{"direct calls", []func(*assembly){replaceInline, callDirectly}},
	{"long jumps", []func(*assembly){replaceInline, jumpFar}},
	{"islands", []func(*assembly){replaceInline, hopByIslands}},
	{"everything", []func(*assembly){replaceInline, dropDeadCode, copySharedFunction, callDirectly, moveFunctions, hopByIslands, jumpFar}},
}

// replaceInline mends the program's errata where they stand. Each site takes one of several right forms.
func replaceInline(a *assembly) {
	a.replace(`s_clause .*`, func(*textFunction, []string) string { return "s_nop 0" })
	const twoAddress = `ds_(load|store)_2addr(_stride64)?_b(32|64) (.*?)(?: offset0:(\d+))?(?: offset1:(\d+))?`
	a.replace(twoAddress, func(_ *textFunction, match []string) string {
		bits, _ := strconv.Atoi(match[3])
		unit, operands := bits/8, strings.Split(match[4], ", ")
		if match[2] != "" {
			unit *= 64
		}
		address, before := operands[0], ""
		if match[1] == "load" {
			address = operands[1]
		}
		if a.tossCoin() {
			address, before = freeVGPR, fmt.Sprintf("v_mov_b32_e32 %s, %s\n", freeVGPR, address)
		}
		var halves [2]string
		for i := range halves {
			offset, _ := strconv.Atoi(match[5+i])
			if match[1] == "load" {
				halves[i] = fmt.Sprintf("ds_load_b%d %s, %s offset:%d", bits, halfOfTuple(operands[0], i), address, offset*unit)
			} else {
				halves[i] = fmt.Sprintf("ds_store_b%d %s, %s offset:%d", bits, address, operands[1+i], offset*unit)
			}
		}
		if match[1] == "load" && a.tossCoin() {
			slices.Reverse(halves[:])
		}
		return before + halves[0] + "\n" + halves[1] + "\ns_wait_dscnt 0x0"
	})
}

func halfOfTuple(tuple string, half int) string {
	var first, last int
	_, _ = fmt.Sscanf(tuple, "v[%d:%d]", &first, &last) // A mistake fails to assemble.
	width := (last - first + 1) / 2
	return fmt.Sprintf("v[%d:%d]", first+half*width, first+(half+1)*width-1)
}

func dropDeadCode(a *assembly) {
	a.functions = slices.DeleteFunc(a.functions, func(f textFunction) bool { return strings.Contains(f.name, "unused") })
	a.replace(deadInstruction, func(*textFunction, []string) string { return "" })
}

func moveFunctions(a *assembly) { slices.Reverse(a.functions) }

const sharedFunction = "_ZL3mixjj"

// copySharedFunction gives the last kernel a copy of its own, directly after it.
func copySharedFunction(a *assembly) {
	named := func(name string) int {
		return slices.IndexFunc(a.functions, func(f textFunction) bool { return f.name == name })
	}
	kernel, copied := &a.functions[named("choose")], a.functions[named(sharedFunction)]
	rename := func(lines []string, old, new string) []string {
		return strings.Split(strings.ReplaceAll(strings.Join(lines, "\n"), old, new), "\n")
	}
	kernel.lines = rename(kernel.lines, sharedFunction, ".Lcopy")
	copied.name, copied.lines = ".Lcopy", rename(copied.lines, ".LBB", ".Lcopied")
	a.functions = slices.Insert(a.functions, named("choose")+1, copied)
}

// callDirectly turns each call of a known function into s_call_i64. Its address is still computed.
func callDirectly(a *assembly) {
	holds := map[string]string{}
	a.replace(`s_add_nc_u64 (\S+), \S+ (\S+)@rel64\+4|s_swap_pc_i64 (\S+), (\S+)`, func(f *textFunction, match []string) string {
		if match[1] != "" {
			holds[f.name+match[1]] = match[2]
		} else if callee := holds[f.name+match[4]]; callee != "" {
			return fmt.Sprintf("s_call_i64 %s, %s", match[3], callee)
		}
		return match[0]
	})
}

const anyBranch = `s_(branch|cbranch_\w+) (\.L(?:BB|copied)\S+)`

var oppositeBranch = func() map[string]string {
	pairs := map[string]string{"cbranch_scc0": "cbranch_scc1", "cbranch_vccz": "cbranch_vccnz", "cbranch_execz": "cbranch_execnz"}
	for branch, opposite := range maps.Clone(pairs) {
		pairs[opposite] = branch
	}
	return pairs
}()

// around makes an unconditional jump do the work of a branch, by skipping it on the opposite condition.
func (a *assembly) around(branch, jump string) string {
	if branch == "branch" {
		return jump
	}
	skip := a.newLabel()
	return fmt.Sprintf("s_%s %s\n%s\n%[2]s:", oppositeBranch[branch], skip, jump)
}

func jumpFar(a *assembly) {
	a.replace(anyBranch, func(_ *textFunction, match []string) string {
		if a.tossCoin() {
			return match[0]
		}
		const jump = "s_nop 0x1250\ns_get_pc_i64 %[1]s\n%[2]s:\ns_add_nc_u64 %[1]s, %[1]s, %[3]s-%[2]s\ns_set_pc_i64 %[1]s"
		return a.around(match[1], fmt.Sprintf(jump, freePair, a.newLabel(), match[2]))
	})
}

// hopByIslands sends branches through two islands, which lie in the way of the function's first label.
func hopByIslands(a *assembly) {
	islands := map[string]string{}
	a.replace(anyBranch, func(f *textFunction, match []string) string {
		if a.tossCoin() {
			return match[0]
		}
		first, second := a.newLabel(), a.newLabel()
		islands[f.name] += fmt.Sprintf("%s:\ns_branch %s\n%s:\ns_branch %[1]s\n", second, match[2], first)
		return a.around(match[1], "s_branch "+first)
	})
	a.replace(`\.L(?:BB|copied)\S+:`, func(f *textFunction, match []string) string {
		pool, skip := islands[f.name], a.newLabel()
		if delete(islands, f.name); pool == "" {
			return match[0]
		}
		return fmt.Sprintf("%s\ns_nop 0x1251\ns_branch %s\n%ss_branch 0\n%[2]s:", match[0], skip, pool)
	})
}

// harmlessEdits change the text and not what it does. Each is made at one line that matches its pattern.
var harmlessEdits = []struct{ name, pattern, replacement string }{
	{"a scalar no-op", `(v_|global_|ds_).*`, "s_nop 3\n$0"},
	{"a vector no-op", `(v_|global_|ds_|s_mov).*`, "$0\nv_nop"},
	{"one more wait", `(v_|global_|ds_|s_mov).*`, "s_wait_idle\n$0"},
	{"a stronger wait", `s_wait_(load|ds)cnt .*`, "s_wait_loadcnt_dscnt 0"},
	{"another delay", `s_delay_alu .*`, "s_delay_alu instid0(VALU_DEP_3)"},
	{"no delay", `s_delay_alu .*`, ""},
	{"commuted sources", `(v_(?:xor_b32|add_nc_u32)_e32 v\d+), (v\d+), (v\d+)`, "$1, $3, $2"},
	{"the long encoding", `(v_(?:xor|and|mov|lshlrev)_b32)_e32(.*)`, "${1}_e64$2"},
	{"a write to a free register", `(v_|ds_).*`, "v_mov_b32_e32 v61, 7\n$0"},
	{"a jump to the next instruction", `(v_|ds_|s_wait).*`, "s_branch 0\n$0"},
	{"other dead code", `s_branch \.LBB.*|s_endpgm`, "$0\nv_add_nc_u32_e32 v0, 1, v0"},
}

// editOnce rewrites one random line of those that match.
func (a *assembly) editOnce(pattern, replacement string) (line string) {
	matches := 0
	a.replace(pattern, func(_ *textFunction, match []string) string {
		matches++
		return match[0]
	})
	left := a.random.IntN(matches)
	a.replace(pattern, func(_ *textFunction, match []string) string {
		if left--; left != -1 {
			return match[0]
		}
		line = match[0]
		return regexp.MustCompile(pattern).ReplaceAllString(line, replacement)
	})
	return line
}
