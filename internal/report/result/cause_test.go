package result

import (
	"slices"
	"strings"
	"testing"

	"github.com/hotlit/hotlit/elfcheck/verify"
)

func TestACauseParsesBack(t *testing.T) {
	for text, cause := range map[string]Cause{
		"wrong: residue s_clause left":  {ClassWrong, "residue", "s_clause", "left"},
		"unproven: layout not-followed": {ClassUnproven, "layout", "", "not-followed"},
		"timeout":                       NewCause(ClassTimeout, ""),
		"check: CHECK: a b ?":           NewCause(ClassCheck, " CHECK:\ta\n\x1b b \xff"),
		"refused: ERROR: no _ for _ _":  NewCause(ClassRefused, Generalize("ERROR: no v[2:3] for 'gemm' 0x1a")),
	} {
		parsed, err := ParseCause(text)
		if cause.String() != text || parsed != cause || err != nil {
			t.Errorf("%q: printed as %q, and parsed as %#v, %v", text, cause, parsed, err)
		}
	}
}

func TestParseCauseRefuses(t *testing.T) {
	for text, want := range map[string]string{"": "starts with", "crahs: x": "did you mean crash?", "wrong: residue": "RULE [MNEMONIC] KIND"} {
		if _, err := ParseCause(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestVerifierCausesKeepToOneVerdict(t *testing.T) {
	causes := []verify.Cause{{Verdict: verify.Wrong, Mnemonic: "s_clause", Kind: "left", Sites: 3, Example: verify.Finding{Reason: "it is left"}}, {Verdict: verify.Unproven, Kind: "left", Sites: 1}}
	report := &verify.Report{Rules: []verify.RuleResult{{Name: "residue", Causes: causes}, {Name: "waits", Causes: causes, Waived: true}}}
	want := []CauseCount{{Cause: Cause{ClassWrong, "residue", "s_clause", "left"}, Sites: 3, Example: "it is left"}}
	if got := VerifierCauses(report, verify.Wrong); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestGeneralizeDropsAnInstructionsOperands(t *testing.T) {
	for message, want := range map[string]string{
		"cannot patch ds_load_2addr_b64 v[0:3], v4 offset1:200 at 0x1500: too far": "cannot patch ds_load_2addr_b64 at _: too far",
		"ds_2addr has no room at 0x1A":                                             "ds_2addr has no room at _",
	} {
		if got := Generalize(message); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
