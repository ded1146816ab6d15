package verify

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

// A split is how a WMMA that A0 lacks is made of smaller ones: D, A and C are
// cut into rows, and each row accumulates a number of passes over parts of K.
type split struct {
	op           isa.Op
	rows, passes int
	// scale16 says that each pass takes all of B, and A with the other pass's elements zeroed.
	scale16 bool
}

func splitOf(op isa.Op) split {
	halfK := func(op isa.Op) split { return split{op: op, rows: 1, passes: 2} }
	switch op {
	case isa.V_WMMA_F32_16X16X128_FP8_FP8:
		return halfK(isa.V_WMMA_F32_16X16X64_FP8_FP8)
	case isa.V_WMMA_F32_16X16X128_FP8_BF8:
		return halfK(isa.V_WMMA_F32_16X16X64_FP8_BF8)
	case isa.V_WMMA_F32_16X16X128_BF8_FP8:
		return halfK(isa.V_WMMA_F32_16X16X64_BF8_FP8)
	case isa.V_WMMA_F32_16X16X128_BF8_BF8:
		return halfK(isa.V_WMMA_F32_16X16X64_BF8_BF8)
	case isa.V_WMMA_F16_16X16X128_FP8_FP8:
		return halfK(isa.V_WMMA_F16_16X16X64_FP8_FP8)
	case isa.V_WMMA_F16_16X16X128_FP8_BF8:
		return halfK(isa.V_WMMA_F16_16X16X64_FP8_BF8)
	case isa.V_WMMA_F16_16X16X128_BF8_FP8:
		return halfK(isa.V_WMMA_F16_16X16X64_BF8_FP8)
	case isa.V_WMMA_F16_16X16X128_BF8_BF8:
		return halfK(isa.V_WMMA_F16_16X16X64_BF8_BF8)
	case isa.V_WMMA_F32_32X16X128_F4:
		return split{isa.V_WMMA_F32_16X16X128_F8F6F4, 2, 1, false}
	case isa.V_WMMA_SCALE_F32_32X16X128_F4:
		return split{isa.V_WMMA_SCALE_F32_16X16X128_F8F6F4, 2, 1, false}
	case isa.V_WMMA_SCALE16_F32_16X16X128_F8F6F4:
		return split{isa.V_WMMA_SCALE_F32_16X16X128_F8F6F4, 1, 2, true}
	case isa.V_WMMA_SCALE16_F32_32X16X128_F4:
		return split{isa.V_WMMA_SCALE_F32_16X16X128_F8F6F4, 2, 2, true}
	}
	return split{}
}

// Fields in the first word of a WMMA, or of a scaled one's prefix.
const (
	reuseBits = 3 << 13
	scaleARow = 1 << 11
	// modifierBits has what is neither opcode nor destination.
	modifierBits = 0xff00
	// prefixScaleBits, in the prefix's second word, has B's row and A's format.
	prefixScaleBits = 0x1f << 27
)

// offerMatrix takes a step for whichever part of a WMMA it fits best.
func (r *replay) offerMatrix(s *step) {
	site := &r.site
	how := splitOf(site.Op)
	if how.op == isa.Unknown || s.Op == site.Op && site.parts == 0 {
		want := site.Inst
		if want.Family == isa.VOP3PX2 { // the residue rule looks at this field
			want.Words[1] = want.Words[1]&^src2Field | s.Words[1]&src2Field
		}
		r.performInstead(s, want)
		return
	}
	row, pass, best := -1, 0, 0
	var findings []finding
	for n := range how.rows * how.passes {
		if site.parts>>n&1 != 0 || row >= 0 && best == 0 {
			continue
		}
		list := r.checkMatrixPart(s, how, n/how.passes, n%how.passes)
		score := 2 * len(list)
		if part(site.Operand(isa.Dst, r.wantMode), n/how.passes, how.rows).Reg != s.Operand(isa.Dst, r.haveMode).Reg {
			score++
		}
		if row < 0 || score < best {
			row, pass, best, findings = n/how.passes, n%how.passes, score, list
		}
	}
	r.add(findings...)
	r.perform(s, row, given)
	if site.parts |= 1 << (row*how.passes + pass); site.parts == 1<<(how.rows*how.passes)-1 {
		r.complete(how.rows)
	}
}

func (r *replay) checkMatrixPart(s *step, how split, row, pass int) []finding {
	site := &r.site
	if s.Op != how.op {
		return []finding{effects.wrong(r.subject(), "%v should be a %v", r.describe(s), how.op)}
	}
	got := func(role isa.Role) isa.Operand { return s.Operand(role, r.haveMode) }
	a, b := part(site.Operand(isa.Src0, r.wantMode), row, how.rows), site.Operand(isa.Src1, r.wantMode)
	c := part(site.Operand(isa.Src2, r.wantMode), row, how.rows)
	var list []finding
	if how.scale16 {
		list = r.checkScale16(s, a, b, how, pass)
	} else {
		list = r.sameOperand(list, s, got(isa.Src0), part(a, pass, how.passes))
		list = r.sameOperand(list, s, got(isa.Src1), part(b, pass, how.passes))
		list = r.sameRoles(list, s, isa.ScaleA, isa.ScaleB)
	}
	if done := site.parts >> (row * how.passes) & (1<<how.passes - 1); done == 0 {
		list = r.sameOperand(list, s, got(isa.Src2), c)
	} else if c = (isa.Operand{}); !r.holds(got(isa.Src2), site.results[row]) {
		list = append(list, effects.wrong(r.subject(), "%v does not add to the result of the first pass", r.describe(s)))
	}
	for role, want := range [...]isa.Operand{a, b, c} {
		if o := got(isa.Src0 + isa.Role(role)); o.Neg != want.Neg || o.Abs != want.Abs {
			list = append(list, effects.wrong(r.subject(), "%v has the wrong neg bits for %c", r.describe(s), 'A'+role))
		}
	}
	if !sameMatrixModifiers(&site.Inst, &s.Inst, how, row) {
		list = append(list, effects.wrong(r.subject(), "%v has the wrong formats, scale selectors, reuse bits or clamp", r.describe(s)))
	}
	return list
}

// holds reports whether an operand has the terms from first on.
func (r *replay) holds(o isa.Operand, first term) bool {
	for i := range o.Width {
		if !o.IsVGPR() || r.have[o.Reg+isa.Reg(i)] != first+term(i) {
			return false
		}
	}
	return true
}

// formats returns the formats of A and B in a WMMA that becomes f8f6f4 ones.
func formats(in *isa.Inst, how split) (a, b isa.MatrixFormat) {
	if how.rows == 2 {
		return isa.FP4, isa.FP4
	}
	return in.MatrixFormats()
}

func sameMatrixModifiers(was, is *isa.Inst, how split, row int) bool {
	if was.Clamp() != is.Clamp() {
		return false
	}
	if how.rows == 1 && !how.scale16 {
		const selects, unused = 3 << 11, 3 << 27 // LLVM sets the unused bits
		return is.Words[0]&(selects|reuseBits) == was.Words[0]&selects && (is.Words[1]&unused == unused || (is.Words[1]^was.Words[1])&unused == 0)
	}
	wantA, wantB := formats(was, how)
	if a, b := is.MatrixFormats(); a != wantA || b != wantB {
		return false
	}
	want := was.Words[0] & modifierBits &^ reuseBits
	if row == 1 {
		want |= scaleARow
	}
	return is.Family != isa.VOP3PX2 || is.Words[0]&modifierBits == want && (is.Words[1]^was.Words[1])&prefixScaleBits == 0
}
