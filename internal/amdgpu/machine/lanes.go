package machine

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

// This file has the opcodes that move values between lanes.

// plainSources returns the sources of a VALU instruction that takes no modifier but the given op_sel bits.
func plainSources(in isa.Inst, mode isa.Mode, selects uint8) (sources [numSources]isa.Operand, err error) {
	if _, dpp := in.DPP(); dpp || in.Clamp() || in.OMod() != 0 || in.OpSel()&^selects != 0 {
		return sources, errModifier
	}
	for n := range sources {
		sources[n] = in.Operand(isa.Src0+isa.Role(n), mode)
		if sources[n].Neg || sources[n].Abs {
			return sources, errModifier
		}
	}
	return sources, nil
}

// compileOneLane serves v_readlane and v_writelane, which ignore EXEC, and v_readfirstlane.
func compileOneLane(in isa.Inst, mode isa.Mode) (Step, error) {
	sources, err := plainSources(in, mode, 0)
	if err != nil {
		return Step{}, err
	}
	data, selector, dst := sources[0], sources[1], in.Operand(isa.Dst, mode)
	// The value goes from a scalar to a VGPR or the other way, and a scalar names the lane.
	if selector.IsVGPR() || data.IsVGPR() == dst.IsVGPR() {
		return Step{}, errOperand
	}
	lane := func(m *Machine) int {
		if selector.Kind == isa.None {
			return m.exec().first()
		}
		return int(m.uniform(&selector) % NumLanes)
	}
	if dst.IsVGPR() {
		return Step{run: func(m *Machine) { m.vectorToWrite(dst.Reg)[lane(m)] = uint32(m.uniform(&data)) }}, nil
	}
	return Step{run: func(m *Machine) { m.writeScalar(dst.Reg, m.Vector(data.Reg)[lane(m)]) }}, nil
}

// The op_sel bits of the permlane opcodes.
const (
	permlaneFetchInactive = 1 << iota
	permlaneBoundControl
)

// compilePermlane16 serves the opcodes in which each lane reads any lane of its
// own row, or with an x of the other row. Two scalars hold four bits for each
// lane of a row, or in the var forms a VGPR holds them.
func compilePermlane16(in isa.Inst, mode isa.Mode) (Step, error) {
	sources, err := plainSources(in, mode, permlaneFetchInactive|permlaneBoundControl)
	if err != nil {
		return Step{}, err
	}
	variable := sources[2].Kind == isa.None
	if sources[1].IsVGPR() != variable || sources[2].IsVGPR() {
		return Step{}, errOperand
	}
	var otherRow int
	if in.Op == isa.V_PERMLANEX16_B32 || in.Op == isa.V_PERMLANEX16_VAR_B32 {
		otherRow = rowSize
	}
	dst := targetOf(in.Operand(isa.Dst, mode))
	flags := shuffle{
		unmasked:      allLanes,
		fetchInactive: in.OpSel()&permlaneFetchInactive != 0,
		zeroFill:      in.OpSel()&permlaneBoundControl != 0,
	}
	return Step{run: func(m *Machine) {
		s, selects := flags, &m.work.sources[1]
		m.read(&sources[1], selects)
		high := m.uniform(&sources[2]) << 32
		for lane, selector := range selects {
			if !variable {
				selector = (high | selector) >> (lane % rowSize * 4)
			}
			s.from[lane] = int8(lane&rowSize ^ otherRow | int(selector%rowSize))
		}
		s.move(m, dst, &sources[0])
	}}, nil
}

// compileRowSwap serves v_permlane16_swap, which exchanges the second row of its first operand with the first row of its second.
func compileRowSwap(in isa.Inst, mode isa.Mode) (Step, error) {
	sources, err := plainSources(in, mode, 0)
	if err != nil {
		return Step{}, err
	}
	if !sources[0].IsVGPR() {
		return Step{}, errOperand
	}
	dst, src := in.Operand(isa.Dst, mode).Reg, sources[0].Reg
	return Step{run: func(m *Machine) {
		upper, lower := m.vectorToWrite(dst), m.vectorToWrite(src)
		oldUpper, oldLower := *upper, *lower
		for lane := range m.exec().all {
			if lane < rowSize {
				lower[lane] = oldUpper[lane+rowSize]
			} else {
				upper[lane] = oldLower[lane-rowSize]
			}
		}
	}}, nil
}

// addressedLane returns the lane that a ds_permute or ds_bpermute names by a byte address.
func addressedLane(address uint32, offset int) int {
	return int((address + uint32(offset)) / wordSize % NumLanes)
}

// compileGather serves ds_bpermute, in which each lane names the one that it reads.
func compileGather(in isa.Inst, mode isa.Mode) (Step, error) {
	dst, data := targetOf(in.Operand(isa.Dst, mode)), in.Operand(isa.Data0, mode)
	addresses := in.Operand(isa.VAddr, mode).Reg
	return Step{run: func(m *Machine) {
		s := shuffle{unmasked: allLanes, zeroFill: true, fetchInactive: in.Op == isa.DS_BPERMUTE_FI_B32}
		for lane, address := range m.Vector(addresses) {
			s.from[lane] = int8(addressedLane(address, in.Offset()))
		}
		s.move(m, dst, &data)
	}}, nil
}

// compileScatter serves ds_permute, in which each lane names the one that it writes. The highest writer wins.
func compileScatter(in isa.Inst, mode isa.Mode) (Step, error) {
	dst, data := in.Operand(isa.Dst, mode).Reg, in.Operand(isa.Data0, mode).Reg
	addresses := in.Operand(isa.VAddr, mode).Reg
	return Step{run: func(m *Machine) {
		var received Lanes
		for lane := range m.exec().all {
			received[addressedLane(m.Vector(addresses)[lane], in.Offset())] = m.Vector(data)[lane]
		}
		m.writeVector(dst, &received, m.exec())
	}}, nil
}

// compileSwizzle serves the two patterns of ds_swizzle that are not rotations or FFT steps.
func compileSwizzle(in isa.Inst, mode isa.Mode) (Step, error) {
	const firstQuadPattern, firstRotation = 0x8000, 0xc000
	pattern := in.Offset()
	if pattern >= firstRotation {
		return Step{}, errModifier
	}
	s := &shuffle{unmasked: allLanes, zeroFill: true}
	for lane := range NumLanes {
		andMask, orMask, xorMask := pattern&31, pattern>>5&31, pattern>>10&31
		from := (lane&andMask | orMask) ^ xorMask
		if pattern >= firstQuadPattern {
			from = permuteQuad(lane, pattern)
		}
		s.from[lane] = int8(from)
	}
	dst, data := targetOf(in.Operand(isa.Dst, mode)), in.Operand(isa.VAddr, mode)
	return Step{run: func(m *Machine) { s.move(m, dst, &data) }}, nil
}
