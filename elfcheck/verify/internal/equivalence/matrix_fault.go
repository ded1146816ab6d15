package equivalence

import (
	"math/bits"
	"slices"
)

// A MatrixFault is a set of things that a decomposition of a WMMA gets wrong.
type MatrixFault uint8

// The faults.
const (
	// AddendSign is a negation or an absolute value of C that is lost, or applied twice.
	AddendSign MatrixFault = 1 << iota
	Formats
	// ScaleLanes is taking the scales from the wrong half of the lanes, and Scales any other fault in them.
	ScaleLanes
	Scales
	// Terms is any other fault: a term that is missing, repeated or made of the wrong registers.
	Terms
)

// explainMatrices finds what is wrong with the results of WMMAs: the least that
// the model has to overlook for the two sides to agree.
func (b *bench) explainMatrices() {
	var results []*RegisterDifference
	for i := range b.differences {
		if d := &b.differences[i]; d.Writer != None && !d.Arrived && b.in.operations[d.Writer].inst.Op.IsMatrix() {
			results = append(results, d)
		}
	}
	if len(results) == 0 {
		return
	}
	fault := Terms
	for blind := MatrixFault(1); blind < Terms; blind++ {
		isLess := fault == Terms || bits.OnesCount8(uint8(blind)) < bits.OnesCount8(uint8(fault))
		if isLess && b.agreesWithout(blind, results) {
			fault = blind
		}
	}
	if fault&Scales != 0 && b.in.readsUpperScales() != b.out.readsUpperScales() {
		fault |= ScaleLanes // Overlooking all scales hides this one.
	}
	for _, d := range results {
		d.Matrix = fault
	}
}

func (b *bench) agreesWithout(blind MatrixFault, results []*RegisterDifference) bool {
	b.blind = blind
	defer func() { b.blind = 0 }()
	for _, n := range [...]int{oneLaneSample, allLanesSample, results[0].sample} {
		differs := func(d *RegisterDifference) bool {
			reg := b.registers[d.Reg]
			return *b.want.Vector(reg) != *b.got.Vector(reg)
		}
		if b.runSample(n) && slices.ContainsFunc(results, differs) {
			return false
		}
	}
	return true
}

// readsUpperScales reports whether some WMMA takes A's scales from lanes 16 to 31.
func (c *code) readsUpperScales() bool {
	return slices.ContainsFunc(c.operations, func(op operation) bool {
		return op.matrix != nil && op.matrix.a.scale.IsVGPR() && op.matrix.a.readsUpperScales(op.matrix.tiles-1)
	})
}
