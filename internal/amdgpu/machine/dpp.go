package machine

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

// The groups that lanes come in.
const (
	quadSize = 4
	rowSize  = 16
)

// A shuffle makes each lane read a value from another lane, as DPP does with the first source.
type shuffle struct {
	// from is the lane that each lane reads, or NoLane.
	from [NumLanes]int8
	// unmasked has the lanes that may be written.
	unmasked laneSet
	// fetchInactive lets a lane be read that EXEC disables.
	fetchInactive bool
	// zeroFill makes a lane with no source read zero. Otherwise it is not written.
	zeroFill bool
}

// newShuffle returns nil for a control that gfx1250 does not have.
func newShuffle(fields isa.DPPFields) *shuffle {
	s := &shuffle{fetchInactive: fields.FetchInactive, zeroFill: fields.BoundControl}
	for lane := range NumLanes {
		row, inRow := lane/rowSize, lane%rowSize
		from, ok := sourceInRow(fields, inRow)
		if !ok {
			return nil
		}
		s.from[lane] = NoLane
		if 0 <= from && from < rowSize {
			s.from[lane] = int8(row*rowSize + from)
		}
		if fields.RowMask>>row&1 != 0 && fields.BankMask>>(inRow/quadSize)&1 != 0 {
			s.unmasked.add(lane)
		}
	}
	return s
}

// sourceInRow returns the place in its row that a lane reads, which a shift can put outside the row.
func sourceInRow(fields isa.DPPFields, lane int) (int, bool) {
	control := int(fields.Control)
	kind, count := control&^0xf, control&0xf
	switch {
	case fields.DPP8:
		return lane&^7 | control>>(lane%8*3)&7, true
	case control <= isa.DPPLastQuadPerm:
		return permuteQuad(lane, control), true
	case control == isa.DPPRowMirror:
		return lane ^ 15, true
	case control == isa.DPPRowHalfMirror:
		return lane ^ 7, true
	case kind == isa.DPPRowShiftLeft:
		return lane + count, count != 0
	case kind == isa.DPPRowShiftRight:
		return lane - count, count != 0
	case kind == isa.DPPRowRotate:
		return (lane - count + rowSize) % rowSize, count != 0
	case kind == isa.DPPRowShare:
		return count, true
	case kind == isa.DPPRowXorMask:
		return lane ^ count, true
	}
	return 0, false
}

// permuteQuad returns the lane of the same quad that two bits of selects name.
func permuteQuad(lane, selects int) int { return lane&^3 | selects>>(lane%quadSize*2)&3 }

func (s *shuffle) hasSource(lane int, exec laneSet) bool {
	from := int(s.from[lane])
	return from != NoLane && (s.fetchInactive || exec.has(from))
}

// enabled returns the lanes that are written.
func (s *shuffle) enabled(exec laneSet) (lanes laneSet) {
	for lane := range (exec & s.unmasked).all {
		if s.zeroFill || s.hasSource(lane, exec) {
			lanes.add(lane)
		}
	}
	return lanes
}

func (s *shuffle) apply(values *column, exec laneSet) {
	before := *values
	for lane := range values {
		values[lane] = 0
		if s.hasSource(lane, exec) {
			values[lane] = before[s.from[lane]]
		}
	}
}

// move writes the shuffled lanes of an operand to a VGPR.
func (s *shuffle) move(m *Machine, dst target, src *isa.Operand) {
	values, exec := &m.work.sources[0], m.exec()
	m.read(src, values)
	s.apply(values, exec)
	dst.write(m, values, s.enabled(exec))
}

// A FirstSource reads an instruction's first source, for a caller that has its own account of the rest.
// It returns the value that each lane gets, and a bit for each lane that runs.
type FirstSource func(m *Machine) (values Lanes, running uint32)

// CompileFirstSource follows DPP, and applies no other modifier.
func CompileFirstSource(in isa.Inst, mode isa.Mode) (FirstSource, error) {
	var s *shuffle
	if fields, isDPP := in.DPPFields(); isDPP {
		if s = newShuffle(fields); s == nil {
			return nil, errModifier
		}
	}
	source := in.Operand(isa.Src0, mode)
	return func(m *Machine) (values Lanes, running uint32) {
		raw, lanes := &m.work.sources[0], m.exec()
		m.read(&source, raw)
		if s != nil {
			s.apply(raw, lanes)
			lanes = s.enabled(lanes)
		}
		for lane, value := range raw {
			values[lane] = uint32(value)
		}
		return values, uint32(lanes)
	}, nil
}
