package machine

import (
	"strings"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

func compileALU(in isa.Inst, mode isa.Mode) (Step, error) {
	alu, err := newALUStep(in, mode)
	if err != nil {
		return Step{}, err
	}
	step := Step{run: alu.run}
	for _, p := range alu.parts {
		if p.is(unknown) {
			return Step{}, errOpcode
		}
		if p.givesFloat() {
			step.floats = append(step.floats, Float{Reg: p.dst.reg, Shift: p.dst.shift, Bits: p.result.bits, format: p.result})
		}
	}
	return step, nil
}

func newALUStep(in isa.Inst, mode isa.Mode) (*aluStep, error) {
	step := &aluStep{scalar: in.Family.IsScalar()}
	for _, half := range halves(in) {
		whole, err := newPart(half, mode)
		if err != nil {
			return nil, err
		}
		parts := whole.split(half)
		for i := range parts {
			if err := parts[i].checkSources(); err != nil {
				return nil, err
			}
		}
		step.parts = append(step.parts, parts...)
	}
	if fields, ok := in.DPPFields(); ok {
		if step.shuffle = newShuffle(fields); step.shuffle == nil {
			return nil, errModifier
		}
	}
	return step, nil
}

// outputScales is indexed by the output modifier.
var outputScales = [...]float64{1, 2, 4, 0.5}

// newPart describes an instruction as if it were one operation.
func newPart(in isa.Inst, mode isa.Mode) (part, error) {
	d, ok := describe(in.Op)
	if !ok {
		return part{}, errOpcode
	}
	p := part{description: d, do: d.do, clamp: in.Clamp(), scale: 1}
	if d.build != nil {
		p.do = d.build(in)
	}
	if !d.is(ownModifiers) {
		p.scale = outputScales[in.OMod()]
	}
	dst := in.Operand(isa.Dst, mode)
	for n := range p.sources {
		p.sources[n] = p.newSource(n, in.Operand(isa.Src0+isa.Role(n), mode))
	}
	if n, ok := in.ByteSel(); ok {
		p.sources[0].shift = uint8(8 * n)
	}
	p.addImplicitSources(in, dst)
	p.setTargets(in, dst, in.Operand(isa.SDst, mode))
	if p.do == nil || !p.allowsOutputModifiers() || !p.allowsSelects(in, dst) {
		return part{}, errModifier
	}
	return p, nil
}

// newSource describes the operand that is source n.
func (p *part) newSource(n int, o isa.Operand) source {
	if o.Kind == isa.None {
		return source{}
	}
	s := source{operand: o, kind: value, format: p.source}
	size := 32 * max(o.Width, 1)
	if o.Half {
		size = 16
	}
	switch {
	case n == 1 && p.is(integerSecond):
		s.format = signed(size)
	case n == 2 && p.is(wideThird):
		s.format = p.result
	case n == 2 && p.is(maskThird):
		s.kind, s.format = laneBit, unsigned(1)
	case p.is(rawSources) && !p.source.isFloat():
		s.format = unsigned(size)
	case p.is(rawSources):
		s.kind = valueBits
	}
	if o.Hi {
		s.shift = 16
	}
	if !p.is(ownModifiers) {
		s.neg, s.abs = o.Neg, o.Abs
	}
	return s
}

// addImplicitSources adds the sources that have no operand field.
func (p *part) addImplicitSources(in isa.Inst, dst isa.Operand) {
	if in.Family == isa.SOPK {
		p.sources[0] = p.newSource(0, isa.Const(uint64(int16(in.Imm()))))
	}
	switch {
	case p.is(oldSecond):
		p.sources[1] = p.newSource(1, dst)
	case p.is(execSecond):
		exec := dst
		exec.Reg = isa.ExecLo
		p.sources[1] = p.newSource(1, exec)
	}
	switch {
	case p.is(sccThird):
		p.sources[2] = p.newSource(2, isa.SCC.Operand())
	case p.is(laneThird):
		p.sources[2] = source{kind: laneNumber}
	}
}

func (p *part) setTargets(in isa.Inst, dst, carry isa.Operand) {
	p.dst, p.flagDst = targetOf(dst), targetOf(carry)
	switch {
	case in.Family.IsScalar():
		if _, writes := in.Scalars(); writes.Has(isa.SCC) {
			p.flagDst = targetOf(isa.SCC.Operand())
		}
	case p.is(compares) && dst.Kind == isa.None: // v_cmpx
		p.flagDst = targetOf(isa.ExecLo.Operand())
	case p.is(compares):
		p.dst, p.flagDst = target{}, p.dst
	}
}

func (p *part) allowsOutputModifiers() bool {
	// In a conversion of 8-bit floats the clamp bit chooses another format.
	if p.givesFloat() && !p.result.isFloat8() && !p.source.isFloat8() {
		return true
	}
	canSaturate := p.is(clamps|saturates) && p.result.bits < 64
	return p.scale == 1 && (canSaturate || !p.clamp)
}

// allowsSelects reports whether every op_sel bit that is set picks a half of an operand.
func (p *part) allowsSelects(in isa.Inst, dst isa.Operand) bool {
	if p.is(unpacked) {
		const allSources = 1<<numSources - 1
		return in.OpSel()&allSources == 0 && in.OpSelHi() == allSources
	}
	if in.Family != isa.VOP3 {
		return true
	}
	selects := in.OpSel()
	if _, ok := in.ByteSel(); ok {
		selects &^= 0b11
	}
	for n, o := range [...]isa.Operand{p.sources[0].operand, p.sources[1].operand, p.sources[2].operand, dst} {
		if selects>>n&1 != 0 && !o.Hi {
			return false
		}
	}
	return true
}

// split returns the parts that an instruction really has.
func (p part) split(in isa.Inst) []part {
	switch {
	case p.is(mixed):
		return []part{p.mixedPart(in)}
	case strings.HasPrefix(in.Mnemonic(), "v_pk_"):
		return []part{p.packedPart(in, 0), p.packedPart(in, 1)}
	case p.is(pairs):
		second := p.sources[1]
		if second.kind == absent {
			second = p.sources[0]
			second.shift += p.source.bits
		}
		low, high := p, p
		low.dst, low.sources = p.dst.half(0), [numSources]source{p.sources[0]}
		high.dst, high.sources = p.dst.half(1), [numSources]source{second}
		return []part{low, high}
	case p.is(swaps):
		back := p
		back.dst = targetOf(p.sources[0].operand)
		back.sources[0] = source{operand: p.dst.reg.Operand(), kind: value, shift: p.dst.shift, format: p.source}
		return []part{p, back}
	case p.is(execSecond):
		copied := p
		if p.is(savesExec) {
			copied.do = reversed(first)
		}
		p.dst.reg = isa.ExecLo
		return []part{copied, p}
	}
	return []part{p}
}

// packedPart returns the part that computes half n of a packed result.
func (p part) packedPart(in isa.Inst, n int) part {
	selects := [...]uint8{in.OpSel(), in.OpSelHi()}
	if in.Family != isa.VOP3P {
		selects = [...]uint8{0, 1<<numSources - 1}
	}
	p.dst = p.dst.half(n)
	for i := range p.sources {
		s := &p.sources[i]
		s.shift = selects[n] >> i & 1 * p.source.bits
		if in.Family == isa.VOP3P {
			// The fields of neg and abs are neg_lo and neg_hi here.
			s.neg, s.abs = [...]bool{s.neg, s.abs}[n], false
		}
	}
	return p
}

// mixedPart gives each source of a v_fma_mix its own format.
func (p part) mixedPart(in isa.Inst) part {
	for i := range p.sources {
		s := &p.sources[i]
		if in.OpSelHi()>>i&1 != 0 {
			s.shift = in.OpSel() >> i & 1 * 16
			continue
		}
		s.format = f32
		if isExactF16Constant(s.operand) {
			s.operand.Value, s.operand.Type = f32.round(f16.float(s.operand.Value), nearestEven), isa.B32
		}
	}
	switch {
	case p.is(highResult):
		p.dst = p.dst.half(1)
	case p.result != f32:
		p.dst = p.dst.half(0)
	}
	return p
}

// isFloatConstant tells the inline constants 0.5 to 1/(2*pi) from the integers -16 to 64.
func isFloatConstant(o isa.Operand) bool {
	n := int64(o.Value)
	if o.Type != isa.B64 {
		n = int64(int32(o.Value))
	}
	// Only an operand that was decoded has a width, and an immediate is never a float.
	return o.Kind == isa.Constant && o.Width != 0 && (n < -16 || n > 64)
}

// isExactF16Constant leaves out 1/(2*pi), which is the only float constant that is not a power of two.
func isExactF16Constant(o isa.Operand) bool {
	return isFloatConstant(o) && o.Type == isa.F16 && o.Value&lowBits(f16.precision-1) == 0
}

// checkSources refuses what the hardware is not known to do with a source.
func (p *part) checkSources() error {
	for _, s := range p.sources {
		if (s.neg || s.abs) && !p.allowsSigns(s) {
			return errModifier
		}
		if s.kind == absent {
			continue
		}
		if !s.hasKnownBits() || p.is(swaps) && !s.operand.IsVGPR() {
			return errOperand
		}
	}
	return nil
}

func (p *part) allowsSigns(s source) bool {
	switch {
	case p.source.isFloat8(), p.result.isFloat8() && p.source == f16:
		// The operand holds several floats, and the modifiers do not say which they mean.
		return false
	case p.is(takesSigns):
		return s.kind == value
	}
	return s.format.isFloat()
}

// hasKnownBits is false for the sources on which the manuals and LLVM are silent, or differ.
func (s *source) hasKnownBits() bool {
	o := s.operand
	switch {
	case o.IsVGPR():
		return s.kind != laneBit
	case s.shift == 32:
		// Packed f32 arithmetic reads only the first word of a scalar, and LLVM refuses to select the second.
		return false
	case o.Kind == isa.Constant && o.Hi:
		return false
	case !isFloatConstant(o):
		return true
	case o.Type == isa.F16:
		return s.format == f16
	}
	return o.Type != isa.BF16 && s.format.bits > 16
}
