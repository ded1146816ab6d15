package verify_test

import (
	"bytes"
	"debug/elf"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/hotlit/hotlit/elfcheck/verify"
	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/amdgpu/isa/interp"
)

// observed follows each site with stores of the registers around it, so that harm can be seen.
func observed(sites ...string) string {
	const stores = "\nglobal_store_b128 v[60:61], v[0:3], off | global_store_b128 v[60:61], v[4:7], off | global_store_b128 v[60:61], v[32:35], off | " +
		"global_store_b128 v[60:61], v[44:47], off | s_cselect_b32 s12, s4, m0 | v_cndmask_b32 v8, s12, v9, vcc_lo | global_store_b32 v[60:61], v8, off | " +
		"global_load_b128 v[0:3], v[62:63], off\n"
	return "s_cmp_lt_u32 s20, s21\n" + strings.Join(sites, stores) + stores
}

var everyPatch = rewrite{gets: registers{85, 38}, code: observed(
	load2+" ~> "+halves, store2+" ~> "+stores, addTID, tensor+" ~> "+tensorWrap, "cluster_load_b32 v1, v2, s[4:5] ~> "+clusterWrap,
	"cluster_load_b32 v0, v[2:3], off => global_load_b32 v0, v[2:3], off", kSplit, mSplit, unpack,
)}

// A wave runs a kernel on one lane, to tell harmful mutants from others without the verifier's help.
// What it cannot compute, such as a load or a WMMA, it logs with its inputs and answers with their hash.
type wave struct {
	interp.Machine
	file *codeobj.File
	log  []string
}

func (w *wave) fetch(addr isa.Addr) (isa.Inst, error) {
	for i := range w.file.Sections {
		if s := &w.file.Sections[i]; s.Executable() && s.Holds(addr, 4) {
			return isa.Decode(s.Data[addr-s.Addr:], addr)
		}
	}
	return isa.Inst{}, isa.ErrTruncated
}

func (w *wave) run(seed uint64) {
	random := rand.New(rand.NewPCG(seed, 0))
	for r := range w.Regs {
		w.Regs[r] = random.Uint32()
	}
	w.Lane = uint(random.IntN(32))
	w.Regs[isa.SCC], w.Regs[isa.ExecLo], w.Regs[isa.M0] = uint32(seed&1), ^uint32(0), w.Regs[isa.M0]&^0x80000
	for pc, n := w.file.Kernels[0].Entry, 0; n < 2000; n++ {
		in, err := w.fetch(pc)
		if pc = in.End(); err != nil || in.Flow() == isa.Stop {
			w.log = append(w.log, in.String())
			return
		}
		switch to, direct := in.Target(); {
		case direct && (in.Flow() != isa.CondBranch || (w.Regs[isa.SCC] != 0) == (in.Op == isa.S_CBRANCH_SCC1)):
			pc = to
		case in.Op == isa.S_SET_PC_I64 || in.Op == isa.S_SWAP_PC_I64:
			pair := min(in.Operand(isa.Src0, 0).Reg, isa.M0)
			if pc = isa.Addr(w.Regs[pair+1])<<32 | isa.Addr(w.Regs[pair]); in.Op == isa.S_SWAP_PC_I64 {
				w.pretend(in)
			}
		case in.Op == isa.S_GETREG_B32 && in.Imm() == 0x199c:
			w.Regs[in.Operand(isa.Dst, 0).Reg] = uint32(seed >> 1 & 1)
		case direct || strings.HasPrefix(in.Mnemonic(), "s_wait_"):
		case w.Run(in) != nil:
			w.pretend(in)
		}
	}
	w.log = append(w.log, "hang")
}

func (w *wave) pretend(in isa.Inst) {
	event := fmt.Sprint(in.Op.Base(), in.Offset(), w.Regs[isa.ExecLo])
	for role := isa.Src0; role < isa.NumRoles; role++ {
		if o := in.Operand(role, w.Mode); o.Kind == isa.Register {
			event += fmt.Sprint(w.Regs[o.Reg:min(int(o.Reg)+int(o.Width), isa.NumRegs)])
		} else {
			event += fmt.Sprint(o.Value)
		}
	}
	reads, writes := in.Regs(w.Mode)
	if reads.Has(isa.M0) {
		event += fmt.Sprint(w.Regs[isa.M0])
	}
	h := fnv.New32a()
	for r := range writes.All() {
		fmt.Fprint(h, event)
		w.Regs[r] = h.Sum32()
	}
	if !in.Family.IsVALU() && (!in.Family.IsScalar() || writes.IsEmpty()) { // the others matter only by their results
		w.log = append(w.log, event)
	}
}

func behaviour(f *codeobj.File) (logs []string) {
	for seed := range uint64(8) {
		w := wave{file: f}
		w.run(seed)
		logs = append(logs, w.log...)
	}
	return logs
}

// changedInstructions returns what a good rewrite put into the output, and where in the file.
func changedInstructions(t *testing.T, in, out []byte, opts verify.Options) (list []isa.Inst, offsets []codeobj.Offset) {
	f := parse(t, out)
	for _, s := range f.Sections {
		for at := 0; s.Executable() && at < len(s.Data); {
			inst, _ := isa.Decode(s.Data[at:], s.Addr+isa.Addr(at))
			offset := s.Offset + codeobj.Offset(at)
			at += int(max(inst.Size, 4))
			same := s.Name == ".text" && bytes.HasPrefix(in[offset:], inst.Append(nil))
			if !same && inst.Op != isa.S_NOP && inst.Op != isa.S_CODE_END {
				list, offsets = append(list, inst), append(offsets, offset)
			}
		}
	}
	expect(t, judge(t, in, out, opts), "", "")
	return list, offsets
}

// mutate flips a bit that changes an operand, an offset, the opcode or a branch target, and nothing else.
func mutate(random *rand.Rand, in isa.Inst) isa.Inst {
	for {
		words := in.Words
		words[random.IntN(int(in.Size/4))] ^= 1 << random.IntN(32)
		m := isa.FromWords(words[:]...)
		changed := m.Op != in.Op || m.Offset() != in.Offset() || in.Flow() != isa.Next && in.Family == isa.SOPP && m.Imm() != in.Imm()
		for role := range isa.NumRoles {
			a, b := m.Operand(role, 0), in.Operand(role, 0)
			changed = changed || a.Kind != b.Kind || a.Reg != b.Reg || a.Value != b.Value
		}
		if changed && m.Size == in.Size && m.Family == in.Family {
			return m
		}
	}
}

func TestMutants(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(5, 0))
	var verdicts [verify.Wrong + 1]int
	count := func(name string, report *verify.Report) {
		worst := slices.MaxFunc(report.Rules, func(a, b verify.RuleResult) int { return int(a.Verdict) - int(b.Verdict) }).Verdict
		if verdicts[worst]++; worst == verify.OK {
			t.Errorf("%s is harmful, but every rule says ok", name)
		}
	}
	harmless := 0
	for _, c := range []struct {
		rewrite
		builtin bool
		mutants int
	}{
		{everyPatch, false, 300},
		{rewrite{code: observed(farWindow), far: true, gets: spare}, false, 200},
		{rewrite{code: observed(tensor + " ~> " + branchedForm), gets: spare, opts: strictB0}, false, 150},
		{rewrite{code: observed(scale16()), gets: registers{85, 33}}, false, 100},
		{rewrite{code: observed(pack), gets: emulating}, false, 100},
		{rewrite{code: observed(load2, store2, tensor, "ds_store_addtid_b32 v5", "v_cvt_sr_fp8_f32 v0, v1, v2 clamp"), opts: entry}, true, 150},
	} {
		in, good := c.build(t)
		if c.builtin {
			good = rewriteWithBuiltin(t, in, c.opts)
		}
		want := behaviour(parse(t, good))
		list, offsets := changedInstructions(t, in, good, c.opts)
		for range c.mutants {
			i := random.IntN(len(list))
			m, out := mutate(random, list[i]), bytes.Clone(good)
			copy(out[offsets[i]:], m.Append(nil))
			if slices.Equal(behaviour(parse(t, out)), want) {
				harmless++
			} else {
				count(fmt.Sprintf("%v for %v at %v", m, list[i], list[i].Addr), judge(t, in, out, c.opts))
			}
		}
	}

	in, good := objectWithData(t)
	f := parse(t, good)
	code, kd := segment(f, elf.PT_LOAD, elf.PF_R|elf.PF_X), f.Kernels[0].DescriptorOffset
	// Each of these words matters to a loader or to the hardware.
	words := []codeobj.Offset{4, 16, 32, 48, code, code + 8, code + 16, kd, kd + 4, kd + 8, kd + 16, kd + 20, kd + 48, kd + 52, kd + 56}
	for range 100 {
		out, at, bit := bytes.Clone(good), words[random.IntN(len(words))], random.IntN(32)
		le.PutUint32(out[at:], le.Uint32(out[at:])^1<<bit)
		count(fmt.Sprintf("bit %d at %v", bit, at), judge(t, in, out, entry))
	}

	harmful := verdicts[verify.OK] + verdicts[verify.Unproven] + verdicts[verify.Wrong]
	t.Logf("%d harmless mutants; of %d harmful, %d are wrong and %d unproven", harmless, harmful, verdicts[verify.Wrong], verdicts[verify.Unproven])
	if verdicts[verify.Wrong]*100 < harmful*95 {
		t.Error("fewer than 95% of the harmful mutants are called wrong")
	}
}
