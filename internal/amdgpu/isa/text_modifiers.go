package isa

import (
	"fmt"
	"slices"
	"strings"
)

// modifiers collects the words that follow an instruction's operands.
type modifiers struct{ strings.Builder }

func (m *modifiers) flag(set bool, name string) {
	if set {
		m.WriteString(" " + name)
	}
}

func (m *modifiers) number(name string, value int) {
	if value != 0 {
		fmt.Fprintf(m, " %s:%d", name, value)
	}
}

// choice adds the name for value, unless that is zero. Unnamed values are numbers.
func (m *modifiers) choice(prefix string, value uint32, names ...string) {
	if value != 0 && int(value) <= len(names) {
		m.WriteString(" " + prefix + names[value-1])
	} else {
		m.number(prefix[:strings.IndexByte(prefix, ':')], int(value))
	}
}

// list adds the low n bits, unless they equal usual.
func (m *modifiers) list(name string, bits, usual uint32, n int) {
	if (bits^usual)&(1<<n-1) != 0 {
		m.fields(name, bits, n, 1)
	}
}

// fields adds a list of the low n fields of a number.
func (m *modifiers) fields(name string, bits uint32, n, fieldBits int) {
	items := make([]string, n)
	for i := range items {
		items[i] = fmt.Sprint(bits >> (i * fieldBits) & (1<<fieldBits - 1))
	}
	fmt.Fprintf(m, " %s:[%s]", name, strings.Join(items, ","))
}

func (in Inst) modifierText() string {
	var m modifiers
	switch {
	case in.Op.IsMatrix():
		m.matrix(in)
	case in.Op.hasTruthTable():
		m.truthTable(in)
	case in.Family == VOP3:
		m.vop3(in)
	case in.Family == VOP3P:
		m.packed(in)
	case in.Family == DS && strings.Contains(in.Mnemonic(), "_2addr"):
		m.number("offset0", in.Offset()&255)
		m.number("offset1", in.Offset()>>8)
	case in.Family == DS:
		m.number("offset", in.Offset())
	case in.Family == SMEM:
		m.flag(in.ScaleOffset(), "scale_offset")
		m.cachePolicy(in)
	case in.Family > DS:
		m.memory(in)
	}
	if fields, ok := in.DPPFields(); ok {
		m.dpp(fields)
	}
	return m.String()
}

var dppRowControls = map[uint32]string{
	DPPRowShiftLeft: "row_shl", DPPRowShiftRight: "row_shr", DPPRowRotate: "row_ror",
	DPPRowShare: "row_share", DPPRowXorMask: "row_xmask",
}

func (m *modifiers) dpp(f DPPFields) {
	rowControl, hasCount := dppRowControls[f.Control&^0xf]
	switch {
	case f.DPP8:
		m.fields("dpp8", f.Control, 8, 3)
	case f.Control <= DPPLastQuadPerm:
		m.fields("quad_perm", f.Control, 4, 2)
	case f.Control == DPPRowMirror:
		m.WriteString(" row_mirror")
	case f.Control == DPPRowHalfMirror:
		m.WriteString(" row_half_mirror")
	case hasCount:
		fmt.Fprintf(m, " %s:%d", rowControl, f.Control&0xf)
	default:
		fmt.Fprintf(m, " dpp_ctrl:%#x", f.Control)
	}
	if !f.DPP8 {
		fmt.Fprintf(m, " row_mask:%#x bank_mask:%#x", f.RowMask, f.BankMask)
		m.flag(f.BoundControl, "bound_ctrl:1")
	}
	m.flag(f.FetchInactive, "fi:1")
}

func (in Inst) countSources() int {
	n := 0
	for _, a := range in.Op.args() {
		if Src0 <= a.role && a.role <= Src2 && a.flags&unprinted == 0 {
			n++
		}
	}
	return n
}

func (op Op) hasHalves() bool {
	return slices.ContainsFunc(op.args(), func(a arg) bool { return a.flags&half != 0 })
}

func (m *modifiers) vop3(in Inst) {
	if sel, ok := in.ByteSel(); ok {
		m.number("byte_sel", sel)
	} else if in.Op.hasHalves() {
		n, sel := in.countSources(), uint32(in.OpSel())
		m.list("op_sel", sel&(1<<n-1)|sel>>3<<n, 0, n+1)
	}
	m.flag(in.Clamp(), "clamp")
	m.WriteString([...]string{"", " mul:2", " mul:4", " div:2"}[in.OMod()])
}

func (m *modifiers) truthTable(in Inst) {
	const largestDecimal = 10
	if table := in.TruthTable(); table > largestDecimal {
		fmt.Fprintf(m, " bitop3:%#x", table)
	} else {
		m.number("bitop3", int(table))
	}
	m.list("op_sel", uint32(in.OpSel()), 0, 4)
}

func (m *modifiers) packed(in Inst) {
	w0, w1, n := in.Words[0], in.Words[1], in.countSources()
	usualHi := uint32(7)
	if strings.Contains(in.Mnemonic(), "_mix") {
		usualHi = 0
	}
	m.list("op_sel", uint32(in.OpSel()), 0, n)
	m.list("op_sel_hi", uint32(in.OpSelHi()), usualHi, n)
	m.list("neg_lo", w1>>29, 0, n)
	m.list("neg_hi", w0>>8, 0, n)
	m.flag(in.Clamp(), "clamp")
}

func (m *modifiers) matrix(in Inst) {
	if in.Op.is(hasFormats) {
		a, b := in.MatrixFormats()
		m.choice("matrix_a_fmt:MATRIX_FMT_", uint32(a), "BF8", "FP6", "BF6", "FP4")
		m.choice("matrix_b_fmt:MATRIX_FMT_", uint32(b), "BF8", "FP6", "BF6", "FP4")
	}
	first, second := in.Words[0], in.Words[1]
	if in.Family == VOP3PX2 {
		m.flag(in.flag(0, 11), "matrix_a_scale:MATRIX_SCALE_ROW1")
		m.flag(in.flag(1, 27), "matrix_b_scale:MATRIX_SCALE_ROW1")
		m.choice("matrix_a_scale_fmt:MATRIX_SCALE_FMT_", second>>29&3, "E5M3", "E4M3")
		m.choice("matrix_b_scale_fmt:MATRIX_SCALE_FMT_", first>>8&3, "E5M3", "E4M3")
	}
	if strings.HasPrefix(in.Mnemonic(), "v_swmmac") {
		m.number("index_key", int(first>>11&1))
	}
	if in.Op != V_WMMA_F32_16X16X128_F8F6F4 && in.Op != V_WMMA_F32_32X16X128_F4 {
		m.flag(in.flag(0, 13), "matrix_a_reuse")
		m.flag(in.flag(0, 14), "matrix_b_reuse")
	}
	w0, w1 := in.matrixWords()
	m.list("neg_lo", w1>>29, 0, 3)
	m.list("neg_hi", w0>>8, 0, 3)
	m.flag(in.Clamp(), "clamp")
}

func (m *modifiers) memory(in Inst) {
	var buffer BufferFlags
	if in.Family == Buffer {
		buffer = in.BufferFlags()
	}
	m.flag(buffer.Index, "idxen")
	m.flag(buffer.Offset, "offen")
	m.number("offset", in.Offset())
	m.flag(in.ScaleOffset(), "scale_offset")
	m.cachePolicy(in)
	m.flag(buffer.Status, "tfe")
}

func (m *modifiers) cachePolicy(in Inst) {
	policy := in.CachePolicy()
	// One hint has another name in the system scope.
	const bypassHint, systemScope = 3, 3
	bypass := policy.Hint == bypassHint && policy.Scope == systemScope
	hint, store := uint32(policy.Hint), strings.Contains(in.Mnemonic(), "_store")
	switch {
	case in.Op.is(atomic):
		m.choice("th:TH_ATOMIC_", hint, "RETURN", "NT", "NT_RETURN")
	case store && bypass:
		m.WriteString(" th:TH_STORE_BYPASS")
	case store:
		m.choice("th:TH_STORE_", hint, "NT", "HT", "WB", "NT_RT", "RT_NT", "NT_HT", "NT_WB")
	case bypass:
		m.WriteString(" th:TH_LOAD_BYPASS")
	default:
		m.choice("th:TH_LOAD_", hint, "NT", "HT", "LU", "NT_RT", "RT_NT", "NT_HT")
	}
	m.choice("scope:SCOPE_", uint32(policy.Scope), "SE", "DEV", "SYS")
	m.flag(policy.NonVolatile, "nv")
}
