package isa

// A Role is what an operand is for.
type Role uint8

// The roles. Implicit operands that a model needs have one too: a short
// compare's Dst, a short select's Src2, a carry's SDst and Src2, fmac's Src2.
// In fmamk and fmaak the result is always Src0*Src1 + Src2.
const (
	Dst  Role = iota // D of a WMMA
	SDst             // a carry out
	Src0             // A of a WMMA; the groups of a tensor descriptor are Src0 to Src3
	Src1             // B
	Src2             // C, or the index of a SWMMAC
	Src3
	ScaleA
	ScaleB
	VAddr
	SAddr // a base address or a buffer resource
	SOffset
	LDSAddr // of an asynchronous copy
	Data0
	Data1
	NumRoles
)

// A Kind is where an operand's value comes from.
type Kind uint8

// The kinds.
const (
	None     Kind = iota // no such operand, or "off"
	Register             // src_scc is the register SCC
	Constant             // inline
	Literal
	Special // an aperture, src_vccz and the like; Value is the operand code
)

// A Type says how an inline floating-point constant is represented.
type Type uint8

// The types.
const (
	B32 Type = iota
	B64
	F16
	BF16
)

// An Operand is a decoded operand. Operands are comparable.
type Operand struct {
	// Value holds the bits of a Constant or Literal: 64 if Type is B64, else 32.
	Value uint64
	// Reg is the first physical register, and Width counts the registers.
	Reg   Reg
	Width uint8
	Kind  Kind
	Type  Type
	Slot  Slot
	// Neg and Abs are the input modifiers. In VOP3P they are neg_lo and neg_hi.
	Neg, Abs bool
	// Half marks a 16-bit operand, and Hi one that is bits 31:16.
	Half, Hi bool
}

// IsVGPR reports whether o is one or more vector registers.
func (o Operand) IsVGPR() bool { return o.Kind == Register && o.Reg.IsVGPR() }

// Overlaps reports whether o and p share a register.
func (o Operand) Overlaps(p Operand) bool {
	return o.Kind == Register && p.Kind == Register && o.Reg < p.Reg+Reg(p.Width) && p.Reg < o.Reg+Reg(o.Width)
}

// An arg says where an opcode keeps one operand.
type arg struct {
	role              Role
	class             fieldClass
	word, shift, bits uint8
	width             uint8
	typ               Type
	slot              Slot
	flags             argFlags
}

type fieldClass uint8

const (
	sourceField      fieldClass = iota // an operand code
	vectorField                        // a VGPR's number
	pairField                          // half an SGPR's number
	otherParityField                   // half a VGPR's number; the low bit is the opposite of the other half's
	vccField                           // no bits: always vcc_lo
	literalField                       // no bits: always the literal
)

type argFlags uint8

const (
	half argFlags = 1 << iota
	tied          // both read and written
	unprinted
)

// Operand codes.
const (
	codeVCCLo        = uint32(VCCLo - S0)
	codeTTMP0        = uint32(TTMP0 - S0)
	codeNull         = uint32(Null - S0)
	codeZero         = 128
	codeMinusOne     = 193
	codeMinusSixteen = 208
	codeDPP8         = 233
	codeDPP8FI       = 234
	codeHalf         = 240 // 0.5, the first floating-point constant
	codeDPP16        = 250
	codeSCC          = 253
	codeLiteral64    = 254
	codeLiteral      = 255
	codeV0           = 256
)

// The operand codes of Kind Special, which an Operand holds as its Value.
const (
	SrcFlatScratchBaseLo = 230
	SrcFlatScratchBaseHi = 231
	SrcSharedBase        = 235
	SrcSharedLimit       = 236
	SrcPrivateBase       = 237
	SrcPrivateLimit      = 238
	SrcPopsExitingWaveID = 239
	SrcVCCZ              = 251
	SrcExecZ             = 252
)

// floatConstants holds 0.5, -0.5, 1, -1, 2, -2, 4, -4 and 1/(2*pi).
var floatConstants = [...][9]uint64{
	B32: {0x3f000000, 0xbf000000, 0x3f800000, 0xbf800000, 0x40000000, 0xc0000000, 0x40800000, 0xc0800000, 0x3e22f983},
	B64: {
		0x3fe0 << 48, 0xbfe0 << 48, 0x3ff0 << 48, 0xbff0 << 48, 0x4000 << 48, 0xc000 << 48, 0x4010 << 48, 0xc010 << 48,
		0x3fc45f306dc9c882,
	},
	F16:  {0x3800, 0xb800, 0x3c00, 0xbc00, 0x4000, 0xc000, 0x4400, 0xc400, 0x3118},
	BF16: {0x3f00, 0xbf00, 0x3f80, 0xbf80, 0x4000, 0xc000, 0x4080, 0xc080, 0x3e22},
}

// Operand returns the operand with role r in mode m, or one of Kind None.
// In UnknownMode VGPRs are given as if in bank 0. A dual instruction has
// operands only in its Halves.
func (in *Inst) Operand(r Role, m Mode) (o Operand) {
	a := in.Op.arg(r)
	if a == nil {
		return o
	}
	in.decodeOperand(&o, a, m)
	if o.Kind != None && in.Family.IsVALU() {
		in.addModifiers(a, &o)
	}
	return o
}

// Registers returns the registers of Operand, several times faster. There are none if it is of another Kind.
func (in *Inst) Registers(r Role, m Mode) (first Reg, count uint8) {
	a := in.Op.arg(r)
	if a == nil {
		return 0, 0
	}
	code, width := in.place(a)
	switch reg, ok := in.register(a, code, width, m); {
	case !ok || width == 0:
		return 0, 0
	case reg == SCC:
		return reg, 1
	default:
		return reg, width
	}
}

func (op Op) arg(r Role) *arg {
	args := op.args()
	for i := range args {
		if args[i].role == r {
			return &args[i]
		}
	}
	return nil
}

// bitsOf returns a's field as it is.
func (in *Inst) bitsOf(a *arg) uint32 {
	return in.Words[a.word&3] >> (a.shift & 31) & (1<<(a.bits&31) - 1)
}

// code returns a's field as an operand code.
func (in *Inst) code(a *arg) uint32 {
	v := in.bitsOf(a)
	switch a.class {
	case vectorField:
		return codeV0 + v
	case pairField:
		return v << 1
	case otherParityField:
		return codeV0 + v<<1 + ^in.Words[1]>>24&1
	case vccField:
		return codeVCCLo
	case literalField:
		if a.typ == B64 {
			return codeLiteral64
		}
		return codeLiteral
	}
	if a.role == Src0 && isDPP(v) && in.Family.takesDPP() {
		// The DPP word has the number of the VGPR.
		return codeV0 + in.extraWord()&255
	}
	return v
}

// hasExtraWord reports whether a literal or a DPP word follows the family's own words.
func (in *Inst) hasExtraWord() bool { return in.Size > 4*layouts[in.Family].words }

// extraWord returns the literal or the DPP word.
func (in *Inst) extraWord() uint32 { return in.Words[layouts[in.Family].words&3] }

// place returns a's operand code and width, which is zero if it is absent.
func (in *Inst) place(a *arg) (code uint32, width uint8) {
	code = in.code(a)
	if in.Family > DS || in.Op.is(hasFormats) {
		return code, in.variableWidth(a, code)
	}
	return code, a.width
}

// register returns the first register that an operand code names, if it names one.
func (in *Inst) register(a *arg, code uint32, width uint8, m Mode) (Reg, bool) {
	switch {
	case code >= codeV0:
		if in.keepsHalfInCode(a) {
			code &^= highHalf
		}
		return Reg(int(code-codeV0) + m.Bank(a.slot)*BankSize), true
	case code < codeZero:
		return scalarRegister(code, width), true
	}
	return SCC, code == codeSCC
}

// scalarRegister returns the first register of a tuple whose code is below codeZero.
func scalarRegister(code uint32, width uint8) Reg {
	if code < codeVCCLo || codeTTMP0 <= code && code < codeNull {
		// A pair is aligned to 2 and a longer tuple to 4, whatever the low bits hold.
		code &^= 1<<min(width-1, 2) - 1
	}
	return S0 + Reg(code)
}

// highHalf is the bit of a VGPR's number that the short encodings spend on 16-bit operands.
const highHalf = 128

func (in *Inst) keepsHalfInCode(a *arg) bool { return a.flags&half != 0 && in.Family <= VOPC }

// decodeOperand decodes a without its modifiers. It leaves o alone if a is absent.
func (in *Inst) decodeOperand(o *Operand, a *arg, m Mode) {
	code, width := in.place(a)
	if width == 0 {
		return
	}
	o.Kind, o.Width, o.Type, o.Slot, o.Half = Register, width, a.typ, NoSlot, a.flags&half != 0
	switch reg, ok := in.register(a, code, width, m); {
	case !ok:
		o.Kind, o.Value = in.value(code, a.typ)
	case reg.IsVGPR():
		o.Reg, o.Slot, o.Hi = reg, a.slot, in.keepsHalfInCode(a) && code&highHalf != 0
	case reg == SCC:
		o.Reg, o.Width = reg, 1
	default:
		o.Reg = reg
	}
}

func (in *Inst) value(code uint32, t Type) (Kind, uint64) {
	switch {
	case code < codeMinusOne:
		return Constant, uint64(code - codeZero)
	case code <= codeMinusSixteen && t == B64:
		return Constant, ^uint64(code - codeMinusOne)
	case code <= codeMinusSixteen:
		return Constant, uint64(^(code - codeMinusOne))
	case code-codeHalf < uint32(len(floatConstants[t])):
		return Constant, floatConstants[t][code-codeHalf]
	case code < codeLiteral64 || !in.hasExtraWord():
		return Special, uint64(code)
	}
	low := uint64(in.extraWord())
	switch {
	case t != B64:
		return Literal, low
	case code == codeLiteral64:
		return Literal, low | uint64(in.Words[(layouts[in.Family].words+1)&3])<<32
	case in.Op.is(doubleLiteral):
		return Literal, low << 32
	case in.Op.is(signedLiteral):
		return Literal, uint64(int32(low))
	}
	return Literal, low
}

// variableWidth returns a width that other fields decide; zero means absent.
func (in *Inst) variableWidth(a *arg, code uint32) uint8 {
	switch {
	case in.Op.is(hasFormats):
		return in.matrixWidth(a)
	case in.Family == Tensor:
		// A descriptor of two groups has null in the fields of the other two.
		if a.role >= Src2 && in.Words[2]>>16 == codeNull<<8|codeNull {
			return 0
		}
	case a.role == Dst && in.Op.is(atomic) && !in.atomicReturns():
		return 0
	case in.Family == Buffer:
		return in.bufferWidth(a)
	case a.role == SAddr && code == codeNull:
		return 0
	case a.role == VAddr && in.Family == Scratch:
		return uint8(bit(in.scratchHasVAddr()))
	case a.role == VAddr && !in.hasScalarBase():
		// The VGPRs hold a whole address, not an offset.
		return 2
	}
	return a.width
}

func (in *Inst) matrixWidth(a *arg) uint8 {
	formatA, formatB := in.MatrixFormats()
	switch a.role {
	case Src0:
		return formatA.width()
	case Src1:
		return formatB.width()
	}
	return a.width
}

func (in *Inst) bufferWidth(a *arg) uint8 {
	flags := in.BufferFlags()
	switch {
	case a.role == VAddr:
		return uint8(bit(flags.Index) + bit(flags.Offset))
	case a.class == vectorField && flags.Status && !in.Op.is(atomic):
		return a.width + 1
	}
	return a.width
}
