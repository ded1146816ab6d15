package fuzz

import (
	"bytes"
	"context"
	"debug/elf"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/hotswap"
	"github.com/hotlit/hotlit/hotswap/builtin"
	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/backend/worker"
)

// A fault turns the built-in rewriter into one with a bug. It does so from outside:
// the rewriter is shown an input that differs where the bug would misread it, or its output is edited.
type fault struct {
	name string
	// cause is a regular expression for what the fuzzer must report.
	cause string
	// flags are those that the rewrite needs for the bug to show.
	flags string
	// plant is called for each instruction, and acts only where the real bug would.
	plant func(s *site)
}

// A site is an instruction of an input that is being tampered with.
type site struct {
	isa.Inst
	*tampering
	index  int
	mode   isa.Mode
	kernel *codeobj.Kernel // nil in a device function
}

type tampering struct {
	file  *codeobj.File
	sites []*site
	// shown is what the rewriter gets, and edits are made to what it returns.
	shown []byte
	edits []func(out []byte)
}

func tamperWith(object []byte) *tampering {
	file, err := codeobj.Parse(object)
	if err != nil {
		panic(err)
	}
	t := &tampering{file: file}
	for _, function := range file.Functions {
		var kernel *codeobj.Kernel
		for _, k := range file.Kernels {
			if k.Name == function.Name {
				kernel = &k
			}
		}
		mode := isa.Mode(0)
		for addr := function.Addr; addr < function.End; {
			in, _ := isa.Decode(function.Section.Data[addr-function.Section.Addr:], addr)
			t.sites = append(t.sites, &site{in, t, len(t.sites), mode, kernel})
			addr, mode = addr+isa.Addr(max(in.Size, 4)), in.NextMode(mode)
		}
	}
	return t
}

// apply reports whether the object provokes the fault.
func (t *tampering) apply(f fault, object []byte) bool {
	t.shown, t.edits = bytes.Clone(object), nil
	for _, s := range t.sites {
		f.plant(s)
	}
	return len(t.edits) > 0 || !bytes.Equal(t.shown, object)
}

func (f fault) RewriteUnder(ctx context.Context, _ worker.Policy, req hotswap.Request) (hotswap.Result, error) {
	t := tamperWith(req.Object)
	t.apply(f, req.Object)
	req.Object = t.shown
	res, err := builtin.New().Rewrite(ctx, req)
	if res.Status == hotswap.Success && err == nil {
		for _, edit := range t.edits {
			edit(res.Object)
		}
	}
	return res, err
}

func (s *site) bytesIn(object []byte) []byte {
	text := s.file.Section(".text")
	return object[uint64(text.Offset)+uint64(s.Addr-text.Addr):][:s.Size]
}

// become shows the rewriter another instruction, or as many copies of it as fill the place.
func (s *site) become(other isa.Inst) {
	copy(s.bytesIn(s.shown), bytes.Repeat(other.Append(nil), int(s.Size/other.Size)))
}

// misread is become, but the output has the real instruction if the rewriter has left the other alone.
func (s *site) misread(other isa.Inst) {
	s.become(other)
	shown := bytes.Clone(s.bytesIn(s.shown))
	s.edits = append(s.edits, func(out []byte) {
		if bytes.Equal(s.bytesIn(out), shown) {
			copy(s.bytesIn(out), s.Append(nil))
		}
	})
}

func (s *site) overlook() { s.misread(isa.Encode(isa.V_NOP)) }

// misreadMode makes the rewriter take the site to run in another mode.
func (s *site) misreadMode(mode isa.Mode) {
	if setter := s.at(-1); setter.Op == isa.S_SET_VGPR_MSB && mode != s.mode {
		setter.misread(isa.SetMode(setter.mode, mode))
	}
}

// at returns a neighbour, which past either end is an unknown instruction.
func (s *site) at(distance int) *site {
	if i := s.index + distance; 0 <= i && i < len(s.sites) {
		return s.sites[i]
	}
	return &site{tampering: s.tampering, index: -len(s.sites)}
}

func (s *site) is(part string) bool { return strings.Contains(s.Mnemonic(), part) }

func (s *site) operand(role isa.Role) isa.Operand { return s.Operand(role, s.mode) }

func (s *site) isE5M3() bool { return s.is("v_cvt_") && s.is("fp8") && s.Clamp() }

func (s *site) needsScratch() bool { return s.isE5M3() || s.Op == isa.DS_STORE_ADDTID_B32 }

func (s *site) declared(key string) uint64 {
	if s.kernel == nil {
		return 0
	}
	n, _ := s.kernel.Metadata.Get(key).Uint()
	return n
}

// A conflict is the first vector instruction after an integer WMMA that uses its registers too soon.
type conflict struct {
	*site
	writes, pastBranch bool
}

func (s *site) conflict() (c conflict, found bool) {
	const slotsNeeded, window = 8, 16
	if !s.is("_iu8") {
		return c, false
	}
	used, result := s.Regs(s.mode)
	used.Union(&result)
	used.Remove(isa.ExecLo)
	for distance, slots := 1, 0; distance < window && slots < slotsNeeded; distance++ {
		c.site = s.at(distance)
		c.pastBranch = c.pastBranch || c.Flow() == isa.CondBranch
		if !c.Family.IsVALU() {
			continue
		}
		reads, writes := c.Regs(c.mode)
		if c.writes = writes.Overlaps(&used); c.writes || reads.Overlaps(&result) {
			return c, !c.Op.IsMatrix()
		}
		slots++
	}
	return c, false
}

// editPool changes each instruction of the code that the rewriter has added.
func (s *site) editPool(edit func(in isa.Inst, nthMatrix int) isa.Inst) {
	if len(s.edits) > 0 {
		return
	}
	s.edits = append(s.edits, func(out []byte) {
		file, _ := codeobj.Parse(out)
		for _, pool := range file.Sections[len(s.file.Sections):] {
			code, matrices := out[pool.Offset:][:len(pool.Data)], 0
			for len(code) > 0 && pool.Flags&elf.SHF_EXECINSTR != 0 {
				in, _ := isa.Decode(code, 0)
				copy(code, edit(in, matrices).Append(nil))
				if in.Op.IsMatrix() {
					matrices++
				}
				code = code[max(in.Size, 4):]
			}
		}
	})
}

// withBit returns an instruction that has a bit of its encoding set as told.
func withBit(in isa.Inst, word, bit int, value uint32) isa.Inst {
	in.Words[word] = in.Words[word]&^(1<<bit) | value<<bit
	return in
}

// faults has one for each bug of comgr's that has been recorded, under the same conditions, and some more.
var faults = []fault{
	{name: "ds2-data1-bank", cause: `wrong: \w+ ds_store\w*_2addr`, plant: func(s *site) {
		if s.is("_2addr") && s.is("store") {
			s.misreadMode(s.mode.WithBank(isa.SlotSrc2, s.mode.Bank(isa.SlotSrc1)))
		}
	}},
	{name: "addtid-load-bank", cause: `wrong: \w+ ds_load_addtid`, plant: func(s *site) {
		if s.Op == isa.DS_LOAD_ADDTID_B32 {
			s.misreadMode(isa.Mode(s.mode.Bank(isa.SlotDst) * 0b01010101))
		}
	}},
	{name: "cluster-vcc-base", cause: `wrong: \w+ cluster_load`, plant: func(s *site) {
		if s.is("cluster_load") && s.operand(isa.SAddr).Reg == isa.VCCLo {
			s.become(s.With(isa.SAddr, isa.Operand{}))
		}
	}},
	{name: "sled-over-live-nops", cause: `wrong: (flow|untouched)`, plant: func(s *site) {
		const enough = 8
		if before := s.at(-1); s.Op == isa.S_NOP && s.at(enough).Op == isa.S_NOP && before.is("_2addr") {
			s.misread(isa.Encode(isa.S_ENDPGM))
		}
	}},
	{name: "scale16-m32-perm", cause: `wrong: \w+ v_wmma_scale16_f32_32x16`, plant: func(s *site) {
		if a, b := s.operand(isa.ScaleA), s.operand(isa.ScaleB); s.Op == isa.V_WMMA_SCALE16_F32_32X16X128_F4 {
			s.become(s.With(isa.ScaleA, b).With(isa.ScaleB, a))
		}
	}},
	{name: "scale16-m32-row", cause: `wrong: \w+ v_wmma_scale16_f32_32x16`, plant: func(s *site) {
		if s.Op == isa.V_WMMA_SCALE16_F32_32X16X128_F4 {
			s.editPool(func(in isa.Inst, _ int) isa.Inst {
				if in.Family == isa.VOP3PX2 {
					return withBit(in, 0, 11, 0)
				}
				return in
			})
		}
	}},
	{name: "scale16-neg-twice", cause: `wrong: \w+ v_wmma_scale16_f32_16x16`, plant: func(s *site) {
		if s.Op == isa.V_WMMA_SCALE16_F32_16X16X128_F8F6F4 && s.operand(isa.Src2).Neg {
			s.editPool(func(in isa.Inst, nthMatrix int) isa.Inst {
				if in.Family == isa.VOP3PX2 && nthMatrix == 1 {
					return withBit(in, 3, 31, 1)
				}
				return in
			})
		}
	}},
	{name: "barrier-scc-lost", cause: `wrong: state s_barrier_signal_isfirst`, plant: func(s *site) {
		if s.Op == isa.S_BARRIER_SIGNAL_ISFIRST {
			s.become(s.WithOp(isa.S_BARRIER_SIGNAL))
		}
	}},
	{name: "cluster-mask-trusts-and", cause: `wrong: residue cluster_load\w+ cluster-mask`, plant: func(s *site) {
		before := s.at(-1)
		if s.is("cluster_load") && s.operand(isa.SAddr).Kind != isa.None && before.Op == isa.S_AND_B32 && before.operand(isa.Dst).Reg == isa.M0 {
			s.overlook()
		}
	}},
	{name: "tensor-mask-bypassed", cause: `wrong: residue tensor_load_to_lds`, plant: func(s *site) {
		mask := s.operand(isa.Src1).Reg.Operand()
		if s.Op == isa.TENSOR_LOAD_TO_LDS && s.at(-1).Words == isa.Encode(isa.S_PACK_HH_B32_B16, mask, isa.Const(0), mask).Words {
			s.overlook()
		}
	}},
	{name: "scale-m32-left", cause: `wrong: residue v_wmma_scale_f32_32x16`, plant: func(s *site) {
		if s.Op == isa.V_WMMA_SCALE_F32_32X16X128_F4 {
			s.overlook()
		}
	}},
	{name: "hazard-read-missed", cause: `wrong: residue \w+ wmma-hazard-read`, plant: func(s *site) {
		if c, found := s.conflict(); found && !c.writes {
			c.overlook()
		}
	}},
	{name: "hazard-dual-missed", cause: `wrong: residue \w+ wmma-hazard-dual`, plant: func(s *site) {
		if c, found := s.conflict(); found && c.Op == isa.V_DUAL {
			c.overlook()
		}
	}},
	{name: "hazard-past-branch", cause: `wrong: residue \w+ wmma-hazard-past-branch`, plant: func(s *site) {
		if c, found := s.conflict(); found && c.pastBranch {
			c.overlook()
		}
	}},
	{name: "hazard-far-dropped", cause: `wrong: residue \w+ wmma-hazard$`, plant: func(s *site) {
		if c, found := s.conflict(); found && !isa.InBranchRange(c.Addr, s.sites[len(s.sites)-1].Addr) {
			c.overlook()
		}
	}},
	{name: "hazard-undoes-patch", cause: `wrong: residue v_cvt\w+ e5m3`, plant: func(s *site) {
		if c, found := s.conflict(); found && c.writes && c.isE5M3() {
			c.overlook()
		}
	}},
	{name: "skip-in-function", cause: `wrong: residue`, plant: func(s *site) {
		if s.needsScratch() && s.kernel == nil {
			s.overlook()
		}
	}},
	{name: "skip-high-vgpr", cause: `wrong: residue`, plant: func(s *site) {
		if s.needsScratch() && s.declared(".vgpr_count") >= 256 {
			s.overlook()
		}
	}},
	{name: "skip-no-sgpr", cause: `wrong: residue`, plant: func(s *site) {
		if s.isE5M3() && s.declared(".sgpr_count") > 103 {
			s.overlook()
		}
	}},
	{name: "skip-occupancy", cause: `wrong: residue`, plant: func(s *site) {
		if s.needsScratch() && s.declared(".vgpr_count") == 128 && s.declared(".max_flat_workgroup_size") == 1024 {
			s.overlook()
		}
	}},
	{name: "skip-constant-source", cause: `wrong: residue v_cvt_sr_fp8_f32`, plant: func(s *site) {
		if s.Op == isa.V_CVT_SR_FP8_F32 && s.Clamp() && s.operand(isa.Src1).Kind == isa.Constant {
			s.overlook()
		}
	}},
	{name: "pool-offset-misaligned", cause: `wrong: layout`, flags: "--entry-trampolines", plant: func(s *site) {
		if s.index == 0 && len(s.file.Kernels) > 1 {
			s.edits = append(s.edits, misalignLastSegment)
		}
	}},
	{name: "scale16-m32-vgpr-count", cause: `wrong: resources`, plant: func(s *site) {
		if note := s.file.Section(".note"); s.Op == isa.V_WMMA_SCALE16_F32_32X16X128_F4 {
			s.edits = append(s.edits, func(out []byte) { copy(out[note.Offset:], note.Data) })
		}
	}},
	{name: "clause-broken", cause: `wrong: hazards .*clause-broken`, flags: "--strict-mode --to=" + hotswap.GFX1250 + ":gfx1250-b0-specific+", plant: func(s *site) {
		if s.Op == isa.S_CLAUSE && s.at(2).Op == isa.TENSOR_LOAD_TO_LDS {
			s.misread(isa.Nop(0))
		}
	}},

	{name: "b64-address-in-second-register", cause: `wrong: \w+ ds_load_2addr_b64`, plant: func(s *site) {
		// The order of the halves is chosen by comparing first registers alone.
		if dst, address := s.operand(isa.Dst), s.operand(isa.VAddr); s.Op == isa.DS_LOAD_2ADDR_B64 && address.Reg == dst.Reg+1 {
			s.become(s.With(isa.VAddr, (dst.Reg + 2).Operand()))
			s.editPool(func(in isa.Inst, _ int) isa.Inst {
				if in.Op == isa.DS_LOAD_B64 {
					return in.With(isa.VAddr, address)
				}
				return in
			})
		}
	}},
	{name: "ds-offset-cut-to-15-bits", cause: `wrong: \w+ ds_store_2addr_stride64_b32`, plant: func(s *site) {
		if s.Op == isa.DS_STORE_2ADDR_STRIDE64_B32 {
			s.become(s.WithImm(s.Imm() & 0x7fff))
		}
	}},
}

func misalignLastSegment(out []byte) {
	const segmentSize, alignField = 56, 48
	var header elf.Header64
	_, _ = binary.Decode(out, binary.LittleEndian, &header)
	last := out[header.Phoff+uint64(header.Phnum-1)*segmentSize:]
	binary.LittleEndian.PutUint64(last[alignField:], 1<<20)
}

func faultNamed(name string) fault {
	return faults[slices.IndexFunc(faults, func(f fault) bool { return f.name == name })]
}
