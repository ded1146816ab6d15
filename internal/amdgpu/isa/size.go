package isa

// A shape is what the top nine bits of an instruction say about its size.
// Looking that up, where branches would be mispredicted, halves the cost of a sweep.
type shape struct {
	family Family
	size   uint8 // without a literal or DPP word
	// The source fields that can add to it. The first is also the one that selects DPP.
	sources [3]sourceBits
}

// sourceBits locates a field in the first two words. A zero mask means none.
type sourceBits struct {
	shift uint8
	mask  uint16
}

var shapes = func() (table [512]shape) {
	for top := range table {
		table[top] = shapeOf(uint32(top) << 23)
	}
	return table
}()

func shapeOf(w0 uint32) shape {
	var (
		scalar  = [3]sourceBits{1: {0, 255}, 2: {8, 255}}
		vector  = [3]sourceBits{{0, 511}}
		vector3 = [3]sourceBits{{32, 511}, {41, 511}, {50, 511}}
	)
	switch op, scalarOp := w0>>25, w0>>23&127; {
	case op == 0x2c || op == 0x2d || op == 0x37 || op == 0x38: // fmamk and fmaak
		return shape{family: VOP2, size: 8}
	case op == 0x23 || op == 0x24: // the same for f64
		return shape{family: VOP2, size: 12}
	case op < 0x3e:
		return shape{VOP2, 4, vector}
	case op == 0x3e:
		return shape{VOPC, 4, vector}
	case op == 0x3f:
		return shape{VOP1, 4, vector}
	case w0>>30 == 3:
	case scalarOp == 0x7f:
		return shape{family: SOPP, size: 4}
	case scalarOp == 0x7e:
		return shape{SOPC, 4, scalar}
	case scalarOp == 0x7d:
		return shape{SOP1, 4, [3]sourceBits{1: {0, 255}}}
	case scalarOp == 0x73: // s_setreg_imm32_b32
		return shape{family: SOPK, size: 8}
	case scalarOp >= 0x60:
		return shape{family: SOPK, size: 4}
	case scalarOp == 0x45 || scalarOp == 0x46: // s_fmaak_f32, s_fmamk_f32
		return shape{family: SOP2, size: 8}
	default:
		return shape{SOP2, 4, scalar}
	}
	switch w0 >> 26 {
	case 0x31:
		return shape{family: Buffer, size: 12}
	case 0x32:
		return shape{VOPD, 8, [3]sourceBits{1: {0, 511}, 2: {32, 511}}}
	case 0x34:
		return shape{family: Tensor, size: 12}
	case 0x35:
		return shape{VOP3, 8, vector3}
	case 0x36:
		return shape{family: DS, size: 8}
	case 0x3d:
		return shape{family: SMEM, size: 8}
	}
	switch w0 >> 24 {
	case 0xcc:
		return shape{VOP3P, 8, vector3}
	case 0xcf:
		return shape{family: VOPD3, size: 12}
	case 0xec, 0xed, 0xee:
		return shape{family: Flat + Family(w0>>24&3), size: 12}
	}
	return shape{family: NoFamily, size: 4}
}

// By operand code: the bytes that a literal adds, and that the first source of a vector instruction does.
var (
	literalSize     = [512]uint8{codeLiteral64: 8, codeLiteral: 4}
	firstSourceSize = [512]uint8{codeLiteral64: 8, codeLiteral: 4, codeDPP8: 4, codeDPP8FI: 4, codeDPP16: 4}
)

// measure returns the family and the size in bytes of the instruction that starts w.
func measure(w *[4]uint32) (Family, uint8) {
	w0 := w[0]
	s, both := &shapes[w0>>23], uint64(w0)|uint64(w[1])<<32
	code := func(i int) uint16 { return uint16(both>>(s.sources[i].shift&63)) & s.sources[i].mask & 511 }
	extra := max(firstSourceSize[code(0)], literalSize[code(1)], literalSize[code(2)])
	switch x, y := w0>>22&15, w0>>17&31; {
	case (w0>>16 == scalePrefix || w0>>16 == scale16Prefix) && (w[2]>>16 == 0xcc33 || w[2]>>16 == 0xcc88):
		return VOP3PX2, 16
	case s.family == VOPD && (x == 1 || x == 2 || y == 1 || y == 2): // fmaak, fmamk
		return VOPD, 12
	case w0&0xff80fe00 == 0xbe804c00: // s_sendmsg_rtn has a message in its source field
		return SOP1, 4
	}
	return s.family, s.size + extra
}
