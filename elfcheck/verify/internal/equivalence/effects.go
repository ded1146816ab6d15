package equivalence

import (
	"slices"
	"strings"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/amdgpu/machine"
)

// compareEffects adds what the sample shows to the outcome's differences.
func (b *bench) compareEffects() {
	isOpaque := func(d EffectDifference) bool { return d.Opaque }
	isDescribed := func(d EffectDifference) bool { return !d.Opaque }
	if !slices.ContainsFunc(b.effects, isOpaque) {
		b.compareOpaque()
	}
	if slices.ContainsFunc(b.effects, isDescribed) {
		return
	}
	// Each comparison is made only if those before it found the two sides alike.
	if b.compareBytes() && b.compareRepeats() && b.compareOrder() {
		b.compareFinalBytes()
	}
}

// noteEffect records a difference between two accesses, of which one may be absent.
func (b *bench) noteEffect(fault EffectFault, want, got entry, address uint64) {
	d := EffectDifference{Fault: fault, In: None, Out: None, Address: address, sample: b.sample.number}
	lane := machine.NoLane
	if got.Access != nil {
		d.Out, d.Got, d.Opaque, lane = got.line, *got.Access, got.Kind == machine.Unknown, got.Lane
	}
	if want.Access != nil {
		d.In, d.Want, d.Opaque, lane = want.line, *want.Access, want.Kind == machine.Unknown, want.Lane
	}
	d.Example = b.sample.example(b.program, b.sourcesOf(d.In, d.Out), lane)
	b.effects = append(b.effects, d)
}

// compareOpaque wants the same instructions with the same operands, in the same order.
func (b *bench) compareOpaque() {
	want, got := b.want.opaque, b.got.opaque
	for len(want) > 0 && len(got) > 0 && want[0].Address == got[0].Address {
		b.serves[got[0].line] = want[0].line
		want, got = want[1:], got[1:]
	}
	switch {
	case len(want) > len(got):
		b.noteEffect(Missing, want[0], entry{}, 0)
	case len(want) < len(got):
		b.noteEffect(Extra, entry{}, got[0], 0)
	case len(want) == 0:
	case b.in.operations[want[0].line].inst.WithoutOperands() != b.out.operations[got[0].line].inst.WithoutOperands():
		b.noteEffect(OtherKind, want[0], got[0], 0)
	default:
		b.noteEffect(OtherData, want[0], got[0], 0)
	}
}

// sameManner reports whether the output may make an access of the input's in the manner of got.
func (b *bench) sameManner(want entry, got machine.Manner) bool {
	wanted := want.Manner
	if got.Space == machine.Flat && wanted.Space == machine.Global {
		got.Space = machine.Global // A global address is a flat one too, though not the reverse.
	}
	if wanted.Kind == machine.Atomic {
		const returnsOld = 1
		got.Policy.Hint |= returnsOld
		wanted.Policy.Hint |= returnsOld
		// Samples seldom make a comparison succeed, so what such an operation leaves says little.
		if !strings.Contains(got.Variant+wanted.Variant, "cmp") {
			got.Variant = wanted.Variant
		}
	}
	if got == wanted {
		return true
	}
	meaning := b.in.operations[want.line].meaning
	return meaning != nil && meaning.Accepts != nil && meaning.Accepts(wanted, got)
}

// compareBytes reports whether each side touches only bytes that the other touches in the same way.
func (b *bench) compareBytes() bool {
	var missing, extra entry
	var missingBytes, extraBytes byteSet
	for _, want := range b.want.described {
		missingBytes = b.unserved(want)
		if missingBytes != 0 {
			missing = want
			break
		}
	}
	for _, got := range b.got.described {
		unwanted := b.unwanted(got)
		if unwanted == 0 || b.isSpill(got) {
			continue
		}
		if extra.Access == nil || explainsBetter(got, extra, missing, missingBytes) {
			extra, extraBytes = got, unwanted
		}
	}
	switch {
	case missing.Access == nil && extra.Access == nil:
		return true
	case missing.Access == nil:
		b.noteEffect(Extra, entry{}, extra, extra.Address+uint64(extraBytes.first()))
	case extra.Access == nil:
		b.noteEffect(Missing, missing, entry{}, missing.Address+uint64(missingBytes.first()))
	default:
		b.noteEffect(b.faultOf(missing, extra, missingBytes), missing, extra, missing.Address+uint64(missingBytes.first()))
	}
	return false
}

// explainsBetter reports whether one stray access of the output is likelier than another to be
// meant for some missing bytes. The likeliest is of their lane, and at their address.
func explainsBetter(stray, other, missing entry, bytes byteSet) bool {
	if missing.Access == nil || stray.Lane != missing.Lane {
		return false
	}
	return other.Lane != missing.Lane || overlap(missing.Access, stray.Access)&bytes != 0
}

// unserved returns the bytes of an access of the input's that the output does not match.
func (b *bench) unserved(want entry) byteSet {
	left := firstBytes(want.Size)
	for got := range b.got.peers(want.Lane) {
		if shared := agreement(want.Access, got.Access); shared != 0 && b.sameManner(want, got.Manner) {
			left &^= shared
		}
	}
	return left
}

// unwanted is the reverse of unserved. It also notes which line of the input the access serves.
func (b *bench) unwanted(got entry) byteSet {
	left := firstBytes(got.Size)
	for want := range b.want.peers(got.Lane) {
		if shared := agreement(got.Access, want.Access); shared != 0 && b.sameManner(want, got.Manner) {
			left &^= shared
			b.noteServed(got.line, want.line)
		}
	}
	return left
}

// noteServed pairs lines on the first sample that has their accesses. Addresses are random there, so two
// lines of the input meet only if they always do; then the one is chosen that keeps the input's order.
func (b *bench) noteServed(out, in int) {
	chosen := b.serves[out]
	if chosen == None {
		b.serves[out] = in
		return
	}
	if !b.isFirstPlain || in <= chosen {
		return
	}
	latest := slices.Max(append(b.serves[:out:out], None))
	if chosen < latest || chosen == latest && b.repeats(out, chosen) {
		b.serves[out] = in
	}
}

// repeats reports whether a line of the output touches bytes that earlier ones have already touched for a line of
// the input, and as often as that line does. A DS instruction whose two addresses are equal touches them twice.
func (b *bench) repeats(out, in int) bool {
	for _, later := range b.got.described {
		if later.line != out {
			continue
		}
		var done, due int
		for earlier := range b.got.peers(later.Lane) {
			if earlier.line < out && b.serves[earlier.line] == in && overlap(later.Access, earlier.Access) != 0 {
				done++
			}
		}
		for want := range b.want.peers(later.Lane) {
			if want.line == in && overlap(later.Access, want.Access) != 0 {
				due++
			}
		}
		if done > 0 && done >= due {
			return true
		}
	}
	return false
}

func (b *bench) faultOf(want, got entry, missing byteSet) EffectFault {
	withPolicy, withControl := got.Manner, got.Manner
	withPolicy.Policy = want.Policy
	withControl.Policy, withControl.Variant, withControl.Control = want.Policy, want.Variant, want.Control
	switch {
	case !b.sameManner(want, withControl), want.Kind == machine.Atomic && want.Size != got.Size:
		return OtherKind
	case overlap(want.Access, got.Access)&missing == 0:
		return OtherAddress
	case !b.sameManner(want, withPolicy):
		return OtherControl
	case !b.sameManner(want, got.Manner):
		return OtherPolicy
	}
	return OtherData
}

// isSpill reports whether an access that only the output makes saves or restores a register, and notes its bytes.
func (b *bench) isSpill(got entry) bool {
	if got.Space != machine.Scratch {
		return false
	}
	in := b.out.operations[got.line].inst
	if in.Operand(isa.VAddr, 0).Kind != isa.None || in.Operand(isa.SAddr, 0).Kind != isa.None {
		usesScratch := slices.ContainsFunc(b.in.operations, func(op operation) bool { return op.inst.Family == isa.Scratch })
		b.spill.Computed = b.spill.Computed || !usesScratch
		return !usesScratch
	}
	if b.spill.End == 0 {
		b.spill.Start = got.Address
	}
	b.spill.Start, b.spill.End = min(b.spill.Start, got.Address), max(b.spill.End, got.Address+uint64(got.Size))
	return true
}
