package equivalence

import (
	"slices"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/amdgpu/machine"
)

// compareRegisters adds what the sample shows to the outcome's differences.
func (b *bench) compareRegisters() {
	for i, reg := range b.registers {
		n := name(i)
		if b.in.writer[n] == None && b.out.writer[n] == None {
			continue
		}
		want, got := contentOf(&b.want.Machine, reg), contentOf(&b.got.Machine, reg)
		if want != got {
			b.excuseNaNs(n, &want, &got)
		}
		if want != got {
			b.noteDifference(n, &want, &got)
		}
	}
}

// excuseNaNs makes got equal to want where arithmetic gave a NaN and the output has one too.
// Which NaN the hardware gives is not modelled.
func (b *bench) excuseNaNs(n name, want, got *machine.Lanes) {
	if b.in.writer[n] == None {
		return
	}
	reg := b.registers[n]
	for _, float := range b.in.operations[b.in.writer[n]].plain.Floats() {
		isPart := reg == float.Reg || float.Bits == 64 && reg == float.Reg+1
		field := uint32((uint64(1)<<float.Bits - 1) << float.Shift)
		for lane := range want {
			if isPart && want[lane] != got[lane] && float.IsNaN(&b.want.Machine, lane) && float.IsNaN(&b.got.Machine, lane) {
				got[lane] = got[lane]&^field | want[lane]&field
			}
		}
	}
}

func (b *bench) noteDifference(n name, want, got *machine.Lanes) {
	isVector := b.registers[n].IsVGPR()
	d := b.find(n)
	if d == nil {
		b.differences = append(b.differences, b.firstDifference(n, want, got))
		d = b.find(n)
	}
	d.Arrived = d.Arrived && slices.Contains(b.history[n], *want)
	exec := b.want.Scalar(isa.ExecLo)
	for lane := range want {
		if want[lane] == got[lane] {
			continue
		}
		d.Lost |= want[lane] &^ got[lane]
		d.Gained |= got[lane] &^ want[lane]
		d.Inactive = d.Inactive || isVector && exec>>lane&1 == 0
	}
}

func (b *bench) firstDifference(n name, want, got *machine.Lanes) RegisterDifference {
	lane := 0
	for want[lane] == got[lane] {
		lane++
	}
	d := RegisterDifference{
		Reg: n, Writer: b.in.writer[n], OutWriter: b.out.writer[n],
		Want: want[lane], Got: got[lane], sample: b.sample.number,
	}
	if d.Writer == None {
		return d
	}
	if !b.registers[n].IsVGPR() {
		lane = machine.NoLane
	}
	// Some earlier value of SCC is all too likely to be the right one by chance.
	d.Arrived = b.registers[n] != isa.SCC
	d.Example = b.sample.example(b.program, b.sourcesOf(d.Writer, d.OutWriter), lane)
	return d
}
