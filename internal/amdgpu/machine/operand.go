package machine

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

// checkOperands refuses the operands that no opcode is described with.
func checkOperands(in isa.Inst, mode isa.Mode) error {
	if in.HasStrayBits() {
		return errModifier
	}
	for _, half := range halves(in) {
		for role := range isa.NumRoles {
			o := half.Operand(role, mode)
			switch {
			case o.IsVGPR() && mode == isa.UnknownMode:
				return errBanks
			case o.Kind == isa.Register && !isValidTuple(o):
				return errOperand
			case o.Kind == isa.Special && !isKnownSpecial(o.Value):
				return errOperand
			case role <= isa.SDst && o.Kind != isa.None && !isWritable(o):
				return errOperand
			}
		}
	}
	return nil
}

func isWritable(o isa.Operand) bool { return o.Kind == isa.Register && o.Reg != isa.SCC }

// isValidTuple reports whether a run of registers is aligned, and stays among registers of its kind.
func isValidTuple(o isa.Operand) bool {
	end := o.Reg + isa.Reg(o.Width)
	switch {
	case o.Width == 1:
		return true
	case o.Reg%2 != 0:
		return false
	case o.IsVGPR():
		return end <= isa.NumVGPRs
	case o.Reg == isa.Null || o.Reg == isa.ExecLo:
		return o.Width == 2
	}
	return end <= isa.Null
}

func isKnownSpecial(code uint64) bool {
	switch code {
	case isa.SrcFlatScratchBaseLo, isa.SrcFlatScratchBaseHi,
		isa.SrcSharedBase, isa.SrcSharedLimit, isa.SrcPrivateBase, isa.SrcPrivateLimit:
		return true
	}
	return false
}

// uniform returns the first 64 bits of an operand that is the same in every lane. One that is absent is zero.
func (m *Machine) uniform(o *isa.Operand) uint64 {
	switch {
	case o.Kind == isa.Special:
		return m.special(o)
	case o.Kind != isa.Register:
		return o.Value
	case o.Width == 1 || o.Reg == isa.Null:
		return uint64(m.Scalar(o.Reg))
	}
	return uint64(m.Scalar(o.Reg)) | uint64(m.Scalar(o.Reg+1))<<32
}

// special returns an aperture or the base of flat scratch. Each is a 64-bit constant of the wave.
func (m *Machine) special(o *isa.Operand) uint64 {
	code := o.Value
	if code == isa.SrcFlatScratchBaseHi {
		code = isa.SrcFlatScratchBaseLo
	}
	value := m.draw(specialDomain, code)
	switch {
	case o.Width > 1:
		return value
	case o.Value == isa.SrcFlatScratchBaseHi:
		return value >> 32
	}
	return value & lowBits(32)
}

// A column holds a value for each lane.
type column [NumLanes]uint64

// read fetches the first 64 bits of an operand in every lane, without its modifiers.
func (m *Machine) read(o *isa.Operand, out *column) {
	if !o.IsVGPR() {
		value := m.uniform(o)
		for lane := range out {
			out[lane] = value
		}
		return
	}
	for lane, word := range m.Vector(o.Reg) {
		out[lane] = uint64(word)
	}
	if o.Width > 1 {
		for lane, word := range m.Vector(o.Reg + 1) {
			out[lane] |= uint64(word) << 32
		}
	}
}

// A target is where a result goes: some bits of a register, or a pair of registers.
type target struct {
	reg isa.Reg
	// bits is 0 if there is no target.
	shift, bits uint8
}

func targetOf(o isa.Operand) target {
	switch {
	case o.Kind == isa.None:
		return target{}
	case o.Half && o.Hi:
		return target{reg: o.Reg, shift: 16, bits: 16}
	case o.Half:
		return target{reg: o.Reg, bits: 16}
	}
	return target{reg: o.Reg, bits: 32 * o.Width}
}

// half returns the low half of t for 0, and the high half for 1.
func (t target) half(n int) target {
	if t.bits == 64 {
		return target{reg: t.reg + isa.Reg(n), bits: 32}
	}
	return target{reg: t.reg, shift: t.shift + uint8(n)*t.bits/2, bits: t.bits / 2}
}

// merge puts a value into t's bits of a word.
func (t target) merge(word uint32, value uint64) uint32 {
	field := uint32(lowBits(t.bits) << t.shift)
	return word&^field | uint32(value)<<t.shift&field
}

func (t target) writeScalar(m *Machine, value uint64) {
	if t.bits == 0 || t.reg == isa.Null {
		return
	}
	m.writeScalar(t.reg, t.merge(m.Scalar(t.reg), value))
	if t.bits == 64 {
		m.writeScalar(t.reg+1, uint32(value>>32))
	}
}

// write writes some lanes of a vector target, or lane 0's value to a scalar one.
func (t target) write(m *Machine, values *column, lanes laneSet) {
	if t.bits == 0 || !t.reg.IsVGPR() {
		t.writeScalar(m, values[0])
		return
	}
	low := m.vectorToWrite(t.reg)
	for lane := range lanes.all {
		low[lane] = t.merge(low[lane], values[lane])
	}
	if t.bits == 64 {
		high := m.vectorToWrite(t.reg + 1)
		for lane := range lanes.all {
			high[lane] = uint32(values[lane] >> 32)
		}
	}
}
