package runner

import (
	"context"
	"strings"
	"testing"
)

func TestRecoverKeepsTheResultAndGivesThePanicsStack(t *testing.T) {
	got, err := Within(t.Context(), 0, func(context.Context) (got string, err error) {
		got = "set before" //nolint:wastedassign // The panic leaves it standing.
		defer Recover(&err)
		return panicking(), nil
	})
	if got != "set before" || err == nil {
		t.Fatalf("got %q and %v, want the earlier result and an error", got, err)
	}
	for _, want := range []string{"hotlit panicked: on purpose", "runner.panicking"} {
		if !strings.Contains(err.Error(), want) {
			t.Errorf("the error lacks %q:\n%v", want, err)
		}
	}
}

func panicking() string { panic("on purpose") }
