package equivalence

import (
	"slices"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/amdgpu/machine"
)

// An interim result is one that a later line of the same pair overwrites. Little of it may be left
// at the end, as when it is only compared. So the output has to have had it in its register too.

// checkInterim looks at a line of the input that has just run, after the whole output.
func (b *bench) checkInterim(line int) {
	op := &b.in.operations[line]
	isExact := op.role == own && op.conversion == nil && op.matrix == nil
	if !isExact || b.hasOpaque || b.lostInterim != nil {
		return
	}
	for reg := range op.writes() {
		n := b.nameOf(reg)
		isInterim := b.in.writer[n] != line && reg != isa.SCC
		// An output that writes the register less often has joined two instructions, and needs no interim result.
		if !isInterim || b.out.writers[n] < b.in.writers[n] {
			continue
		}
		want := contentOf(&b.want.Machine, reg)
		isResult := func(got machine.Lanes) bool { return b.equalButForNaNs(op, &want, &got) }
		if !slices.ContainsFunc(b.history[n], isResult) {
			b.lostInterim = &RegisterDifference{Reg: n, Writer: line, OutWriter: None, sample: b.sample.number}
		}
	}
}

// equalButForNaNs passes over the lanes in which a line of the input has just given a NaN.
func (b *bench) equalButForNaNs(op *operation, want, got *machine.Lanes) bool {
	for lane := range want {
		isNaN := func(float machine.Float) bool { return float.IsNaN(&b.want.Machine, lane) }
		if want[lane] != got[lane] && !slices.ContainsFunc(op.plain.Floats(), isNaN) {
			return false
		}
	}
	return true
}
