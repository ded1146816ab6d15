package isa

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// ErrUnknownMode says that an instruction could not be built without knowing the Mode.
var ErrUnknownMode = errors.New("the replacement depends on the VGPR bank mode, which is unknown here")

// Fit builds the shortest encoding of op's mnemonic that holds the operands.
// They come in assembly order, vcc_lo included, and VGPRs are physical registers.
// The Mode that it returns is m with the banks that the instruction needs.
func Fit(op Op, m Mode, operands ...Operand) (in Inst, needs Mode, err error) {
	// The table keeps the encodings of a mnemonic together, the shortest first.
	for encoding := op.Base(); ; encoding++ {
		in, needs, err = Encode(encoding).Refit(m, operands...)
		isLast := int(encoding)+1 == len(rows) || (encoding+1).Base() != op.Base()
		if err == nil || isLast {
			return in, needs, err
		}
	}
}

// Refit is Fit for an instruction whose opcode, modifiers and immediates are already set.
func (in Inst) Refit(m Mode, operands ...Operand) (Inst, Mode, error) {
	var buf [NumRoles]*arg
	args := in.Op.appendPrintedArgs(buf[:0])
	if len(args) != len(operands) {
		return Inst{}, m, fmt.Errorf("%s takes %d operands, not %d", in.Mnemonic(), len(args), len(operands))
	}
	op := in.Op
	for i, a := range args {
		o := &operands[i]
		if !in.trySet(a, o) {
			return Inst{}, m, misfit{op, i}
		}
		switch {
		case !o.IsVGPR():
		case m != UnknownMode && a.slot != NoSlot:
			m = m.WithBank(a.slot, o.Reg.Bank())
		case m == UnknownMode && (a.slot != o.Slot || int(o.Reg)+int(o.Width) > BankSize):
			// Only an operand that stays in its slot and bank is right in any mode.
			return Inst{}, m, ErrUnknownMode
		}
	}
	in.classify()
	// Reading the operands back catches all else: a second literal, a tuple that
	// is misaligned, a modifier for which the encoding has no bit.
	for i, a := range args {
		if in.Op != op || !in.holds(a, &operands[i], m) {
			return Inst{}, m, misfit{op, i}
		}
	}
	if in.Family.IsVALU() && !op.IsMatrix() && !fitsScalarBus(args, operands) {
		return Inst{}, m, fmt.Errorf("%s cannot read so many scalar values", op.Mnemonic())
	}
	return in, m, nil
}

// A misfit is an operand, counted from zero, that an opcode cannot take.
type misfit struct {
	op      Op
	operand int
}

func (e misfit) Error() string {
	return fmt.Sprintf("no encoding of %s can hold what is given as its operand %d", e.op.Mnemonic(), e.operand+1)
}

func (op Op) appendPrintedArgs(list []*arg) []*arg {
	args := op.args()
	for i := range args {
		if args[i].flags&unprinted == 0 {
			list = append(list, &args[i])
		}
	}
	return list
}

// trySet reports false if the operand is of a kind that the field has no code for.
func (in *Inst) trySet(a *arg, o *Operand) bool {
	switch {
	case a.class == vccField, a.class == vectorField && o.Kind == None:
		return true
	case (o.Neg || o.Abs) && !in.Op.TakesSign(), !in.hasRoomFor(a, o):
		return false
	}
	if in.Family == VOP3 && a.flags&half != 0 {
		const firstOpSel, dstOpSel = 11, 14
		if a.role == Dst {
			in.setBits(0, dstOpSel, 1, bit(o.Hi))
		} else {
			in.setBits(0, firstOpSel+uint8(a.role-Src0), 1, bit(o.Hi))
		}
	}
	return in.setField(a, o)
}

// hasRoomFor reports false for a literal in the families that cannot have one.
func (in *Inst) hasRoomFor(a *arg, o *Operand) bool {
	_, inline := inlineCode(o.Value, a.typ)
	needsLiteral := o.Kind == Literal || o.Kind == Constant && !inline
	return !needsLiteral || in.Family <= VOP3P
}

// TakesSign reports whether op's sources can be negated, which those of integer opcodes cannot.
func (op Op) TakesSign() bool {
	name := op.Mnemonic()
	isFloat := func(suffix string) bool { return strings.HasSuffix(name, suffix) }
	return op.IsMatrix() || op.Base() == V_CNDMASK_B32 || slices.ContainsFunc([]string{"f16", "f32", "f64"}, isFloat)
}

// holds reports whether a's field decodes to want. A Width of 1 stands for any.
func (in *Inst) holds(a *arg, want *Operand, m Mode) bool {
	var got Operand
	in.decodeOperand(&got, a, m)
	if got.Kind != None && in.Family.IsVALU() {
		in.addModifiers(a, &got)
	}
	if got.Neg != want.Neg || got.Abs != want.Abs || got.Hi != want.Hi {
		return false
	}
	switch want.Kind {
	case Register:
		isAligned := !got.IsVGPR() || got.Width == 1 || got.Reg%2 == 0
		return got.Kind == Register && got.Reg == want.Reg && isAligned && (want.Width == 1 || want.Width == got.Width)
	case Constant, Literal:
		sameValue := got.Value == want.Value || got.Type != B64 && uint32(got.Value) == uint32(want.Value)
		return (got.Kind == Constant || got.Kind == Literal) && sameValue
	}
	return got.Kind == want.Kind && got.Value == want.Value
}

// fitsScalarBus reports whether a vector instruction has at most two different
// sources that are neither VGPRs nor inline constants.
func fitsScalarBus(args []*arg, operands []Operand) bool {
	const busWidth = 2
	var buf [NumRoles]Operand
	seen := buf[:0]
	for i, o := range operands {
		_, inline := inlineCode(o.Value, args[i].typ)
		if args[i].role <= SDst || o.IsVGPR() || o.Kind == Constant && inline {
			continue
		}
		if source := (Operand{Reg: o.Reg, Value: o.Value}); !slices.Contains(seen, source) {
			seen = append(seen, source)
		}
	}
	return len(seen) <= busWidth
}

// WithOffset returns a memory instruction with another immediate offset, unless its field cannot hold that.
func (in Inst) WithOffset(offset int) (Inst, bool) {
	switch in.Family {
	case DS:
		in.setBits(0, 0, 16, uint32(offset))
	case SMEM:
		in.setBits(1, 0, 24, uint32(offset))
	case Flat, Scratch, Global, Buffer:
		in.setBits(2, 8, 24, uint32(offset))
	}
	return in, in.Offset() == offset
}

// Unpair returns one of a dual instruction's Halves as an instruction of its own, which runs in the same mode.
func (in Inst) Unpair(m Mode) (Inst, error) {
	base := in.Op.Base()
	if !rows[base].family.IsVALU() {
		return Inst{}, fmt.Errorf("%s exists only as half of a dual instruction", in.Mnemonic())
	}
	var operands []Operand
	for _, a := range base.appendPrintedArgs(nil) {
		operands = append(operands, in.Operand(a.role, m))
	}
	single, needs, err := Fit(base, m, operands...)
	if err == nil && needs != m {
		err = fmt.Errorf("%s takes its banks from other slots than %s", base.Mnemonic(), in.Mnemonic())
	}
	single.Addr = in.Addr
	return single, err
}
