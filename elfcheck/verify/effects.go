package verify

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

var effectsRule = rule{
	name: "effects",
	doc:  "a replacement touches the same memory with the same registers, and a split covers the same operands",
}

// offer shows a step to the trigger under way, and reports whether it was part
// of that trigger's work. It may close the site without taking the step.
func (r *replay) offer(s *step) bool {
	site := &r.site
	switch {
	case site.patch == declared:
		return r.offerDeclared(s)
	case site.Words == s.Words && site.parts == 0 && site.patch != tensorMask && site.Family != isa.Global:
		// It is still there, which is for the residue rule to say.
		r.keep(&site.Inst, s)
		site.patch = noPatch
		return true
	case isPure(&s.Inst) || isIdle(s.Op) || s.Op == isa.S_SET_VGPR_MSB || s.Op == isa.Unknown:
		return false
	}
	switch {
	case site.patch == ldsSplit && s.Family == isa.DS:
		r.offerHalf(s)
	case site.patch == ldsAddTID && s.Family == isa.DS:
		r.offerAddTID(s)
	case site.patch == tensorMask && s.Op == site.Op:
		r.offerTensor(s)
	case site.Family == isa.Global && s.Family == isa.Global:
		r.offerCluster(s)
	case site.patch == barrierPatch && s.Family == isa.SOP1:
		r.offerBarrier(s)
	case site.Op.IsMatrix() && s.Op.IsMatrix():
		r.offerMatrix(s)
	case s.Flow() != isa.Next || site.patch == e5m3Patch && site.trial != nil:
		r.abandon()
		return false
	default:
		return false
	}
	return true
}

// abandon closes a site whose work has not been seen to end. It reports whether
// the steps so far may have included the input's later instructions.
func (r *replay) abandon() bool {
	switch r.site.patch {
	case declared:
		r.closeDeclared()
		next, _ := r.p.in.fetch(r.next)
		return r.p.patchFor(&next) != noPatch
	case e5m3Patch:
		r.abandonConversion()
	default:
		if r.site.parts == 0 {
			r.add(effects.wrong(r.subject(), "the output does nothing in its place"))
		} else {
			r.add(effects.wrong(r.subject(), "the replacement does only part of it"))
		}
		if dst := r.site.Operand(isa.Dst, r.wantMode); dst.Kind == isa.Register {
			r.add(state.wrong(r.subject(), "the replacement does not write all of %v", dst))
		}
	}
	_, writes := r.site.Regs(r.wantMode)
	for reg := range writes.All() {
		r.agree(reg)
	}
	r.site.patch = noPatch
	return true
}

// insertEffect judges an instruction with a side effect that no trigger accounts for.
func (r *replay) insertEffect(s *step) {
	switch {
	case r.stub && (s.Op == isa.GLOBAL_PREFETCH_B8 || s.Op == isa.GLOBAL_WB):
	case r.lenient:
		r.add(effects.unproven(r.subject(), "what %v should do is not known", r.describe(s)))
	case s.Family == isa.Scratch:
		r.add(effects.unproven(r.subject(), "%v may be a spill, which is not modelled", r.describe(s)))
		r.doubt = "spills are not modelled"
	default:
		r.add(effects.wrong(r.subject(), "%v does something that the original does not", r.describe(s)))
	}
}

// checkOperands checks that an instruction of the rewriter's has no operand that the hardware refuses.
func (r *replay) checkOperands(s *step) {
	for role := isa.Dst; role <= isa.Src2; role++ {
		o := s.Operand(role, r.haveMode)
		apertures := o.Value == 230 || o.Value == 231 || 235 <= o.Value && o.Value <= 238
		odd := o.Reg%2 != 0
		if s.Family <= isa.SOPC && role != isa.SDst && role != isa.Src2 { // decoding drops the low bit of an SGPR pair
			odd = s.Words[0]>>[...]int{isa.Dst: 16, isa.Src0: 0, isa.Src1: 8}[role]&1 != 0
		}
		if o.Kind == isa.Register && o.Width > 1 && odd || o.Kind == isa.Special && !apertures && o.Value != 251 && o.Value != 252 {
			r.add(effects.wrong(r.subject(), "%v has the operand %v, which is reserved or not aligned", r.describe(s), o))
		}
	}
}

// sameOperand checks that an operand of a step holds what the original's does.
// It returns the findings and does not add them, so that candidates can be compared.
func (r *replay) sameOperand(list []finding, s *step, got, want isa.Operand) []finding {
	if got.Kind != isa.Register || want.Kind != isa.Register {
		if got.Kind != want.Kind || got.Value != want.Value {
			list = append(list, effects.wrong(r.subject(), "%v has %v where the original has %v", r.describe(s), got, want))
		}
		return list
	}
	if got.Width != want.Width || got.IsVGPR() != want.IsVGPR() || got.Width > 1 && got.Reg%2 > want.Reg%2 {
		return append(list, effects.wrong(r.subject(), "%v has %v, which cannot stand for %v", r.describe(s), got, want))
	}
	for i := range isa.Reg(want.Width) {
		switch v := r.differs(r.have[got.Reg+i], r.want[want.Reg+i]); {
		case v == OK:
		case got.Reg == want.Reg:
			return append(list, state.finding(v, r.subject(), "%v reads %v after the replacement has overwritten it", r.describe(s), got.Reg+i))
		default:
			return append(list, effects.finding(v, r.subject(), "%v reads %v where the original reads %v", r.describe(s), got.Reg+i, want.Reg+i))
		}
	}
	return list
}

// sameRoles is sameOperand for the operands that a step has in the same roles as the original.
func (r *replay) sameRoles(list []finding, s *step, roles ...isa.Role) []finding {
	for _, role := range roles {
		list = r.sameOperand(list, s, s.Operand(role, r.haveMode), r.site.Operand(role, r.wantMode))
	}
	return list
}

// part returns the nth of count equal parts of a register operand.
func part(o isa.Operand, n, count int) isa.Operand {
	if o.Kind == isa.Register {
		o.Width /= uint8(count)
		o.Reg += isa.Reg(n) * isa.Reg(o.Width)
	}
	return o
}

// perform gives the result of a step that does some of the original's work new terms.
func (r *replay) perform(s *step, half int, from origin) {
	if s.Op != isa.TENSOR_LOAD_TO_LDS && s.Family != isa.SOP1 && r.have[isa.ExecLo] != r.want[isa.ExecLo] {
		r.add(effects.finding(max(Unproven, r.differs(r.have[isa.ExecLo], r.want[isa.ExecLo])), r.subject(), "%v runs with another EXEC", r.describe(s)))
	}
	dst := s.Operand(isa.Dst, r.haveMode)
	r.own.Add(dst.Reg, int(dst.Width))
	r.site.results[half], r.site.made[half] = r.produce(dst, from), dst.Reg
	if want := r.site.Operand(isa.Dst, r.wantMode); dst.Width > 1 && dst.Reg%2 > want.Reg%2 {
		r.add(effects.wrong(r.subject(), "%v writes %v, which is not aligned", r.describe(s), dst))
	}
	// A step of the wrong width must not leave the terms of its result too few.
	for range 16 - min(16, dst.Width) {
		r.make(node{})
	}
}

// complete closes a site whose result was made in so many parts.
func (r *replay) complete(parts int) {
	for n := range parts {
		if dst := part(r.site.Operand(isa.Dst, r.wantMode), n, parts); dst.Kind == isa.Register {
			r.owe(dst.Reg, dst.Width, r.site.results[n], r.site.made[n])
		}
	}
	r.site.patch = noPatch
}

// performInstead completes a site with one step, which must have the bits of want.
func (r *replay) performInstead(s *step, want isa.Inst) {
	if s.Words != want.Words {
		r.add(effects.wrong(r.subject(), "it has become %v, and should be %v", r.describe(s), want.Text(r.wantMode)))
	} else {
		r.add(r.sameRoles(nil, s, isa.Src0, isa.Src1, isa.Src2, isa.ScaleA, isa.ScaleB, isa.VAddr, isa.SAddr, isa.LDSAddr)...)
	}
	r.perform(s, 0, given)
	r.complete(1)
}

func (r *replay) offerBarrier(s *step) {
	r.performInstead(s, r.site.WithOp(isa.S_BARRIER_SIGNAL))
	r.agree(isa.SCC)
	r.loseSCC()
}
