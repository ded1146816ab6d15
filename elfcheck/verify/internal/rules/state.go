package rules

import (
	"math/bits"

	"github.com/hotlit/hotlit/elfcheck/verify/internal/align"
	"github.com/hotlit/hotlit/elfcheck/verify/internal/equivalence"
	"github.com/hotlit/hotlit/elfcheck/verify/internal/finding"
	"github.com/hotlit/hotlit/elfcheck/verify/internal/image"
	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

var state = Rule{
	Name: "state",
	Doc: "a replacement reads the original's inputs before it overwrites them, writes its outputs, " +
		"and leaves every other live register, SCC, EXEC, M0 and the bank mode as they were",
	Region: eachComparison(checkState),
}

func checkState(c comparison) {
	checkBankMode(c)
	if c.Unbounded.Exists() {
		c.reportUndescribed(noLine, c.Unbounded)
	}
	for i := range c.Effects {
		checkLateRead(c, c.Effects[i].In, c.Effects[i].Cause)
	}
	for i := range c.Registers {
		checkRegister(c, &c.Registers[i])
	}
}

func checkBankMode(c comparison) {
	if c.LosesMode {
		c.report(finding.Wrong, "bank-mode", noLine, "the bank mode should be %v, and the replacement leaves it %v", c.InputMode(len(c.Input)), c.OutputMode(len(c.Output)))
	}
	for i := range c.Output {
		step := &c.Output[i]
		if step.Op != isa.S_SET_VGPR_MSB || step.Role != align.Own || c.pass.In.Mode(c.Start) == isa.UnknownMode {
			continue
		}
		if recorded, mode := isa.Mode(step.Imm()>>8), c.OutputMode(i); recorded != mode {
			c.report(finding.Unproven, "previous-mode", noLine, "%v records %v as the previous mode, which is %v", c.output(i), recorded, mode)
		}
	}
}

func checkLateRead(c comparison, line int, cause equivalence.Cause) {
	if cause.Reader.Exists() && !cause.Undescribed.Exists() {
		c.report(finding.Wrong, "source-overwritten", line, "%v reads %v after the replacement has overwritten it", c.text(cause.Reader), cause.Source)
	}
}

func checkRegister(c comparison, d *equivalence.RegisterDifference) {
	verdict := finding.WrongIf(d.Matters)
	switch {
	case c.pass.Errata.ClearedMasks(c.pass.In).Covers(d):
		checkClearedMask(c, d.Reg)
	case d.Writer == noLine:
		checkClobber(c, d)
	case d.OutWriter == noLine && d.Reg == isa.SCC && c.Input[d.Writer].Family == isa.SOPC:
		c.report(verdict, "scc-lost", d.Writer, "the replacement does not set SCC, which is the comparison's result")
	case d.OutWriter == noLine && d.Reg == isa.SCC:
		c.report(verdict, "scc-lost", d.Writer, "the replacement does not set SCC as the original does, and %s", whoReads(d.Matters))
	case d.OutWriter == noLine:
		c.report(verdict, "result-missing", d.Writer, "the replacement does not write the result to %v", d.Reg)
	case d.Arrived:
		c.report(verdict, "result-overwritten", d.Writer, "%v overwrites the result in %v", c.output(d.OutWriter), d.Reg)
	default:
		checkLateRead(c, d.Writer, d.Cause)
	}
}

func whoReads(live image.Answer) string {
	if live == image.Yes {
		return "later code reads it"
	}
	return "code that cannot be followed may read it"
}

// checkClobber judges a register that only the replacement writes.
func checkClobber(c comparison, d *equivalence.RegisterDifference) {
	switch {
	case d.Undescribed.Exists():
		c.reportUndescribed(noLine, d.Undescribed)
	case equivalence.IsPreserved(d.Reg):
		c.report(finding.Wrong, "not-restored", noLine, "the replacement changes %v and does not restore it", d.Reg)
	case c.Stub && d.Reg.IsSGPR() && !isSetAtLaunch(c.pass.In.Kernel(c.Start), d.Reg):
		if d.Matters == image.Yes {
			c.report(finding.Unproven, "unset-register", noLine, "the stub overwrites %v, which nothing sets at launch, but which the kernel may read first", d.Reg)
		}
	case d.Reg == isa.SCC:
		c.report(finding.WrongIf(d.Matters), "live-scc", noLine, "%v overwrites scc, and %s", c.output(d.OutWriter), whoReads(d.Matters))
	case c.Output[d.OutWriter].Role == align.Route:
		c.report(finding.WrongIf(d.Matters), "live-jump-register", noLine, "a long jump overwrites %v at %v, and %s", d.Reg, c.Output[d.OutWriter].Addr, whoReads(d.Matters))
	default:
		c.report(finding.WrongIf(d.Matters), "live-register", noLine, "%v overwrites %v, and %s", c.output(d.OutWriter), d.Reg, whoReads(d.Matters))
	}
}

// isSetAtLaunch reports whether a kernel finds a user or system value in an SGPR.
func isSetAtLaunch(k *codeobj.Kernel, reg isa.Reg) bool {
	const systemSGPRs = 0xf << 7 // In rsrc2: the workgroup's ids and its size.
	if k == nil {
		return true
	}
	return int(reg-isa.S0) < int(k.Descriptor.Get(codeobj.UserSGPRs))+bits.OnesCount64(k.Descriptor.Get(codeobj.Rsrc2)&systemSGPRs)
}

func checkClearedMask(c comparison, reg isa.Reg) {
	observer, found := c.pass.Errata.ClearedMasks(c.pass.In).Observer(c.Next, reg)
	verb := map[image.Answer]string{image.Maybe: "may lead to a read of it", image.Yes: "depends on it"}[found]
	c.report(finding.WrongIf(found), "mask-left-cleared", noLine, "the replacement leaves the low half of %v cleared, and %v %s", reg, placedText{observer, 0}, verb)
}
