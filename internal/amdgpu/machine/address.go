package machine

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

// An addressing works out the address that each lane accesses, before the immediate offset.
type addressing struct {
	space  Space
	scalar bool
	// addLane is set for the addtid opcodes.
	addLane bool
	buffer  isa.BufferFlags
	// scale multiplies the offset in a register.
	scale uint64

	vaddr, saddr, soffset isa.Operand
}

func newAddressing(in isa.Inst, mode isa.Mode, opcode *memoryOpcode) (addressing, error) {
	a := addressing{
		space: opcode.space, scalar: in.Family == isa.SMEM, addLane: opcode.is(addLane), scale: 1,
		vaddr: in.Operand(isa.VAddr, mode), saddr: in.Operand(isa.SAddr, mode), soffset: in.Operand(isa.SOffset, mode),
	}
	if in.Family == isa.Buffer {
		a.buffer = in.BufferFlags()
	}
	if in.ScaleOffset() {
		a.scale = uint64(opcode.size)
		hasOffsetRegister := a.scalar || a.vaddr.Width == 1
		if !hasOffsetRegister || opcode.is(block) || a.space == Buffer {
			return a, errModifier
		}
	}
	if a.buffer.Status {
		return a, errModifier
	}
	return a, nil
}

// ldsAddressBits is how much of M0 plus the lane's offset a DS addtid uses.
const ldsAddressBits = 20

// resolve computes the addresses for an immediate offset.
func (a *addressing) resolve(m *Machine, offset int, out *column) {
	m.read(&a.vaddr, out)
	if a.space == Buffer {
		a.resolveInBuffer(m, offset, out)
		return
	}
	base := m.uniform(&a.saddr) + m.uniform(&a.soffset)*a.scale + uint64(offset)
	for lane, own := range out {
		switch {
		case a.addLane && a.space == LDS:
			own = (uint64(m.Scalar(isa.M0)) + uint64(lane*wordSize)) & lowBits(ldsAddressBits)
		case a.addLane:
			own = uint64(lane * wordSize)
		case a.vaddr.Width == 1:
			// On gfx1250 an offset in a VGPR is signed.
			own = signed(32).widen(own) * a.scale
		}
		out[lane] = a.space.wrap(base + own)
	}
}

// The fields of a buffer resource that an address comes from.
const (
	resourceBaseBits    = 57
	resourceStrideWord  = 3
	resourceStrideShift = 12
	resourceStrideBits  = 14
)

// resolveInBuffer turns the lanes' VAddr into addresses in a linear buffer with no end.
func (a *addressing) resolveInBuffer(m *Machine, offset int, out *column) {
	base := m.uniform(&a.saddr) & lowBits(resourceBaseBits)
	stride := uint64(m.Scalar(a.saddr.Reg+resourceStrideWord)) >> resourceStrideShift & lowBits(resourceStrideBits)
	common := m.uniform(&a.soffset) + uint64(offset)
	for lane, own := range out {
		var index uint64
		if a.buffer.Index {
			index, own = own&lowBits(32), own>>32
		}
		out[lane] = base + index*stride + (own+common)&lowBits(32)
	}
}

// resource returns a digest of a buffer's whole resource, which also holds what resolve leaves out.
func (a *addressing) resource(m *Machine) (digest uint64) {
	for i := range isa.Reg(a.saddr.Width) {
		digest = mix(digest, uint64(m.Scalar(a.saddr.Reg+i)))
	}
	return digest
}
