package isa_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	. "github.com/hotlit/hotlit/internal/amdgpu/isa"
)

func TestUnindexed(t *testing.T) {
	vector := Encode(V_MOVRELSD_B32, V0.Operand(), (V0 + 250).Operand())
	if move, ok := vector.Unindexed(5, 0); !ok || move.String() != "v_mov_b32_e32 v5, v255" {
		t.Errorf("got %v, %v", move, ok)
	}
	if move, ok := vector.Unindexed(6, 0); ok {
		t.Errorf("got %v for a register in the next bank", move)
	}
	// Whatever its operands are, an indexed move must not make Encode panic.
	random := rand.New(rand.NewPCG(1, 2))
	for op := V_DUAL + 1; op < Op(NumOps); op++ {
		for n := 0; n < 500 && strings.Contains(op.Mnemonic(), "movrel"); n++ {
			in := RandomEncoding(random, op)
			if move, ok := in.Unindexed(random.Uint32N(8), 0); ok && !strings.Contains(move.Mnemonic(), "_mov_") {
				t.Errorf("%v became %v", in, move)
			}
		}
	}
}
