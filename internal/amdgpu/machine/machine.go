// Package machine describes what gfx1250 instructions do, by running them on
// the 32 lanes of one wave. It knows no erratum.
//
// [Compile] turns an instruction into a [Step], once, and [Machine.Run] runs
// steps without allocating. An instruction whose opcode, operands or modifiers
// are not all modelled is undescribed: Compile refuses it, and [Opaque] runs it
// as an unknown function. There is no control flow and no time: a load has
// arrived when its step ends. docs/machine.md lists the limits of the model.
package machine

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

// NumLanes is the size of a wave.
const NumLanes = 32

// Lanes is the content of one VGPR.
type Lanes [NumLanes]uint32

// A Machine is the registers of a wave, and the memory that it sees.
//
// Whatever has not been set or written is a function of the seed, worked out
// when it is first read. So Reset is cheap, and two machines with one seed start
// equal. The zero value is a machine with seed 0. It is large: keep it and reset it.
type Machine struct {
	seed   uint64
	values Values

	// present holds the registers whose entries in scalars and vectors are valid.
	present, written isa.RegSet
	scalars          [isa.NumRegs - isa.NumVGPRs]uint32
	vectors          [isa.NumVGPRs]Lanes

	// hardware holds the hardware registers that differ from what the seed says.
	hardware map[isa.Hwreg]uint32
	// stored holds the words of memory that have been written.
	stored map[wordAddress]uint32
	log    []Access
	// settled counts the entries of the log whose stores are in stored. Most stores
	// are never read back, so they stay in the log until memory is next used.
	settled int
	// opaqueEffects counts the entries of Kind Unknown in the log.
	opaqueEffects uint64

	// work is where a step keeps what it has read until it writes.
	work struct {
		sources [numSources]column
		results [maxParts]outcome
		loaded  [maxAccessWords]Lanes
	}
}

// Reset gives every register, EXEC included, and all memory new values, and empties the log.
func (m *Machine) Reset(seed uint64, values Values) {
	m.seed, m.values = mix(0, seed), values
	m.present, m.written = isa.RegSet{}, isa.RegSet{}
	clear(m.hardware)
	clear(m.stored)
	m.log, m.settled, m.opaqueEffects = m.log[:0], 0, 0
}

// Run runs steps in order.
func (m *Machine) Run(steps ...Step) {
	for _, step := range steps {
		step.run(m)
	}
}

// Written returns the registers that steps have written since Reset, even in no lane.
func (m *Machine) Written() *isa.RegSet { return &m.written }

// Scalar returns a register that is not a VGPR. SCC is 0 or 1.
func (m *Machine) Scalar(r isa.Reg) uint32 {
	if !m.present.Has(r) {
		var value [1]uint32
		m.fillRegister(r, value[:])
		m.SetScalar(r, value[0])
	}
	return m.scalars[r-isa.S0]
}

// SetScalar sets a register that is not a VGPR. Null stays zero.
func (m *Machine) SetScalar(r isa.Reg, value uint32) {
	switch r {
	case isa.Null:
		value = 0
	case isa.SCC:
		value &= 1
	}
	m.present.Add(r, 1)
	m.scalars[r-isa.S0] = value
}

// Vector returns a VGPR, which the caller may change. It is valid until the next Reset.
func (m *Machine) Vector(r isa.Reg) *Lanes {
	if !m.present.Has(r) {
		m.present.Add(r, 1)
		m.fillRegister(r, m.vectors[r][:])
	}
	return &m.vectors[r]
}

// SetVector sets a VGPR. It is cheaper than writing through Vector, which first works out the old value.
func (m *Machine) SetVector(r isa.Reg, values *Lanes) {
	m.present.Add(r, 1)
	m.vectors[r] = *values
}

// Lane returns what a register of either kind holds for one lane.
func (m *Machine) Lane(r isa.Reg, lane int) uint32 {
	if r.IsVGPR() {
		return m.Vector(r)[lane]
	}
	return m.Scalar(r)
}

// Hardware returns a hardware register. The banks in MODE are not kept here:
// each step has the banks that it was compiled for.
func (m *Machine) Hardware(r isa.Hwreg) uint32 {
	if value, ok := m.hardware[r]; ok {
		return value
	}
	return uint32(m.draw(hardwareDomain, uint64(r)))
}

// SetHardware sets a hardware register.
func (m *Machine) SetHardware(r isa.Hwreg, value uint32) {
	if m.hardware == nil {
		m.hardware = map[isa.Hwreg]uint32{}
	}
	m.hardware[r] = value
}

func (m *Machine) exec() laneSet { return laneSet(m.Scalar(isa.ExecLo)) }

// writeScalar is SetScalar for a step.
func (m *Machine) writeScalar(r isa.Reg, value uint32) {
	if r != isa.Null {
		m.SetScalar(r, value)
		m.written.Add(r, 1)
	}
}

// vectorToWrite is Vector for a step that goes on to write it.
func (m *Machine) vectorToWrite(r isa.Reg) *Lanes {
	m.written.Add(r, 1)
	return m.Vector(r)
}

// writeVector writes some lanes of a VGPR.
func (m *Machine) writeVector(r isa.Reg, values *Lanes, lanes laneSet) {
	if lanes == allLanes {
		m.written.Add(r, 1)
		m.SetVector(r, values)
		return
	}
	register := m.vectorToWrite(r)
	for lane := range lanes.all {
		register[lane] = values[lane]
	}
}
