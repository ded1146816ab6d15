package rules

import (
	"fmt"
	"slices"

	"github.com/hotlit/hotlit/elfcheck/verify/internal/equivalence"
	"github.com/hotlit/hotlit/elfcheck/verify/internal/finding"
	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/amdgpu/machine"
)

var effects = Rule{
	Name:   "effects",
	Doc:    "a replacement touches the same bytes in the same way, and its WMMAs add up the same terms",
	Region: eachComparison(checkEffects),
}

func checkEffects(c comparison) {
	checkEncodings(c)
	checkSpill(c)
	for i := range c.Effects {
		switch d := &c.Effects[i]; {
		case d.Undescribed.Exists():
			c.reportUndescribed(d.In, d.Undescribed)
		case d.Reader.Exists(): // The state rule has the better words for it.
		case d.Opaque:
			checkOpaqueEffect(c, d)
		default:
			checkAccess(c, d)
		}
	}
	for i := range c.Registers {
		d := &c.Registers[i]
		switch {
		case !isWrongResult(d) || !c.belongsToEffects(d):
		case d.Undescribed.Exists():
			c.reportUndescribed(d.Writer, d.Undescribed)
		case d.Reader.Exists() && d.Matrix == equivalence.Terms:
		case c.Input[d.Writer].Op.IsMatrix():
			checkMatrix(c, d)
		case len(c.Effects) == 0: // Else the wrong access explains the wrong value.
			c.report(finding.Wrong, "loaded-value", d.Writer, "the same bytes are read, but %v gets %#x from %v and should get %#x", d.Reg, d.Got, c.output(d.OutWriter), d.Want)
		}
	}
}

func checkAccess(c comparison, d *equivalence.EffectDifference) {
	wrong := func(kind finding.Kind, format string, args ...any) {
		c.report(finding.Wrong, kind, d.In, "%v"+format, append([]any{d.Example}, args...)...)
	}
	want, got := accessText(d.Want), accessText(d.Got)
	switch d.Fault {
	case equivalence.Missing:
		wrong("missing-access", "the original makes %v, and the replacement leaves out the byte at %#x", want, d.Address)
	case equivalence.Extra:
		wrong("extra-access", "%v makes %v, and the original has no such access to %#x", c.output(d.Out), got, d.Address)
	case equivalence.Repeated:
		c.report(finding.Wrong, "repeated-access", noLine, "%v repeats a %v that the original makes once", c.output(d.Out), d.Got.Kind)
	case equivalence.OtherKind:
		wrong("access-kind", "%v makes %v, and the original %v", c.output(d.Out), got, want)
	case equivalence.OtherAddress:
		wrong("address", "%v makes %v, where the original has %#x (%+d)", c.output(d.Out), got, d.Address, int64(d.Address-d.Got.Address))
	case equivalence.OtherData:
		wrong("stored-data", "%v has the data %v at %#x, and the original %v", c.output(d.Out), wordAt(&d.Got, d.Address), d.Address, wordAt(&d.Want, d.Address))
	case equivalence.OtherControl:
		wrong("access-control", "%v has another buffer resource, multicast mask or atomic operation than the original", c.output(d.Out))
	case equivalence.OtherPolicy:
		c.report(finding.Wrong, "cache-policy", d.In, "%v has another scope or cache hint than the original", c.output(d.Out))
	case equivalence.OtherOrder:
		c.report(finding.Wrong, "order", d.In, "%v comes before it in the output and after it in the input, and they may touch the same bytes", c.output(d.Out))
	case equivalence.OtherOutcome:
		wrong("memory-outcome", "the replacement leaves another value at %v address %#x than the original", d.Want.Space, d.Address)
	case equivalence.OtherWinner:
		c.report(finding.Unproven, "same-address", d.In, "it writes twice to one address, and the replacement does so in the other order")
	}
}

// An accessText prints an access, as in "a store of 4 bytes at global address 0x10".
type accessText machine.Access

func (a accessText) String() string {
	kind := "a " + a.Kind.String()
	if a.Kind == machine.Atomic {
		kind = "an atomic " + a.Variant
	}
	return fmt.Sprintf("%s of %d bytes at %v address %#x", kind, a.Size, a.Space, a.Address)
}

// wordAt returns at most four of the bytes that an access stores from an address on, as a number.
func wordAt(a *machine.Access, address uint64) string {
	start := min(int(uint32(address-a.Address)), a.Size)
	bytes := slices.Clone(a.Data[start:min(start+4, a.Size)])
	slices.Reverse(bytes)
	return fmt.Sprintf("%#x", bytes)
}

// checkOpaqueEffect judges an effect that has no description. A patch that hotlit does not know may mean the difference.
func checkOpaqueEffect(c comparison, d *equivalence.EffectDifference) {
	switch {
	case d.In != noLine && !c.knowsPatch(d.In) && !c.knowsPatches():
		c.reportUndescribed(d.In, equivalence.Ref{Side: equivalence.Input, Index: d.In})
	case d.In == noLine && !c.knowsPatches():
		c.reportUndescribed(noLine, equivalence.Ref{Side: equivalence.Output, Index: d.Out})
	case d.Fault == equivalence.Missing:
		c.report(finding.Wrong, "missing-effect", d.In, "the output does nothing in its place")
	case d.Fault == equivalence.Extra:
		c.report(finding.Wrong, "extra-effect", noLine, "%v does something that the original does not", c.output(d.Out))
	case d.Fault == equivalence.OtherKind && isOldTensorLoad(&c.Input[d.In].Inst) && c.Output[d.Out].Op == isa.TENSOR_LOAD_TO_LDS:
		c.report(finding.Unproven, "old-encoding", d.In, "it has become %v, and what the control bits of its old encoding mean is not known", c.output(d.Out))
	case d.Fault == equivalence.OtherKind:
		c.report(finding.Wrong, "other-effect", d.In, "it has become %v, which does something else", c.output(d.Out))
	default:
		c.report(finding.Wrong, "operand-values", d.In, "%v finds other values in its operands than it should", c.output(d.Out))
	}
}

var matrixFaults = [...]struct {
	fault equivalence.MatrixFault
	kind  finding.Kind
	words string
}{
	{equivalence.AddendSign, "matrix-addend-sign", "the neg bits for C are lost, or applied more than once"},
	{equivalence.Formats, "matrix-formats", "A or B is read in another format"},
	{equivalence.ScaleLanes, "matrix-scale-lanes", "some rows take their scales from the wrong lanes; see MATRIX_SCALE_ROW1"},
	{equivalence.Scales, "matrix-scales", "some blocks have the wrong scale bytes"},
	{equivalence.Terms, "matrix-terms", "C or a product of A and B is missing, repeated or made of the wrong registers"},
}

func checkMatrix(c comparison, d *equivalence.RegisterDifference) {
	for _, m := range matrixFaults {
		if d.Matrix&m.fault != 0 {
			c.report(finding.Wrong, m.kind, d.Writer, "the sum that %v leaves in %v is not the original's: %s", c.output(d.OutWriter), d.Reg, m.words)
		}
	}
}

// checkSpill checks that registers are spilled only to private memory that the rewrite has added.
func checkSpill(c comparison) {
	if c.Spill.Computed {
		c.report(finding.Unproven, "spill-address", noLine, "the replacement uses scratch memory at a computed address, which the program may use too")
	}
	if c.Spill.End == 0 {
		return
	}
	p := c.pass
	// Which kernels call a function is not known here, so a slot in one is wrong only if it is for all.
	kernels := p.In.Kernels
	if k := p.In.Kernel(c.Start); k != nil {
		kernels = []codeobj.Kernel{*k}
	}
	var had, has uint64
	unfit := 0
	for i := range kernels {
		was, is := &kernels[i], p.Out.KernelNamed(kernels[i].Name)
		if is == nil {
			continue
		}
		before, after := was.Descriptor.Get(codeobj.PrivateSegmentSize), is.Descriptor.Get(codeobj.PrivateSegmentSize)
		if was.Descriptor.Get(codeobj.DynamicStack) != 0 {
			before = after // The stack grows into whatever is added.
		}
		if c.Spill.Start < before || c.Spill.End > after {
			had, has, unfit = before, after, unfit+1
		}
	}
	if unfit > 0 {
		c.report(finding.WrongUnless(unfit < len(kernels)), "spill-slot", noLine,
			"the replacement spills to private bytes %d to %d, but only those from %d up to %d have been added", c.Spill.Start, c.Spill.End-1, had, has)
	}
}

// checkEncodings finds the rewriter's own instructions that the hardware would refuse or misread, whatever they compute.
func checkEncodings(c comparison) {
	for i := range c.Output {
		in := &c.Output[i].Inst
		if in.Family == isa.SOPP && in.Op != isa.Unknown {
			continue
		}
		t := c.pass.traits.of(in)
		switch isOdd := in.Op == isa.Unknown || t.hasBadOperand || t.asksForReuse; {
		case !isOdd || c.repeatsInput(in):
		case in.Op == isa.Unknown && c.knowsPatches():
			c.report(finding.Wrong, "unknown-instruction", noLine, "%v is no gfx1250 instruction that hotlit knows", c.output(i))
		case t.hasBadOperand:
			c.report(finding.Wrong, "bad-operand", noLine, "%v has an operand that is reserved or not aligned", c.output(i))
		case t.asksForReuse:
			c.report(finding.Wrong, "matrix-reuse", noLine, "%v has a reuse bit, which promises operands that the next WMMA may not have", c.output(i))
		}
	}
}
