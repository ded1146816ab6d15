package machine

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/testkit"
)

// randomOperands returns an encoding of op with random operands and no modifiers.
func randomOperands(random *rand.Rand, op isa.Op) isa.Inst {
	blank := isa.Encode(op)
	noisy := blank
	for i := range noisy.Words {
		noisy.Words[i] = random.Uint32()
	}
	words := blank.Words
	for i, rest := range noisy.WithoutOperands() {
		words[i] |= noisy.Words[i] ^ rest
	}
	if blank.Family == isa.VOP3P && random.IntN(2) == 0 {
		// Some opcodes need op_sel_hi to be all ones.
		words[0], words[1] = words[0]|1<<14, words[1]|3<<27
	}
	return isa.FromWords(words[:]...)
}

// samples has some encodings of each mnemonic. Those that are described come first.
var samples = sync.OnceValue(func() map[string][]isa.Inst {
	const kept, tries = 4, 300
	random := rand.New(rand.NewPCG(1, 2))
	described, others := map[string][]isa.Inst{}, map[string][]isa.Inst{}
	consider := func(name string, in isa.Inst) {
		into := others
		if _, err := compile(in, 0); err == nil {
			into = described
		}
		if len(into[name]) < kept {
			into[name] = append(into[name], in)
		}
	}
	for _, name := range isa.Mnemonics() {
		ops := isa.Lookup(name)
		for n := 0; n < tries && len(described[name]) < kept && !strings.HasPrefix(name, "v_dual"); n++ {
			if in := randomOperands(random, ops[n%len(ops)]); in.Mnemonic() == name {
				consider(name, in)
			}
		}
	}
	for range 20000 {
		const vopd, vopd3, noNeg = 0xc8000000, 0xcf000000, 0xffff01ff
		in := isa.FromWords([]uint32{vopd | random.Uint32()>>6, vopd3 | random.Uint32()>>8}[random.IntN(2)], random.Uint32()&noNeg, random.Uint32())
		if x, y, _ := in.Halves(); in.Op == isa.V_DUAL {
			consider(x.Mnemonic(), in)
			consider(y.Mnemonic(), in)
		}
	}
	for name, list := range others {
		described[name] = append(described[name], list...)
	}
	return described
})

// classes sorts the mnemonics. The first that matches counts.
var classes = []struct{ name, pattern string }{
	{"Matrix", `wmma|swmmac`},
	{"Atomics", `_atomic_|^ds_.*(add|sub|min|max|inc|dec|and|or|xor|xchg|xchg32|cmpstore)_|^ds_(append|consume)`},
	{"Loads and stores", `_(load|store)_`},
	{"Lane access", `lane|permute|swizzle`},
	{"Conversions of 4-, 6- and 8-bit floats", `_cvt_.*(fp|bf)[468]`},
	{"Float arithmetic, compares and conversions", `^[sv]_.*_b?f(16|32|64)`},
	{"Control, waits, caches and hardware state", `_pc_|s_call|s_rfe|sendmsg|etreg|cycles|prefetch`},
	{"Integer, bitwise, compare, select and move", `^[sv]_.*_[biu]u?\d+$`},
	{"Control, waits, caches and hardware state", ``},
}

func isDescribed(in isa.Inst) bool {
	if in.Op == isa.S_GETREG_B32 {
		in = in.WithImm(uint16(isa.HwregMode))
	}
	_, err := Compile(in, 0)
	return err == nil
}

// With -v this prints the table in the manual, and the mnemonics that are left.
func TestShareDescribed(t *testing.T) {
	t.Parallel()
	described, left := map[string]int{}, map[string][]string{}
	names := isa.Mnemonics()
	for _, class := range classes {
		pattern := regexp.MustCompile(class.pattern)
		described[class.name] += 0
		names = slices.DeleteFunc(names, func(name string) bool {
			if !pattern.MatchString(name) {
				return false
			}
			for _, row := range []string{class.name, "All"} {
				if isDescribed(samples()[name][0]) {
					described[row]++
				} else {
					left[row] = append(left[row], name)
				}
			}
			return true
		})
	}
	manual := string(testkit.Read(t, testkit.Repo("docs/machine.md")))
	for _, class := range slices.Sorted(maps.Keys(described)) {
		total := described[class] + len(left[class])
		row := fmt.Sprintf("| %s | %d of %d | %d%% |", class, described[class], total, 100*described[class]/total)
		if t.Log(row); class != "All" {
			t.Log("    left:", left[class])
		}
		if !strings.Contains(manual, row) {
			t.Errorf("docs/machine.md lacks %s", row)
		}
	}
}

func TestEveryNameInTheTableIsAnOpcode(t *testing.T) {
	used := map[string]bool{}
	for _, name := range isa.Mnemonics() {
		stem, _, _ := splitTypes(name)
		used[name], used[stem] = true, true
	}
	for key, r := range rows() {
		// The rows of comparisons are made for every unit, whether or not it has them.
		if !used[key.name] && r.traits&compares == 0 {
			t.Errorf("no opcode is called %s", key.name)
		}
	}
}

// The verifier takes what an instruction reads and writes from isa, and its values from here.
func TestAgreesWithRegisterSets(t *testing.T) {
	t.Parallel()
	const mode isa.Mode = 0xe4 // each slot has its own bank
	a, b := new(Machine), new(Machine)
	for _, list := range samples() {
		for seed, in := range list[:min(len(list), 4)] {
			step, err := Compile(in, mode)
			if err != nil {
				step = Opaque(in, mode)
			}
			reads, writes := in.Regs(mode)
			for _, m := range []*Machine{a, b} {
				m.Reset(uint64(seed), Edges)
				if seed%2 == 0 {
					m.SetScalar(isa.ExecLo, uint32(allLanes))
				}
			}
			for r := range writes.All() {
				if !reads.Has(r) {
					invert(b, r, a.exec())
				}
			}
			a.Run(step)
			b.Run(step)

			touched := a.present
			touched.Subtract(&reads)
			touched.Subtract(&writes)
			touched.Remove(isa.ExecLo)
			touched.Remove(isa.Null)
			for r := range touched.All() {
				t.Errorf("%v (%#x) uses %v, which is in neither set", in, in.Words, r)
			}
			for r := range a.Written().All() {
				if !writes.Has(r) {
					t.Errorf("%v (%#x) writes %v", in, in.Words, r)
				}
			}
			for r := range writes.All() {
				if !sameRegister(a, b, r) {
					t.Errorf("%v (%#x) keeps some of %v", in, in.Words, r)
				}
			}
		}
	}
}

func invert(m *Machine, r isa.Reg, lanes laneSet) {
	if !r.IsVGPR() {
		m.SetScalar(r, ^m.Scalar(r))
		return
	}
	for lane := range lanes.all {
		m.Vector(r)[lane] ^= 0xffffffff
	}
}

func sameRegister(a, b *Machine, r isa.Reg) bool {
	if r.IsVGPR() {
		return *a.Vector(r) == *b.Vector(r)
	}
	return a.Scalar(r) == b.Scalar(r)
}

func TestAnyEncodingRunsOrIsUndescribed(t *testing.T) {
	t.Parallel()
	random, m := rand.New(rand.NewPCG(3, 4)), new(Machine)
	for _, name := range isa.Mnemonics() {
		for _, sample := range samples()[name][:min(len(samples()[name]), 2)] {
			words := sample.Words
			for range 3 {
				words[random.IntN(3)] ^= 1 << random.IntN(32)
			}
			in, mode := isa.FromWords(words[:]...), isa.Mode(random.IntN(int(isa.UnknownMode)+1))
			step, err := Compile(in, mode)
			if errors.Is(err, ErrUndescribed) {
				step = Opaque(in, mode)
			} else if err != nil {
				t.Fatalf("%#x: %v", words, err)
			}
			m.Reset(random.Uint64(), Edges)
			m.Run(step)
		}
	}
}
