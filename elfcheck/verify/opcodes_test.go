package verify_test

import (
	"bytes"
	"flag"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/hotlit/hotlit/elfcheck/verify"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

var everyOpcode = flag.Bool("every-opcode", false, "try every mnemonic as a trigger, and not one in seven")

// withRandomFields returns an instruction with the given opcode and, at random, a quarter of its other bits set.
func withRandomFields(random *rand.Rand, op isa.Op) isa.Inst {
	blank := isa.Encode(op)
	for {
		words := blank.Words
		for i := range words {
			words[i] |= random.Uint32() & random.Uint32()
		}
		const familyBits = 0xff800000
		words[0] = words[0]&^familyBits | blank.Words[0]&familyBits
		if in := isa.FromWords(words[:]...); in.Family == blank.Family && in.WithOp(op).Op == op {
			return in.WithOp(op)
		}
	}
}

// Whatever its fields hold, an instruction that follows a write to a dead register is still
// equal to itself. With another instruction in its place, the verifier must at least come to a verdict.
func TestAnyInstructionAsATrigger(t *testing.T) {
	t.Parallel()
	const dead = isa.S0 + 61
	empty := kernelsOf(t, []string{"s_nop 0"})[0]
	kernel := func(code ...isa.Inst) []byte {
		f := parse(t, bytes.Clone(empty))
		text := f.Section(".text").Data[:0]
		for _, in := range append(code, isa.Encode(isa.S_ENDPGM)) {
			text = in.Append(text)
		}
		return f.Data
	}
	random := rand.New(rand.NewPCG(1, 2))
	errata := []verify.Errata{{}, loadErrata(t, "none")}
	for n, name := range isa.Mnemonics() {
		if n%7 != 0 && !*everyOpcode {
			continue
		}
		ops := isa.Lookup(name)
		op := ops[random.IntN(len(ops))]
		if strings.HasPrefix(name, "v_dual") || op.Flow() != isa.Next {
			continue
		}
		if blank := isa.Encode(op); blank.UsesPC() {
			continue
		}
		in := withRandomFields(random, op)
		opts := verify.Options{Triggers: []string{name}, Errata: errata[n%2]}
		judge(t, kernel(in), kernel(withRandomFields(random, op)), opts)
		if reads, _ := in.Regs(0); reads.Has(dead) {
			continue
		}
		report := judge(t, kernel(in), kernel(isa.Encode(isa.S_MOV_B32, dead.Operand(), isa.Const(1)), in), opts)
		isAboutMeaning := func(cause string) bool {
			return slices.Contains([]string{"state", "effects", "values", "waits"}, strings.Fields(cause)[0])
		}
		if slices.ContainsFunc(wrongCauses(report), isAboutMeaning) {
			t.Errorf("%v differs from itself:\n%v", in, report)
		}
	}
}
