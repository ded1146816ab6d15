package space

import (
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// partsOf returns the halves of a dual instruction, or else the instruction.
func partsOf(in isa.Inst) []isa.Inst {
	if x, y, isDual := in.Halves(); isDual {
		return []isa.Inst{x, y}
	}
	return []isa.Inst{in}
}

func nameHas(op isa.Op, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(op.Mnemonic(), part) })
}

// canStandAlone reports whether an opcode can be put anywhere in a kernel, and be followed by more code.
func canStandAlone(op isa.Op) bool {
	isJump := op.Flow() != isa.Next || nameHas(op, "_pc_")
	// The table has these for the decoder's sake: the prefix of a scaled WMMA, and the WMMAs of gfx12.
	isForeign := nameHas(op, "_ld_scale", "_iu4", "_16x16x16_") || isSparse(op) && nameHas(op, "_16x16x32_")
	return !isJump && !isForeign && op != isa.S_SET_VGPR_MSB
}

// replayMode is hwreg(MODE, 25, 1), which a compiler sets at every kernel's entry.
const replayMode = uint16(isa.HwregMode) | 25<<6

// The barriers that need no setting up.
const (
	workgroupBarrier = 0xffffffff
	clusterBarrier   = 0xfffffffd
)

func isBarrierSignal(op isa.Op) bool {
	return op == isa.S_BARRIER_SIGNAL || op == isa.S_BARRIER_SIGNAL_ISFIRST
}

// plain returns an opcode with no modifiers, and with the lowest registers that do not overlap.
func plain(op isa.Op) (isa.Inst, bool) {
	in := isa.Plain(op)
	switch {
	case op == isa.S_CLAUSE:
		return in.WithImm(1), true
	case isBarrierSignal(op):
		return in.Try(isa.Src0, isa.Const(workgroupBarrier))
	case op == isa.S_SETREG_B32 || op == isa.S_SETREG_IMM32_B32 || op == isa.S_GETREG_B32:
		in = in.WithImm(replayMode)
	}
	registers := allocator{nextVector: isa.V0, nextScalar: isa.S0}
	for i, part := range partsOf(in) {
		for _, field := range part.Op.Fields() {
			if in.Family == isa.VOPD3 && field.Role == isa.Dst {
				field.Width = 2 // With both destinations even, the assembler cannot choose the short encoding.
			}
			choice := registers.take(field, field.Vector).Operand()
			if part.Op != op && field.Role != isa.Dst {
				choice = isa.Const(0) // It is the source of the move that completes a dual instruction.
			}
			// A field may be switched off by another, which isValid sees to.
			in, _ = setRegister(partsOf(in)[i], field.Role, choice)
		}
	}
	return in, isValid(in, 0)
}

// setRegister is Inst.Try, but takes the next register where a dual instruction's destinations must differ in parity.
func setRegister(part isa.Inst, role isa.Role, o isa.Operand) (isa.Inst, bool) {
	in, ok := part.Try(role, o)
	if !ok && part.Family == isa.VOPD {
		o.Reg ^= 1
		return part.Try(role, o)
	}
	return in, ok
}

// An allocator hands out registers that do not overlap, in rising order.
type allocator struct {
	nextVector, nextScalar isa.Reg
}

func (a *allocator) take(field isa.Field, vector bool) isa.Reg {
	next, alignment := &a.nextVector, isa.Reg(min(field.Width, 2))
	if !vector {
		next = &a.nextScalar
		if field.Width > 2 {
			alignment = 4
		}
	}
	first := (*next + alignment - 1) / alignment * alignment
	*next = first + isa.Reg(field.Width)
	return first
}

// scatter gives an instruction other registers of the same kinds, which do not overlap.
func scatter(in isa.Inst, rng *rand.Rand) (isa.Inst, bool) {
	if in.Op == isa.V_DUAL {
		return in, true
	}
	// Most start low, so that neighbours share registers. From v128 up, a 16-bit operand needs a longer encoding.
	registers := allocator{
		nextVector: isa.V0 + isa.Reg(rng.IntN(pick(rng, 1, 8, 8, 40, 170))),
		nextScalar: isa.S0 + isa.Reg(rng.IntN(pick(rng, 1, 8, 8, 70))),
	}
	fields := in.Op.Fields()
	for _, i := range rng.Perm(len(fields)) {
		old := in.Operand(fields[i].Role, 0)
		if old.Kind != isa.Register || !old.IsVGPR() && !old.Reg.IsSGPR() {
			continue
		}
		var ok bool
		if in, ok = in.Try(fields[i].Role, registers.take(fields[i], old.IsVGPR()).Operand()); !ok {
			return in, false
		}
		registers.nextVector += isa.Reg(pick(rng, 0, 0, 1, 2))
	}
	return in, true
}

// isValid reports whether the hardware can run an instruction in a mode.
func isValid(in isa.Inst, mode isa.Mode) bool {
	for _, part := range partsOf(in) {
		for _, field := range part.Op.Fields() {
			o := part.Operand(field.Role, mode)
			isMisaligned := o.Width > 1 && o.Reg%2 != 0
			if o.IsVGPR() && (isMisaligned || int(o.Reg)+int(o.Width) > isa.NumVGPRs) {
				return false
			}
		}
	}
	if in.Op.IsMatrix() {
		return resultStandsApart(in, mode)
	}
	if reads, writes := in.Regs(mode); in.Family == isa.SMEM && reads.Overlaps(&writes) {
		return false // Beside another scalar load, a replay would read what it has written.
	}
	// An offset can be scaled only if it is one, and not a whole address.
	scalesAddress := in.ScaleOffset() && in.Operand(isa.SAddr, 0).Kind == isa.None
	return in.Op != isa.Unknown && !scalesAddress && in.FitsScalarBus()
}

// resultStandsApart reports whether a WMMA's D overlaps no source, but for being the very same as C.
// The hardware writes D while it still reads.
func resultStandsApart(in isa.Inst, mode isa.Mode) bool {
	d := in.Operand(isa.Dst, mode)
	for _, field := range in.Op.Fields()[1:] {
		source := in.Operand(field.Role, mode)
		accumulates := field.Role == isa.Src2 && source.Reg == d.Reg && source.Width == d.Width
		if source.Overlaps(d) && !accumulates {
			return false
		}
	}
	return true
}

// A kind is a sort of operand other than a plain VGPR.
type kind struct {
	name string
	is   func(isa.Operand) bool
	draw func(*rand.Rand) isa.Operand
	// fits reports whether an opcode accepts it in a field that has a code for it.
	fits func(isa.Inst, isa.Field) bool
}

func registerKind(name string, first isa.Reg, fits func(isa.Inst, isa.Field) bool) kind {
	return kind{
		name: name, fits: fits,
		is:   func(o isa.Operand) bool { return o.Kind == isa.Register && o.Reg == first },
		draw: func(*rand.Rand) isa.Operand { return first.Operand() },
	}
}

var kinds = []kind{
	{
		name: "sgpr",
		is:   func(o isa.Operand) bool { return o.Kind == isa.Register && o.Reg.IsSGPR() },
		draw: func(rng *rand.Rand) isa.Operand { return (isa.S0 + isa.Reg(2*rng.IntN(pick(rng, 8, 50)))).Operand() },
		fits: func(in isa.Inst, f isa.Field) bool { return f.Vector && takesScalar(in, f) },
	},
	registerKind("vcc", isa.VCCLo, takesScalar),
	registerKind("m0", isa.M0, func(in isa.Inst, f isa.Field) bool {
		return isBarrierSignal(in.Op) || takesValue(in, f) && f.Width == 1 && !in.Op.IsMatrix()
	}),
	registerKind("exec", isa.ExecLo, func(in isa.Inst, f isa.Field) bool { return takesValue(in, f) && !in.Op.IsMatrix() }),
	registerKind("ttmp", isa.TTMP0, func(in isa.Inst, f isa.Field) bool { return f.Role == isa.SAddr && takesScalar(in, f) }),
	{
		name: "off",
		is:   func(o isa.Operand) bool { return o.Kind == isa.None },
		draw: func(*rand.Rand) isa.Operand { return isa.Operand{} },
		fits: func(in isa.Inst, f isa.Field) bool {
			return f.Role == isa.SAddr && isFlatLike(in) && in.Op.Fields()[0].Vector && !nameHas(in.Op, "addtid")
		},
	},
	{
		name: "constant",
		is:   func(o isa.Operand) bool { return o.Kind == isa.Constant },
		draw: func(rng *rand.Rand) isa.Operand {
			return isa.Const(pick[uint64](rng, 0, 0, 1, 64, 1<<64-1, f32One, f32MinusTwo))
		},
		fits: func(in isa.Inst, f isa.Field) bool { return takesValue(in, f) || isAddend(in, f) },
	},
	{
		name: "literal",
		is:   func(o isa.Operand) bool { return o.Kind == isa.Literal },
		draw: func(rng *rand.Rand) isa.Operand {
			return isa.Const(pick[uint64](rng, 0x1234, 0x42280000, 0x7f800000, 0xc2280000, uint64(rng.Uint32())))
		},
		// The text of a literal does not say which half of a double it is.
		fits: func(in isa.Inst, f isa.Field) bool {
			return takesValue(in, f) && !in.Op.IsMatrix() && !nameHas(in.Op, "f64")
		},
	},
	{
		name: "special",
		is:   func(o isa.Operand) bool { return o.Kind == isa.Special },
		draw: func(rng *rand.Rand) isa.Operand {
			return isa.Operand{Kind: isa.Special, Value: pick[uint64](rng, isa.SrcFlatScratchBaseLo, isa.SrcSharedBase)}
		},
		fits: func(in isa.Inst, f isa.Field) bool { return takesValue(in, f) && !in.Op.IsMatrix() },
	},
}

const f32One, f32MinusTwo = 0x3f800000, 0xc0000000

func isFlatLike(in isa.Inst) bool {
	return in.Family == isa.Flat || in.Family == isa.Global || in.Family == isa.Scratch
}

func isAddend(in isa.Inst, f isa.Field) bool {
	return in.Op.IsMatrix() && f.Role == isa.Src2 && !isSparse(in.Op)
}

func isSparse(op isa.Op) bool { return nameHas(op, "v_swmmac") }

func takesScalar(in isa.Inst, f isa.Field) bool {
	if in.Op.IsMatrix() {
		return f.Role == isa.ScaleA || f.Role == isa.ScaleB
	}
	// These move data between lanes or registers, so each of their operands is of one kind.
	isParticular := nameHas(in.Op, "lane", "movrel", "swap", "barrier", "sendmsg", "cvt_scale_")
	isPackedPair := in.Family == isa.VOP3P && f.Width == 2
	return f.Scalar && f.Width <= 2 && !isPackedPair && !isParticular
}

func takesValue(in isa.Inst, f isa.Field) bool {
	isLaneMask := in.Family.IsVALU() && !f.Vector
	return f.Value && takesScalar(in, f) && !isLaneMask
}
