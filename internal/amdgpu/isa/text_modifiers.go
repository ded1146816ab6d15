package isa

import (
	"fmt"
	"slices"
	"strings"
)

// modifiers collects the words that follow an instruction's operands.
type modifiers struct{ strings.Builder }

func (m *modifiers) flag(set uint32, name string) {
	if set&1 != 0 {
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
	if (bits^usual)&(1<<n-1) == 0 {
		return
	}
	items := make([]string, n)
	for i := range items {
		items[i] = fmt.Sprint(bits >> i & 1)
	}
	fmt.Fprintf(m, " %s:[%s]", name, strings.Join(items, ","))
}

func (in Inst) modifierText() string {
	var m modifiers
	switch {
	case in.Op.IsMatrix():
		m.matrix(in)
	case in.Family == VOP3:
		m.vop3(in)
	case in.Family == VOP3P:
		m.packed(in)
	case in.Family == DS && strings.Contains(in.Mnemonic(), "_2addr"):
		m.number("offset0", in.Offset()&255)
		m.number("offset1", in.Offset()>>8)
	case in.Family == DS:
		m.number("offset", in.Offset())
	case in.Family > DS:
		m.memory(in)
	}
	if control, ok := in.DPP(); ok {
		fmt.Fprintf(&m, " dpp:%#x", control>>8)
	}
	return m.String()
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
	m.flag(bit(in.Clamp()), "clamp")
	m.WriteString([...]string{"", " mul:2", " mul:4", " div:2"}[in.OMod()])
}

func (m *modifiers) packed(in Inst) {
	w0, w1, n := in.Words[0], in.Words[1], in.countSources()
	usualHi := uint32(7)
	if strings.Contains(in.Mnemonic(), "_mix") {
		usualHi = 0
	}
	m.list("op_sel", w0>>11, 0, n)
	m.list("op_sel_hi", w1>>27&3|w0>>12&4, usualHi, n)
	m.list("neg_lo", w1>>29, 0, n)
	m.list("neg_hi", w0>>8, 0, n)
	m.flag(bit(in.Clamp()), "clamp")
}

func (m *modifiers) matrix(in Inst) {
	if in.Op.is(hasFormats) {
		a, b := in.MatrixFormats()
		m.choice("matrix_a_fmt:MATRIX_FMT_", uint32(a), "BF8", "FP6", "BF6", "FP4")
		m.choice("matrix_b_fmt:MATRIX_FMT_", uint32(b), "BF8", "FP6", "BF6", "FP4")
	}
	first, second := in.Words[0], in.Words[1]
	if in.Family == VOP3PX2 {
		m.flag(first>>11, "matrix_a_scale:MATRIX_SCALE_ROW1")
		m.flag(second>>27, "matrix_b_scale:MATRIX_SCALE_ROW1")
		m.choice("matrix_a_scale_fmt:MATRIX_SCALE_FMT_", second>>29&3, "E5M3", "E4M3")
		m.choice("matrix_b_scale_fmt:MATRIX_SCALE_FMT_", first>>8&3, "E5M3", "E4M3")
	}
	if strings.HasPrefix(in.Mnemonic(), "v_swmmac") {
		m.number("index_key", int(first>>11&1))
	}
	if in.Op != V_WMMA_F32_16X16X128_F8F6F4 && in.Op != V_WMMA_F32_32X16X128_F4 {
		m.flag(first>>13, "matrix_a_reuse")
		m.flag(first>>14, "matrix_b_reuse")
	}
	w0, w1 := in.matrixWords()
	m.list("neg_lo", w1>>29, 0, 3)
	m.list("neg_hi", w0>>8, 0, 3)
	m.flag(bit(in.Clamp()), "clamp")
}

func (m *modifiers) memory(in Inst) {
	w1 := in.Words[1]
	if in.Family == Buffer {
		m.flag(w1>>31, "idxen")
		m.flag(w1>>30, "offen")
	}
	m.number("offset", in.Offset())
	if in.Family < Buffer {
		m.flag(w1>>16, "scale_offset")
	}
	const system = 3
	switch hint, scope := w1>>20&7, w1>>18&3; {
	case in.Op.is(atomic):
		m.choice("th:TH_ATOMIC_", hint, "RETURN", "NT", "NT_RETURN")
	case strings.Contains(in.Mnemonic(), "_store") && (hint != 3 || scope != system):
		m.choice("th:TH_STORE_", hint, "NT", "HT", "WB", "NT_RT", "RT_NT", "NT_HT", "NT_WB")
	case strings.Contains(in.Mnemonic(), "_store"):
		m.WriteString(" th:TH_STORE_BYPASS")
	case hint == 3 && scope == system:
		m.WriteString(" th:TH_LOAD_BYPASS")
	default:
		m.choice("th:TH_LOAD_", hint, "NT", "HT", "LU", "NT_RT", "RT_NT", "NT_HT")
	}
	m.choice("scope:SCOPE_", w1>>18&3, "SE", "DEV", "SYS")
	m.flag(in.Words[0]>>7, "nv")
}
