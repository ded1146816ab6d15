package verify

import (
	"slices"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// maskBits are the bits of m0, or of a tensor descriptor's first SGPR, that ask for a multicast.
const maskBits = 0xffff

// globalLoad returns the load that does what a cluster load does, without multicast.
func globalLoad(op isa.Op) isa.Op {
	switch op {
	case isa.CLUSTER_LOAD_B32:
		return isa.GLOBAL_LOAD_B32
	case isa.CLUSTER_LOAD_B64:
		return isa.GLOBAL_LOAD_B64
	case isa.CLUSTER_LOAD_B128:
		return isa.GLOBAL_LOAD_B128
	case isa.CLUSTER_LOAD_ASYNC_TO_LDS_B8:
		return isa.GLOBAL_LOAD_ASYNC_TO_LDS_B8
	case isa.CLUSTER_LOAD_ASYNC_TO_LDS_B32:
		return isa.GLOBAL_LOAD_ASYNC_TO_LDS_B32
	case isa.CLUSTER_LOAD_ASYNC_TO_LDS_B64:
		return isa.GLOBAL_LOAD_ASYNC_TO_LDS_B64
	case isa.CLUSTER_LOAD_ASYNC_TO_LDS_B128:
		return isa.GLOBAL_LOAD_ASYNC_TO_LDS_B128
	}
	return isa.Unknown
}

// maskRegister returns the register that holds the multicast mask of a tensor or cluster load.
func maskRegister(in *isa.Inst) isa.Reg {
	if in.Family == isa.Tensor {
		return in.Operand(isa.Src1, 0).Reg
	}
	return isa.M0
}

// maskVerdict says whether got is the term want with its mask cleared.
func (r *replay) maskVerdict(got, want term) Verdict {
	op := r.producer(got)
	if op == nil {
		return Wrong
	}
	if op.Op == isa.S_PACK_HH_B32_B16 && op.Operand(isa.Src0, 0).Kind == isa.Constant && op.Operand(isa.Src0, 0).Value == 0 {
		if t, ok := op.read(op.Operand(isa.Src1, 0)); ok && t == want {
			return OK // the usual way needs no samples
		}
	}
	switch m, err := r.sample(got, func(g *program) uint32 { return g.values[want] &^ maskBits }, want); {
	case err != nil:
		return Unproven
	case m != nil:
		return Wrong
	}
	return OK
}

// checkMask checks that a load finds in got the original's register with its mask cleared or
// as it was, and reports whether it was cleared. Whether it had to be is for the residue rule.
func (r *replay) checkMask(s *step, got, want isa.Reg) (cleared bool) {
	if r.have[got] == r.want[want] {
		return false
	}
	v := r.maskVerdict(r.have[got], r.want[want])
	if v == OK {
		return true
	}
	if m, err := r.sample(r.have[got], func(g *program) uint32 { return g.values[r.want[want]] }, r.want[want]); m != nil || err != nil {
		r.add(effects.finding(v, r.subject(), "%v finds in %v something other than the original's %v with its low 16 bits cleared", r.describe(s), got, want))
	}
	return false
}

func (r *replay) offerCluster(s *step) {
	want := r.site.Inst
	if s.Op == want.Op || r.site.patch == clusterMask {
		r.checkMask(s, isa.M0, isa.M0)
	} else {
		want = want.WithOp(globalLoad(want.Op))
	}
	r.performInstead(s, want)
}

func (r *replay) offerTensor(s *step) {
	site := &r.site
	if s.Words[0] != site.Words[0] || s.Words[1] != site.Words[1] {
		// The third word has the operands. An old encoding may have been made a new one.
		old := site.Words[1]>>24 != 0x7c
		r.add(effects.finding(wrongUnless(old), r.subject(), "%v has other control bits: %#x %#x", r.describe(s), s.Words[0], s.Words[1]))
	}
	r.add(r.sameRoles(nil, s, isa.Src0, isa.Src2, isa.Src3)...)
	got, want := s.Operand(isa.Src1, 0), site.Operand(isa.Src1, 0)
	// Each group starts at a multiple of four, below 128. Decoding drops the other bits.
	if s.Words[2]&^site.Words[2]&0x83838383 != 0 {
		r.add(effects.wrong(r.subject(), "%v names a group of SGPRs that is not aligned: %#08x", r.describe(s), s.Words[2]))
	}
	cleared := r.checkMask(s, got.Reg, want.Reg)
	got.Reg, got.Width, want.Reg, want.Width = got.Reg+1, got.Width-1, want.Reg+1, want.Width-1
	r.add(r.sameOperand(nil, s, got, want)...)
	switch t := r.path; {
	case r.p.toA0:
	case t.readsCluster && t.clusterID == 0 && !cleared:
		r.add(residue.wrong(r.subject(), "outside a cluster the multicast mask is not cleared"))
	case cleared && (t.readsCluster && t.clusterID != 0 || !t.readsCluster) && r.p.in.mayCluster(site.Addr):
		r.add(effects.wrong(r.subject(), "the multicast mask is cleared inside a cluster too, where B0 needs it"))
	}
	r.complete(0)
}

// mayCluster reports whether the code at addr may run in a cluster of several workgroups.
func (m *image) mayCluster(addr isa.Addr) bool {
	k := m.kernel(addr)
	if k == nil || !k.Metadata.Get(".cluster_dims").IsArray() {
		return true
	}
	var dims []uint64
	for _, item := range k.Metadata.Get(".cluster_dims").Items() {
		n, _ := item.Uint()
		dims = append(dims, n)
	}
	return slices.ContainsFunc(dims, func(n uint64) bool { return n > 1 })
}

// editsMask takes a step that is the input's s_and_b32 with the low half of its constant cleared.
// That clears a descriptor's mask where it is made, and needs no trampoline.
func (r *replay) editsMask(in *isa.Inst, s *step) bool {
	if in.Op != isa.S_AND_B32 || s.Op != isa.S_AND_B32 || !r.p.toA0 {
		return false
	}
	dst := in.Operand(isa.Dst, 0)
	edited := false
	for _, role := range [...]isa.Role{isa.Src0, isa.Src1} {
		was, is := in.Operand(role, 0), s.Operand(role, 0)
		if was != is && (!isConstant(was) || !isConstant(is) || is.Value != was.Value&^maskBits) {
			return false
		}
		edited = edited || was != is
	}
	if !edited || s.Operand(isa.Dst, 0) != dst || !dst.Reg.IsSGPR() || !r.p.in.describesTensor(dst.Reg) {
		return false
	}
	r.advance(in)
	r.keep(in, s)
	r.patched = true
	at := r.p.in.at(in.Addr)
	r.add(r.p.checkChangedSCC(at, in)...)
	r.add(r.p.followMask(at, in.End(), dst.Reg)...)
	return true
}

func (p *pass) checkChangedSCC(at place, in *isa.Inst) []finding {
	if v := p.live.at(in.End(), isa.SCC); v != OK {
		return []finding{state.finding(v, at, "with the mask cleared, %v sets SCC differently, and that may be read", stepText{*in, 0})}
	}
	return nil
}

// followMask checks that from addr on, only tensor loads can tell that the mask in reg has been cleared.
func (p *pass) followMask(at place, addr isa.Addr, reg isa.Reg) []finding {
	var visited []regAt
	var list []finding
	for todo := []isa.Addr{addr}; len(todo) > 0 && list == nil; {
		key := regAt{todo[len(todo)-1], reg}
		todo = todo[:len(todo)-1]
		in, ok := p.in.fetch(key.addr)
		if harmless, seen := p.maskChecked[key]; seen || !ok {
			if seen && !harmless {
				list = []finding{state.unproven(at, "the mask in %v stays cleared, and may be read as it is after another site", reg)}
			}
			continue
		}
		if p.in.has(in.Addr, target) || in.Family == isa.Tensor {
			p.maskChecked[key], visited = true, append(visited, key)
		}
		reads, writes := in.Scalars()
		to, jumps, falls := p.in.successors(&in)
		switch {
		case in.Op == isa.Unknown && reads.Has(reg) || !jumps && isIndirect(&in):
			list = []finding{state.unproven(at, "the mask in %v stays cleared, and %v may lead to a read of it", reg, stepText{in, 0})}
		case !reads.Has(reg) && writes.Has(reg):
			continue
		case !reads.Has(reg) || readsOnlyAsMask(&in, reg):
		case (in.Op == isa.S_AND_B32 || in.Op == isa.S_OR_B32) && writes.Has(reg): // the high half does not depend on the low
			list = p.checkChangedSCC(at, &in)
		default:
			list = []finding{state.wrong(at, "the replacement leaves the low half of %v cleared, and %v reads it", reg, stepText{in, 0})}
		}
		if jumps {
			todo = append(todo, to)
		}
		if falls {
			todo = append(todo, in.End())
		}
	}
	for _, key := range visited {
		p.maskChecked[key] = list == nil
	}
	return list
}

func readsOnlyAsMask(in *isa.Inst, reg isa.Reg) bool {
	others := slices.ContainsFunc([]isa.Role{isa.Src0, isa.Src2, isa.Src3}, func(role isa.Role) bool { return in.Operand(role, 0).Overlaps(reg.Operand()) })
	return in.Op == isa.TENSOR_LOAD_TO_LDS && maskRegister(in) == reg && !others
}
