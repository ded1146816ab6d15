package machine

import (
	"slices"
	"strings"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// Opaque prepares an instruction as an unknown function of its opcode, its
// modifiers and the values that it reads: equal to itself, whichever registers
// hold those values, and to nothing else. A transposing load logs its loads,
// and any other that is not for the vector ALU logs an access of Kind Unknown.
// It changes no byte of memory.
//
// In isa.UnknownMode it reads and writes its VGPRs in every bank.
func Opaque(in isa.Inst, mode isa.Mode) Step {
	if step, ok := partlyKnown(in, mode); ok {
		step.knowsOperands = true
		return step
	}
	o := &opaque{
		identity:  identify(in, mode),
		registers: in.AppendAccesses(nil, mode),
		crossLane: crossesLanes(in),
		effect:    !in.Family.IsVALU() || in.Op == isa.Unknown || in.Flow() != isa.Next,
	}
	return Step{run: o.run}
}

// partlyKnown serves the instructions of which only the core is unknown, so
// that their modifiers and addresses keep their meaning.
func partlyKnown(in isa.Inst, mode isa.Mode) (Step, bool) {
	if checkOperands(in, mode) != nil {
		return Step{}, false
	}
	if alu, err := newALUStep(in, mode); err == nil && alu.parts[0].is(unknown) {
		return Step{run: alu.run}, true
	}
	load, err := newTransfer(in, mode)
	if err != nil || !load.is(transposed) {
		return Step{}, false
	}
	transpose := &opaque{
		identity:  mix(uint64(opaqueDomain), uint64(in.Op)),
		registers: []isa.Access{{Reg: load.dst.Reg, Count: uint16(load.dst.Width), Read: true, Write: true}},
		crossLane: true,
	}
	return Step{run: func(m *Machine) {
		load.run(m)
		transpose.run(m)
	}}, true
}

type opaque struct {
	identity  uint64
	registers []isa.Access
	// crossLane is set if a lane's result may depend on other lanes, even those that EXEC disables.
	crossLane bool
	// effect is set if the instruction may do more than write registers.
	effect bool
}

// identify returns a digest of all of an instruction but the numbers of its registers.
func identify(in isa.Inst, mode isa.Mode) uint64 {
	digest := mix(uint64(opaqueDomain), uint64(in.Op))
	for _, word := range in.WithoutOperands() {
		digest = mix(digest, uint64(word))
	}
	if fields, ok := in.DPPFields(); ok {
		digest = mix(mix(digest, bit(fields.DPP8)), bit(fields.FetchInactive))
	}
	for _, half := range halves(in) {
		for role := range isa.NumRoles {
			o := half.Operand(role, mode)
			isNull := o.Kind == isa.Register && o.Reg == isa.Null
			for _, fact := range [...]uint64{uint64(o.Kind), o.Value, bit(o.Hi), bit(isNull)} {
				digest = mix(digest, fact)
			}
		}
	}
	return digest
}

func bit(b bool) uint64 { return uint64(choose(b, 1, 0)) }

// laneCrossers matches the mnemonics that read or write lanes other than their own.
var laneCrossers = [...]string{"lane", "permute", "swizzle", "_load_tr", "_cvt_scale_"}

func crossesLanes(in isa.Inst) bool {
	_, dpp := in.DPP()
	named := slices.ContainsFunc(laneCrossers[:], func(part string) bool { return strings.Contains(in.Mnemonic(), part) })
	return dpp || named || in.Op.IsMatrix() || in.Op == isa.Unknown
}

func (o *opaque) run(m *Machine) {
	lanes := m.exec()
	if o.crossLane {
		lanes = allLanes
	}
	own := &m.work.sources[0]
	uniform := o.digestInputs(m, own)
	if o.effect {
		// Two effects in a row may differ, as two reads of a clock do.
		m.opaqueEffects++
		uniform = mix(uniform, m.opaqueEffects)
	}
	wave := uniform
	if o.readsVGPR() {
		for lane := range lanes.all {
			wave = mix(wave, own[lane])
		}
	}
	if o.effect {
		m.log = append(m.log, Access{Manner: Manner{Kind: Unknown}, Lane: NoLane, Address: wave})
	}
	common := uniform
	if o.effect || o.crossLane {
		common = wave
	}
	o.writeOutputs(m, wave, common, own, lanes)
}

func (o *opaque) readsVGPR() bool {
	return slices.ContainsFunc(o.registers, func(a isa.Access) bool { return a.Read && a.Reg.IsVGPR() })
}

// digestInputs digests each lane's VGPRs into own, and returns the digest of all else.
func (o *opaque) digestInputs(m *Machine, own *column) uint64 {
	uniform := mix(m.seed, o.identity)
	for lane := range own {
		own[lane] = uint64(lane)
	}
	for n, run := range o.registers {
		for r := run.Reg; run.Read && r < run.Reg+isa.Reg(run.Count); r++ {
			if !r.IsVGPR() {
				uniform = mix(uniform+uint64(n), uint64(m.Scalar(r)))
				continue
			}
			for lane, word := range m.Vector(r) {
				own[lane] = mix(own[lane], uint64(word))
			}
		}
	}
	return uniform
}

// writeOutputs gives each scalar a value that follows from the whole wave's
// digest, and each lane of a VGPR one that follows from common and its own.
func (o *opaque) writeOutputs(m *Machine, wave, common uint64, own *column, lanes laneSet) {
	var output uint64
	for _, run := range o.registers {
		for r := run.Reg; run.Write && r < run.Reg+isa.Reg(run.Count); r++ {
			output++
			if !r.IsVGPR() {
				m.writeScalar(r, uint32(mix(wave, output)))
				continue
			}
			register, digest := m.vectorToWrite(r), mix(common, output)
			for lane := range lanes.all {
				register[lane] = uint32(mix(digest, own[lane]))
			}
		}
	}
}
