package verify_test

import (
	"bytes"
	"debug/elf"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/hotlit/hotlit/elfcheck/verify"
	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

var mutantScale = flag.Int("mutants", 1, "multiplies the number of mutants")

// observed follows each site with stores of the registers around it, so that harm can be seen.
func observed(sites ...string) string {
	const stores = "\nglobal_store_b128 v[60:61], v[0:3], off | global_store_b128 v[60:61], v[4:7], off | global_store_b128 v[60:61], v[32:35], off | " +
		"global_store_b128 v[60:61], v[44:47], off | s_cselect_b32 s12, s4, m0 | v_cndmask_b32 v8, s12, v9, vcc_lo | global_store_b32 v[60:61], v8, off | " +
		"global_load_b128 v[0:3], v[62:63], off\n"
	return "s_cmp_lt_u32 s20, s21\n" + strings.Join(sites, stores) + stores
}

var everyPatch = rewrite{gets: registers{85, 38}, code: observed(
	load2+" ~> "+halves, store2+" ~> "+stores, addTID, tensor+" ~> "+tensorWrap,
	"cluster_load_b32 v1, v2, s[4:5] ~> s_mov_b32 s32, m0 | s_pack_hh_b32_b16 m0, 0, m0 | cluster_load_b32 v1, v2, s[4:5] | s_wait_xcnt 0 | s_mov_b32 m0, s32",
	"cluster_load_b32 v0, v[2:3], off => global_load_b32 v0, v[2:3], off", kSplit, mSplit, unpack,
)}

// A score counts the verdicts on the mutants that do harm.
type score struct {
	t         *testing.T
	random    *rand.Rand
	simulator *simulator
	verdicts  [verify.Wrong + 1]int
	// unseen counts the mutants in which the simulator sees no harm. It may have missed some, so they are not judged.
	unseen int
}

func newScore(t *testing.T) *score {
	return &score{t: t, random: rand.New(rand.NewPCG(5, 0)), simulator: newSimulator()}
}

func (s *score) count(name string, report *verify.Report) {
	worst := slices.MaxFunc(report.Rules, func(a, b verify.RuleResult) int { return int(a.Verdict) - int(b.Verdict) })
	s.verdicts[worst.Verdict]++
	switch worst.Verdict {
	case verify.OK:
		s.t.Errorf("%s is harmful, but every rule says ok", name)
	case verify.Unproven:
		s.t.Logf("%s is only %s: %s", name, summary(report), worst.Findings[0].Reason)
	}
}

// tryMutants spoils a good output n times, each time at one of the given instructions.
func (s *score) tryMutants(in, good []byte, opts verify.Options, targets []isa.Inst, n int) {
	f := parse(s.t, good)
	want := s.simulator.outcomes(f)
	for n *= *mutantScale; n > 0; {
		victim := targets[s.random.IntN(len(targets))]
		mutant := mutations[s.random.IntN(len(mutations))](s.random, f, victim)
		if mutant == nil {
			continue
		}
		n--
		out := parse(s.t, bytes.Clone(good))
		overwrite(out, victim.Addr, mutant)
		if s.simulator.differs(out, want) {
			s.count(fmt.Sprintf("%v for %v at %v", mutant, victim, victim.Addr), judge(s.t, in, out.Data, opts))
		} else {
			s.unseen++
		}
	}
}

func (s *score) finish() {
	harmful := s.verdicts[verify.OK] + s.verdicts[verify.Unproven] + s.verdicts[verify.Wrong]
	s.t.Logf("of %d harmful mutants, %d are wrong and %d unproven; %d more do no harm that can be seen",
		harmful, s.verdicts[verify.Wrong], s.verdicts[verify.Unproven], s.unseen)
	if s.verdicts[verify.Wrong]*100 < harmful*99 || harmful < s.unseen {
		s.t.Error("want most mutants to be harmful, and 99% of those to be wrong")
	}
}

func overwrite(f *codeobj.File, addr isa.Addr, code []isa.Inst) {
	var encoded []byte
	for _, in := range code {
		encoded = in.Append(encoded)
	}
	for i := range f.Sections {
		if s := &f.Sections[i]; s.Executable() && s.Holds(addr, 4) {
			copy(s.Data[addr-s.Addr:], encoded)
		}
	}
}

// A mutation returns what to write over an instruction, or nil if it does not apply to that one.
type mutation func(random *rand.Rand, f *codeobj.File, victim isa.Inst) []isa.Inst

var mutations = []mutation{flipBit, flipBit, flipBit, loseInstruction, swapWithNext, invertBranch, misplaceBranch, staleAddress}

// flipBit changes an operand, an offset, the opcode or a branch target, and nothing else.
func flipBit(random *rand.Rand, _ *codeobj.File, in isa.Inst) []isa.Inst {
	words := in.Words
	words[random.IntN(int(in.Size/4))] ^= 1 << random.IntN(32)
	m := isa.FromWords(words[:]...)
	_, branches := in.Target()
	changed := m.Op != in.Op || m.Offset() != in.Offset() || branches && m.Imm() != in.Imm()
	for role := range isa.NumRoles {
		a, b := m.Operand(role, 0), in.Operand(role, 0)
		changed = changed || a.Kind != b.Kind || a.Reg != b.Reg || a.Value != b.Value && (!isNaN(a) || !isNaN(b))
	}
	if !changed || m.Size != in.Size || m.Family != in.Family {
		return nil
	}
	return []isa.Inst{m}
}

// isNaN is for leaving out a change of a NaN's payload, which the simulator would take for harm.
func isNaN(o isa.Operand) bool {
	return o.Kind == isa.Literal && o.Value>>23 == 0xff && o.Value<<41 != 0
}

func loseInstruction(_ *rand.Rand, _ *codeobj.File, in isa.Inst) []isa.Inst {
	return slices.Repeat([]isa.Inst{isa.Nop(0)}, int(in.Size/4))
}

func swapWithNext(_ *rand.Rand, f *codeobj.File, in isa.Inst) []isa.Inst {
	next, err := instructionAt(f, in.End())
	if err != nil || isOnlyTiming(next) {
		return nil
	}
	return []isa.Inst{next, in}
}

func invertBranch(_ *rand.Rand, _ *codeobj.File, in isa.Inst) []isa.Inst {
	if in.Flow() != isa.CondBranch {
		return nil
	}
	opposite := isa.Lookup("s_" + oppositeBranch[strings.TrimPrefix(in.Mnemonic(), "s_")])[0]
	return []isa.Inst{isa.Encode(opposite).WithImm(in.Imm())}
}

// slip returns a small distance in dwords, as when a rewriter forgets what it has inserted.
func slip(random *rand.Rand) int { return (1 + random.IntN(8)) * (1 - 2*random.IntN(2)) }

func misplaceBranch(random *rand.Rand, _ *codeobj.File, in isa.Inst) []isa.Inst {
	if _, branches := in.Target(); !branches {
		return nil
	}
	return []isa.Inst{in.WithImm(in.Imm() + uint16(slip(random)))}
}

func staleAddress(random *rand.Rand, _ *codeobj.File, in isa.Inst) []isa.Inst {
	if in.Op != isa.S_ADD_NC_U64 || in.Operand(isa.Src1, 0).Kind != isa.Literal {
		return nil
	}
	in.Words[1] += uint32(4 * slip(random))
	return []isa.Inst{in}
}

// victims returns the instructions of an object that do something, less those that are at the same place in old.
func victims(f *codeobj.File, old []byte) (list []isa.Inst) {
	for _, s := range f.Sections {
		for at := 0; s.Executable() && at < len(s.Data); {
			in, _ := isa.Decode(s.Data[at:], s.Addr+isa.Addr(at))
			isOld := old != nil && s.Name == ".text" && bytes.HasPrefix(old[int(s.Offset)+at:], in.Append(nil))
			if !isOld && !isOnlyTiming(in) && in.Op != isa.S_CODE_END {
				list = append(list, in)
			}
			at += int(max(in.Size, 4))
		}
	}
	return list
}

func TestMutantsInPlace(t *testing.T) {
	t.Parallel()
	s := newScore(t)
	for _, c := range []struct {
		rewrite
		builtin bool
		mutants int
	}{
		{everyPatch, false, 120},
		{rewrite{code: observed(farWindow), far: true, gets: spare}, false, 80},
		{rewrite{code: observed(tensor + " ~> " + branchedForm), gets: spare, opts: strictB0}, false, 60},
		{rewrite{code: observed(scale16()), gets: registers{85, 33}}, false, 40},
		{rewrite{code: observed(pack), gets: emulating}, false, 40},
		{rewrite{code: observed(load2, store2, tensor, "ds_store_addtid_b32 v5", "v_cvt_sr_fp8_f32 v0, v1, v2 clamp"), opts: entry}, true, 60},
	} {
		in, good := c.build(t)
		if c.builtin {
			good = rewriteWithBuiltin(t, in, c.opts)
		}
		expect(t, judge(t, in, good, c.opts), "", "")
		s.tryMutants(in, good, c.opts, victims(parse(t, good), in), c.mutants)
	}

	in, good := objectWithData(t)
	f := parse(t, good)
	code, kd := segment(f, elf.PT_LOAD, elf.PF_R|elf.PF_X), f.Kernels[0].DescriptorOffset
	// Each of these words matters to a loader or to the hardware.
	words := []codeobj.Offset{4, 16, 32, 48, code, code + 8, code + 16, kd, kd + 4, kd + 8, kd + 16, kd + 20, kd + 48, kd + 52, kd + 56}
	for range 40 * *mutantScale {
		out, at, bit := bytes.Clone(good), words[s.random.IntN(len(words))], s.random.IntN(32)
		le.PutUint32(out[at:], le.Uint32(out[at:])^1<<bit)
		s.count(fmt.Sprintf("bit %d at %v", bit, at), judge(t, in, out, entry))
	}
	s.finish()
}

func TestMutantsOfRelaidCode(t *testing.T) {
	t.Parallel()
	s := newScore(t)
	source := clangAssembly(t, "mutation.hip")
	in := source.assemble(t)
	want := s.simulator.outcomes(parse(t, in))
	if slices.ContainsFunc(want, func(o outcome) bool { return !o.ended }) {
		t.Fatalf("the input does not run to its end: %v", want)
	}
	for seed, layout := range relayouts {
		t.Run(layout.name, func(t *testing.T) {
			s.t = t
			good := source.with(uint64(seed), layout.edits...).assemble(t)
			if s.simulator.differs(parse(t, good), want) {
				t.Fatal("the layout has changed what the program does")
			}
			expect(t, judge(t, in, good, verify.Options{}), "", "")
			s.tryMutants(in, good, verify.Options{}, victims(parse(t, good), nil), 50)
		})
	}
	s.t = t
	s.finish()
}

// A harmless mutant may be wrong only by untouched, since the rewriter had no reason to make it.
func TestMutantsThatDoNoHarm(t *testing.T) {
	t.Parallel()
	source, simulator := clangAssembly(t, "mutation.hip"), newSimulator()
	in := source.assemble(t)
	want := simulator.outcomes(parse(t, in))
	mutants := 2 * len(harmlessEdits) * *mutantScale
	for seed := range mutants {
		layout, edit := relayouts[seed%len(relayouts)], harmlessEdits[seed%len(harmlessEdits)]
		mutant := source.with(uint64(seed), layout.edits...)
		name := fmt.Sprintf("layout %q with %s at %s", layout.name, edit.name, mutant.editOnce(edit.pattern, edit.replacement))
		out := mutant.assemble(t)
		if simulator.differs(parse(t, out), want) {
			t.Fatalf("%s does harm", name)
		}
		report := judge(t, in, out, verify.Options{})
		if slices.ContainsFunc(report.Rules, func(r verify.RuleResult) bool { return r.Verdict == verify.Wrong && r.Name != "untouched" }) {
			t.Errorf("%s is %s:\n%v", name, summary(report), report)
		}
	}
	t.Logf("%d harmless mutants", mutants)
}
