package terminal

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hotlit/hotlit/internal/report/result"
)

func TestASiteFitsAnyWidthAndKeepsItsWords(t *testing.T) {
	site := result.Site{Kernel: "k", Address: 0x140c,
		Before: []result.Line{{Address: 0x140c, Text: "ds_load_2addr_b64 v[176:179] /*v[432:435]*/, v93 offset0:21 offset1:65"}},
		After:  []result.Line{{Address: 0x3000, Text: "ds_load_b64 v[176:177], v93 offset:10752"}, {Address: 0x3008, Text: "s_wait_dscnt 0x0", Marked: true}},
	}
	for width := 40; width <= 160; width++ {
		text := Site(site, "  ", width)
		if got := widest(strings.Split(text, "\n")); got > width {
			t.Fatalf("%d columns in a width of %d:\n%s", got, width, text)
		}
		for _, line := range slices.Concat(site.Before, site.After) {
			for _, word := range strings.Fields(line.String()) {
				if !slices.Contains(strings.Fields(text), word) {
					t.Fatalf("%q is lost or broken in a width of %d:\n%s", word, width, text)
				}
			}
		}
		if beside := strings.Contains(text, "|> 0x3008"); beside != (width >= 134) || !beside && !strings.Contains(text, "> + 0x3008") {
			t.Fatalf("the layout or the mark is wrong in a width of %d:\n%s", width, text)
		}
	}
}

func TestShortName(t *testing.T) {
	for name, want := range map[string]string{
		"kernel": "kernel",
		"_ZN7rocprim6detail11sort_kernelILj256ELj4EPfEEvT1_j": "rocprim::detail::sort_kernel",
		"_Znot_mangled": "_Znot_mangled",
		"a\x1b[31m":     `a\x1b[31m`,
		"Cijk_" + strings.Repeat("x", 500) + "_WG32": "Cijk_" + strings.Repeat("x", 23) + "..." + strings.Repeat("x", 23) + "_WG32",
	} {
		if got := ShortName(name); got != want {
			t.Errorf("ShortName(%q) = %q, want %q", name, got, want)
		}
	}
}

func failing(name string, failures ...result.Failure) result.Entry {
	e := result.Entry{Name: name, Result: result.Fail, Failures: failures, Rerun: "hotlit run " + name}
	for _, f := range failures {
		e.Message += f.Message + "\n"
	}
	return e
}

func residue(line int, mnemonic string, size int, known bool) result.Failure {
	preface := "the step"
	return result.Failure{Line: line, Message: "the whole message", Preface: &preface, Causes: []result.CauseCount{{
		Cause: result.Cause{Class: result.ClassWrong, Rule: "residue", Mnemonic: mnemonic, Kind: "left"}, Sites: 2, Known: known,
		Finding: &result.Finding{Kernel: "k", Address: 0x10, Instruction: mnemonic + " 1", Reason: "A0 lacks it", InputSize: size},
	}}}
}

func ended(opts Options, tests ...result.Entry) string {
	var b strings.Builder
	(&Display{Options: opts, w: &b, width: DefaultWidth}).End(&result.Report{Tests: tests}, "")
	return b.String()
}

func TestACauseIsPrintedOnceWithItsSmallestExample(t *testing.T) {
	large := failing("large.s", residue(3, "a", 900, false), residue(9, "old", 900, true))
	large.Warnings, large.Bundle = []string{"a check never ran"}, "large.tar.gz"
	tests := []result.Entry{failing("rare.s", residue(1, "b", 50, false)), large, failing("small.s", residue(5, "a", 100, false))}
	const want = `
FAIL     0.00s  small.s
  the step
  verify: wrong: residue a left, at 2 sites
    k 0x10: a 1
    A0 lacks it
    in all, 4 sites in 2 tests have this cause
  rerun: hotlit run small.s

FAIL     0.00s  rare.s
  the step
  verify: wrong: residue b left, at 2 sites
    k 0x10: b 1
    A0 lacks it
  rerun: hotlit run rare.s

Known causes
  wrong: residue old left
    2 sites in 1 test: large.s:9

Failed: 3 tests, with 2 new causes
  FAIL    rare.s:1   wrong: residue b left
  FAIL    large.s:3  wrong: residue a left
    warning: a check never ran
    bundle: large.tar.gz
  FAIL    small.s:5  wrong: residue a left
  to rerun one: hotlit run TEST

3 failed, 1 warning in 0.00s; rewriter: ` + "\n"
	if diff := cmp.Diff(want, ended(Options{}, tests...)); diff != "" {
		t.Error(diff)
	}
	if text := ended(Options{Verbose: true}, tests...); strings.Count(text, "verify: wrong: residue a left") != 2 {
		t.Errorf("-v does not print each failure:\n%s", text)
	}
}

func TestNoFailureIsHiddenBehindAnother(t *testing.T) {
	broken := func(diagnostic string) result.Failure {
		return result.Failure{Message: "k.s does not compile:\n" + diagnostic,
			Causes: []result.CauseCount{{Cause: result.NewCause(result.ClassError, "k.s does not compile:"), Sites: 1}}}
	}
	text := ended(Options{}, failing("a", broken("invalid operand")), failing("b", broken("unknown directive")),
		failing("c", result.Failure{Message: "it has no cause"}),
		result.Entry{Name: "d", Result: result.Fail, Message: "from the first release"})
	for _, want := range []string{"invalid operand", "unknown directive", "it has no cause", "from the first release"} {
		if strings.Count(text, want) != 1 {
			t.Errorf("want %q once in\n%s", want, text)
		}
	}
}

func TestAnOutputThatIsDamagedThroughoutStaysShort(t *testing.T) {
	all := residue(1, "a", 1, false)
	for _, mnemonic := range strings.Fields("b c d e f") {
		all.Causes = append(all.Causes, residue(1, mnemonic, 1, false).Causes...)
	}
	for _, text := range []string{ended(Options{}, failing("t", all)), Findings(all.Causes)} {
		if strings.Count(text, "verify: wrong") != 6 || strings.Count(text, "A0 lacks it") != 3 {
			t.Errorf("want six causes, and three of them in full:\n%s", text)
		}
	}
}

func TestTheSummaryGivesTheRewritersShare(t *testing.T) {
	text := ended(Options{}, result.Entry{Result: result.Pass, Duration: 60, RewriteTotal: 30}, result.Entry{Result: result.Pass, Duration: 60},
		result.Entry{Result: result.Pass, Duration: 1000, RewriteTotal: 1000, Resumed: true})
	if !strings.Contains(text, "(25% rewriting)") {
		t.Errorf("got %s", text)
	}
}

func TestARelatedInstructionGetsNoSecondExample(t *testing.T) {
	tests := []result.Entry{
		failing("narrow.s", residue(1, "cluster_load_b32", 50, false)),
		failing("other.s", residue(1, "ds_load_addtid_b32", 50, false)),
		failing("wide.s", residue(7, "cluster_load_b64", 50, false)),
	}
	text := ended(Options{}, tests...)
	const listed = "in related instructions\n  wrong: residue cluster_load_b64 left\n    2 sites in 1 test: wide.s:7\n"
	if strings.Count(text, "A0 lacks it") != 2 || !strings.Contains(text, listed) {
		t.Errorf("want two examples and one cause listed:\n%s", text)
	}
	if text := ended(Options{Verbose: true}, tests...); strings.Count(text, "A0 lacks it") != 3 {
		t.Errorf("want three examples with -v:\n%s", text)
	}
}
