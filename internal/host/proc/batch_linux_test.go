package proc_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/hotlit/hotlit/internal/host/proc"
)

func TestAChildOfABatchJobIsOneToo(t *testing.T) {
	const policyField, batch = 40, "3"
	policyOfAChild := func() string {
		stat, err := exec.Command("cat", "/proc/self/stat").Output()
		if err != nil {
			t.Fatal(err)
		}
		return strings.Fields(string(stat))[policyField]
	}
	want := policyOfAChild()
	if want == "0" {
		want = batch
	}
	if proc.BecomeBatch(); policyOfAChild() != want {
		t.Errorf("the policy is %s, want %s", policyOfAChild(), want)
	}
}
