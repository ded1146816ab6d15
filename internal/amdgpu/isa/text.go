package isa

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// String returns the instruction as llvm-objdump prints it in mode 0. The
// operands always agree; rarer modifiers are left out or given as numbers.
func (in Inst) String() string { return in.Text(0) }

// Text is String in mode m: a VGPR outside bank 0 reads v2 /*v258*/.
func (in Inst) Text(m Mode) string {
	switch in.Op {
	case Unknown:
		words := make([]string, in.Size/4)
		for i := range words {
			words[i] = fmt.Sprintf("0x%08x", in.Words[i])
		}
		return ".long " + strings.Join(words, ", ")
	case V_DUAL:
		x, y, _ := in.Halves()
		return x.Text(m) + " :: " + y.Text(m)
	}
	name := in.Op.String()
	if _, dpp := in.DPP(); dpp && in.hasExtraWord() {
		name = in.Mnemonic()
		if in.Family >= VOP3 {
			name += "_e64"
		}
		name += "_dpp"
	}
	if operands := in.operandTexts(m); len(operands) > 0 {
		name += " " + strings.Join(operands, ", ")
	}
	return name + in.modifierText()
}

func (in Inst) operandTexts(m Mode) []string {
	var texts []string
	for _, a := range in.Op.args() {
		o := in.Operand(a.role, m)
		// An absent operand is printed as "off", but for these.
		leftOutIfAbsent := a.role == Dst || in.Family == Tensor || in.Family == Flat
		if a.flags&unprinted != 0 || o.Kind == None && leftOutIfAbsent {
			continue
		}
		// In these cases the bits are printed after the operands, as a list or a table.
		if in.Family == VOP3P || in.Family == VOP3PX2 || in.Op.hasTruthTable() {
			o.Neg, o.Abs = false, false
		}
		o.Hi = o.Hi && in.Family != VOP3
		texts = append(texts, o.String())
	}
	switch in.Family {
	case SOPP:
		return in.appendProgramImmediate(texts)
	case SOPK:
		return in.addConstantImmediate(texts)
	case SMEM:
		return in.addScalarOffset(texts)
	}
	return texts
}

// addScalarOffset prints a scalar load's immediate after its offset register, or in the place of a null one.
func (in Inst) addScalarOffset(texts []string) []string {
	last := len(texts) - 1
	switch {
	case last < 0:
	case isReg(in.Operand(SOffset, 0), Null):
		texts[last] = fmt.Sprintf("%#x", in.Offset())
	default:
		texts[last] += fmt.Sprintf(" offset:%#x", in.Offset())
	}
	return texts
}

func (in Inst) appendProgramImmediate(texts []string) []string {
	imm := in.Imm()
	switch {
	case in.Op.is(noImmediate) || in.Op == S_ENDPGM && imm == 0:
		return texts
	case in.Flow() != Next || imm <= 64 && !in.Op.is(hexImmediate):
		return append(texts, strconv.Itoa(int(imm)))
	}
	return append(texts, fmt.Sprintf("%#x", imm))
}

var hwregNames = [NumHwregs]string{
	HwregMode: "HW_REG_WAVE_MODE", HwregStatus: "HW_REG_WAVE_STATUS", HwregIBStatus2: "HW_REG_IB_STS2",
}

// String returns the field in assembly syntax.
func (f HwregField) String() string {
	name := cmp.Or(hwregNames[f.Reg], strconv.Itoa(int(f.Reg)))
	if f.Offset == 0 && f.Size == 32 {
		return "hwreg(" + name + ")"
	}
	return fmt.Sprintf("hwreg(%s, %d, %d)", name, f.Offset, f.Size)
}

func (in Inst) addConstantImmediate(texts []string) []string {
	imm, hwreg := in.Imm(), in.HwregField().String()
	switch in.Op {
	case S_GETREG_B32:
		return append(texts, hwreg)
	case S_SETREG_B32, S_SETREG_IMM32_B32:
		return slices.Insert(texts, 0, hwreg)
	case S_CALL_I64:
		return append(texts, strconv.Itoa(int(imm)))
	}
	return append(texts, fmt.Sprintf("%#x", imm))
}

var (
	floatNames   = [...]string{"0.5", "-0.5", "1.0", "-1.0", "2.0", "-2.0", "4.0", "-4.0", "0.15915494"}
	specialNames = [256]string{
		SrcFlatScratchBaseLo: "src_flat_scratch_base_lo",
		SrcFlatScratchBaseHi: "src_flat_scratch_base_hi",
		SrcSharedBase:        "src_shared_base",
		SrcSharedLimit:       "src_shared_limit",
		SrcPrivateBase:       "src_private_base",
		SrcPrivateLimit:      "src_private_limit",
		SrcPopsExitingWaveID: "src_pops_exiting_wave_id",
		SrcVCCZ:              "src_vccz",
		SrcExecZ:             "src_execz",
	}
)

// String returns the operand in assembly syntax.
func (o Operand) String() string {
	text := o.bareText()
	if o.Abs {
		text = "|" + text + "|"
	}
	switch {
	case o.Neg && !o.Abs && (o.Kind == Constant || o.Kind == Literal):
		return "neg(" + text + ")"
	case o.Neg:
		return "-" + text
	}
	return text
}

func (o Operand) bareText() string {
	switch o.Kind {
	case None:
		return "off"
	case Special:
		if name := specialNames[uint8(o.Value)]; name != "" {
			return name
		}
		return fmt.Sprintf("src_%d", o.Value)
	case Register:
		if !o.IsVGPR() {
			return tupleText(o.Reg, o.Width)
		}
		text := tupleText(o.Reg%BankSize, o.Width)
		if o.Hi {
			text += ".h"
		}
		if o.Reg >= BankSize {
			text += " /*" + tupleText(o.Reg, o.Width) + "*/"
		}
		return text
	}
	switch code, inline := inlineCode(o.Value, o.Type); {
	case !inline:
		return fmt.Sprintf("%#x", o.Value)
	case code >= codeHalf:
		return floatNames[code-codeHalf]
	}
	return strconv.Itoa(int(int32(o.Value)))
}

func tupleText(r Reg, width uint8) string {
	switch prefix, n := r.numbered(); {
	case r == SCC:
		return "src_scc"
	case width > 1 && prefix != "":
		return fmt.Sprintf("%s[%d:%d]", prefix, n, n+int(width)-1)
	case width > 1:
		return strings.TrimSuffix(r.String(), "_lo")
	}
	return r.String()
}
