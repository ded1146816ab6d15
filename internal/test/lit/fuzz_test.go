package lit

import (
	"errors"
	"testing"

	"github.com/hotlit/hotlit/internal/test/session"
	"github.com/hotlit/hotlit/internal/test/shell"
)

// FuzzParse takes a file as far as it goes without running anything.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"RUN: a \\\nRUN: | b %(line+1) %%s 'c' > %t\n",
		"DEFINE: %{a} = 1\nREDEFINE: %{a} = %if x %{ 2 %} %else %{ 3 %}\nRUN: echo %{a} %{readfile:f}\nEND.\n",
		"REQUIRES: a && !(b || {{c.*}}), \\\nREQUIRES: d\nXFAIL: *\nALLOW_RETRIES: 1\nRUN: }; {",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		file, err := parse(t.Context(), "t.s", text)
		if located, ok := errors.AsType[*session.Located](err); ok && located.Line < 1 {
			t.Errorf("an error has no line: %v", err)
		}
		if err != nil {
			return
		}
		for _, d := range file.conditions {
			holds, _, err := evaluate(d.text, []string{"a"})
			if opposite, _, errNegated := evaluate("!("+d.text+")", []string{"a"}); err == nil && errNegated == nil && opposite == holds {
				t.Errorf("%q equals its negation", d.text)
			}
		}
		var list []substitution
		for _, d := range file.script {
			if d.keyword != "RUN:" {
				list, _ = define(list, d)
			} else if line, _, err := substitute(t.Context(), d.text, list, tempNamesOf(file.script), func(text string) (bool, error) { return len(text)%2 == 0, nil }); err == nil {
				_, _ = shell.Parse(line)
			}
		}
	})
}
