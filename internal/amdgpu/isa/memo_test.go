package isa

import "testing"

func TestMemoTellsEncodingsAndModesApart(t *testing.T) {
	move := func(to Op, dst Reg, value uint64) Inst { return Encode(to, dst.Operand(), Const(value)) }
	for name, c := range map[string]struct {
		first, second Inst
		mode          Mode
		known         bool
	}{
		"the same":               {move(V_MOV_B32, V0, 1), move(V_MOV_B32, V0, 1), 0, true},
		"another mode":           {move(V_MOV_B32, V0, 1), move(V_MOV_B32, V0, 1), 1, false},
		"another register":       {move(V_MOV_B32, V0, 1), move(V_MOV_B32, V0+1, 1), 0, false},
		"another vector literal": {move(V_MOV_B32, V0, 1000), move(V_MOV_B32, V0, 2000), 0, false},
		"another scalar literal": {move(S_MOV_B32, S0, 1000), move(S_MOV_B32, S0, 2000), 0, true},
		"another offset":         {Encode(S_BRANCH).WithImm(1), Encode(S_BRANCH).WithImm(2), 0, true},
		"another count":          {Encode(S_WAIT_DSCNT).WithImm(1), Encode(S_WAIT_DSCNT).WithImm(2), 0, false},
	} {
		memo := NewMemo[string](0)
		answer, knownAtOnce := memo.Find(&c.first, 0)
		*answer = name
		if answer, known := memo.Find(&c.second, c.mode); knownAtOnce || known != c.known || known && *answer != name {
			t.Errorf("%s: known is %v, and then %v with %q", name, knownAtOnce, known, *answer)
		}
	}
}
