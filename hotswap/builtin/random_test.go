package builtin_test

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"github.com/hotlit/hotlit/hotswap"
	"github.com/hotlit/hotlit/internal/isa"
)

// Every trigger, with operands and bank modes drawn at random, is patched so
// that the verifier agrees, or else refused.
func TestRandomOperands(t *testing.T) {
	t.Parallel()
	object := assemble(t, "s_set_vgpr_msb 0; .fill 4, 4, 0xbf800000; v_mov_b32 v0, v9; s_cmp_eq_u64 s[4:5], 0;"+allVGPRs)
	text := parse(t, object).Section(".text").Offset
	// Each is an encoding, and the bits of it that may change.
	templates := [][2][4]uint32{
		{{0xd8dc0000}, {0x0100ffff, 0x83000083}},
		{{0xd8e00000}, {0x01007f7f, 0xff0000ff}},
		{{0xd8380000}, {0x0104ffff, 0x00ffffff}},
		{{0xd8b80000}, {0x01040303, 0x06060607}},
		{{0xd8b80000, 0xf8f8f8f8}, {0x01040303, 0x06060607}},
		{{0xdac00000}, {0x0004ffff, 0xff00ff00}},
		{{0xee19c000}, {0x7e, 0x001d00ff, 0xffffffff}},
		{{0xd0310000, 0, 0x7c7c0000}, {0x00400001, 0x7c100000, 0x00003c3c}},
		{{0xcc800000, 0x1c020100}, {0x000764f8, 0x83e1f0f8}},
		{{0xcc884000, 0x1c020100}, {0x000004fe, 0x83f9fcfe}},
		{{0xcc350000, 0, 0xcc884000, 0x1c020100}, {0x6300, 0x6fff7f7f, 0x04fe, 0x83f9fcfe}},
		{{0xcc720000, 0x1c020100}, {0x60f8, 0x63e1f0f8}},
		{{0xd7698000}, {0x43ff, 0x6003ff7f}},
		{{0xd76b8000, 0x00020100}, {0x61ff, 0x2001feff}},
		{{0xd5ec8000}, {0x18ff, 0x17f}},
	}
	rng := rand.New(rand.NewPCG(7, 7))
	for _, template := range templates {
		patched := 0
		for range 40 {
			words := template[0]
			for i, free := range template[1] {
				words[i] ^= rng.Uint32() & free
			}
			in, mutant := isa.FromWords(words[:]...), bytes.Clone(object)
			mutant[text] = byte(rng.Uint32())
			in.Append(mutant[text+4:][:0])
			req := request(mutant, 0)
			if answer(t, req).Status != hotswap.Success {
				continue
			}
			patched++
			t.Run(in.Text(isa.Mode(binary.LittleEndian.Uint16(mutant[text:]))), func(t *testing.T) { rewrite(t, req) })
		}
		if patched < 10 {
			t.Errorf("only %d of the mutants of %v were patched", patched, isa.FromWords(template[0][:]...))
		}
	}
}
