package session

import (
	"testing"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

func TestRepeatedTextFollowsTheInstructionAndTheMode(t *testing.T) {
	move, branch := isa.Encode(isa.V_MOV_B32), isa.Encode(isa.S_BRANCH)
	steps := []struct {
		in   isa.Inst
		mode isa.Mode
	}{{move, 0}, {move, 0}, {move, 0xff}, {branch, 0xff}, {branch, 0xff}, {move, 0}}
	var lines repeatedText
	for i, step := range steps {
		step.in.Addr = isa.Addr(4 * i)
		if got, want := lines.startOf(step.in, step.mode), "\t"+step.in.Text(step.mode)+" // "; got != want {
			t.Errorf("step %d: got %q, want %q", i, got, want)
		}
	}
}
