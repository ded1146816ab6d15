package rules

import (
	"cmp"
	"slices"

	"github.com/hotlit/hotlit/elfcheck/verify/internal/finding"
	"github.com/hotlit/hotlit/elfcheck/verify/internal/image"
	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/amdgpu/metadata"
)

var resources = Rule{
	Name: "resources",
	Doc:  "descriptor and metadata agree and cover the registers used, and the largest workgroup still fits",
	Object: func(p *Pass) {
		checkScratch(p)
		for i := range p.In.Kernels {
			was := &p.In.Kernels[i]
			is := p.Out.KernelNamed(was.Name)
			if is == nil || is.Metadata.Exists() != was.Metadata.Exists() {
				continue // the identity rule has spoken
			}
			checkCounts(p, was, is)
			checkCountsAgree(p, was, is)
			checkOccupancy(p, was, is)
			checkSegmentSize(p, was, is, codeobj.GroupSegmentSize)
			checkSegmentSize(p, was, is, codeobj.PrivateSegmentSize)
			checkPrivateSegmentEnabled(p, was, is)
		}
	},
}

// isResourceKey reports whether this rule judges a key of a kernel's metadata.
func isResourceKey(key string) bool {
	return key == image.VGPRCount || key == image.SGPRCount || key == ".group_segment_fixed_size" || key == ".private_segment_fixed_size"
}

// granted returns the registers that a kernel of the output may use.
// The hardware goes by the descriptor, so stale metadata misleads only its readers.
func granted(p *Pass, k *codeobj.Kernel) image.Allocation {
	if p.KeepsMetadata {
		return image.Allocation{VGPRs: k.Descriptor.VGPRs(), SGPRs: isa.NumSGPRs}
	}
	return image.AllocationOf(k)
}

// A scratchCheck checks that whichever kernel runs an instruction of the rewriter's has the registers that it writes.
type scratchCheck struct {
	*Pass
	// least is what every kernel has, and most what some kernel has.
	least, most image.Allocation
	// poorest has, for VGPRs and for SGPRs, the kernel with the fewest that is known to run each block.
	poorest [2][]*codeobj.Kernel
}

func checkScratch(p *Pass) {
	c := scratchCheck{Pass: p, least: image.Allocation{VGPRs: isa.NumVGPRs, SGPRs: isa.NumSGPRs}}
	for i := range p.Out.Kernels {
		has := granted(p, &p.Out.Kernels[i])
		c.least = image.Allocation{VGPRs: min(c.least.VGPRs, has.VGPRs), SGPRs: min(c.least.SGPRs, has.SGPRs)}
		c.most = image.Allocation{VGPRs: max(c.most.VGPRs, has.VGPRs), SGPRs: max(c.most.SGPRs, has.SGPRs)}
	}
	if len(p.Out.Kernels) == 0 {
		c.least, c.most = image.Allocation{}, c.least
	}
	fits := isa.NewMemo[bool](p.Out.CodeSize())
	for in := range p.Out.Insertions() {
		if in.Family == isa.SOPP || in.Op == isa.Unknown {
			continue
		}
		modes := image.OnlyMode(0)
		if !in.Family.IsScalar() {
			modes = p.Out.Modes(in.Addr)
		}
		for mode := range modes.All() {
			if mode == isa.UnknownMode {
				mode = 0 // the lowest registers that it can mean
			}
			if fitsAll, known := fits.Find(in, mode); !known || !*fitsAll {
				*fitsAll = c.checkWrites(in, mode)
			}
		}
	}
}

// checkWrites checks the registers that an instruction writes, and reports whether every kernel has them.
func (c *scratchCheck) checkWrites(in *isa.Inst, mode isa.Mode) (fitsAll bool) {
	const widest = 32 // an access of more stands for any of them
	var buf [16]isa.Access
	fitsAll = true
	for _, a := range in.AppendAccesses(buf[:0], mode) {
		if last := a.Reg + isa.Reg(a.Count) - 1; a.Write && a.Count <= widest && !c.least.Covers(last) {
			c.checkRegister(in, last)
			fitsAll = false
		}
	}
	return fitsAll
}

func (c *scratchCheck) checkRegister(in *isa.Inst, reg isa.Reg) {
	origin, _ := c.Alignment.Origin(in.Addr)
	if !c.In.Reached(origin.Start) {
		return
	}
	at := finding.At(c.In, origin.Start)
	if origin.Start == origin.End {
		at = finding.Place{Kernel: c.In.Name(origin.Start), Addr: origin.Start} // it belongs to no trigger
	}
	k := c.poorestKernel(in.Addr, reg)
	if k == nil {
		k = c.Out.KernelNamed(c.In.Name(origin.Start))
	}
	shared := c.In.Kernel(origin.Start) == nil
	switch {
	case k != nil && granted(c.Pass, k).Covers(reg) && (!shared || !c.Out.CalledFromOutside(in.Addr)):
	case c.In.FunctionNames(origin.Start, reg): // the input has it or lacks it just as well
	case !c.most.Covers(reg) && (k == nil || shared):
		c.Wrong("register-not-counted", at, "the replacement uses %v, which no kernel has", reg)
	case k == nil || granted(c.Pass, k).Covers(reg):
		c.Unproven("register-not-counted", at, "the replacement uses %v, which not every kernel that may call this function has", reg)
	case reg.IsVGPR():
		c.Wrong("register-not-counted", at, "the replacement uses %v, but the descriptor of %s has %d VGPRs and %s is %v",
			reg, k.Name, k.Descriptor.VGPRs(), image.VGPRCount, k.Metadata.Get(image.VGPRCount))
	default:
		c.Wrong("register-not-counted", at, "the replacement in %s uses %v, but %s is %d", k.Name, reg, image.SGPRCount, granted(c.Pass, k).SGPRs)
	}
}

// poorestKernel returns the kernel with the fewest registers like reg that is known to run the output's instruction at addr, or nil.
func (c *scratchCheck) poorestKernel(addr isa.Addr, reg isa.Reg) *codeobj.Kernel {
	kind, count := 0, func(k *codeobj.Kernel) int { return granted(c.Pass, k).VGPRs }
	if !reg.IsVGPR() {
		kind, count = 1, func(k *codeobj.Kernel) int { return granted(c.Pass, k).SGPRs }
	}
	if c.poorest[kind] == nil {
		kernels := make([]*codeobj.Kernel, len(c.Out.Kernels))
		for i := range kernels {
			kernels[i] = &c.Out.Kernels[i]
		}
		slices.SortStableFunc(kernels, func(a, b *codeobj.Kernel) int { return cmp.Compare(count(a), count(b)) })
		c.poorest[kind] = c.Out.FirstKernels(kernels)
	}
	if id := c.Out.BlockAt(addr); id != image.NoBlock {
		return c.poorest[kind][id]
	}
	return nil
}

func checkCounts(p *Pass, was, is *codeobj.Kernel) {
	const vccRegisters = 2 // .sgpr_count includes them
	at := finding.Place{Kernel: was.Name}
	for _, c := range []struct {
		name          string
		was, is, most int
	}{
		{"the descriptor's VGPR count", was.Descriptor.VGPRs(), is.Descriptor.VGPRs(), isa.NumVGPRs},
		{image.VGPRCount, image.Count(was, image.VGPRCount, 0), image.Count(is, image.VGPRCount, 0), isa.NumVGPRs},
		{image.SGPRCount, image.Count(was, image.SGPRCount, 0), image.Count(is, image.SGPRCount, 0), isa.NumSGPRs + vccRegisters},
	} {
		if c.is < c.was {
			p.Wrong("count-fell", at, "%s fell from %d to %d", c.name, c.was, c.is)
		} else if c.is > max(c.was, c.most) {
			p.Wrong("count-too-high", at, "%s is %d, and a wave has at most %d", c.name, c.is, c.most)
		}
	}
	if blocks := is.Descriptor.Get(codeobj.SGPRBlocks); blocks != 0 && blocks != was.Descriptor.Get(codeobj.SGPRBlocks) {
		p.Wrong("reserved-field", at, "the descriptor's SGPR field, which is reserved, has become %d", blocks)
	}
}

func checkCountsAgree(p *Pass, was, is *codeobj.Kernel) {
	before, after := was.Descriptor.VGPRs(), is.Descriptor.VGPRs()
	listed := image.Count(is, image.VGPRCount, -1)
	relisted := listed != image.Count(was, image.VGPRCount, -1)
	if listed < 0 || !relisted && (after == before || p.KeepsMetadata) {
		return
	}
	// comgr takes the granule from the metadata, which fixtures often get wrong.
	granule := is.Descriptor.VGPRGranule()
	if image.Count(is, ".wavefront_size", 0) == 64 {
		granule = 8
	}
	blocks := after / is.Descriptor.VGPRGranule()
	metadataLags := after > before && listed <= (blocks-1)*granule
	if listed > after || metadataLags {
		p.Wrong("counts-disagree", finding.Place{Kernel: was.Name}, "the descriptor has %d VGPRs, but %s is %d", after, image.VGPRCount, listed)
	}
}

// checkOccupancy checks that the four SIMDs still hold the largest workgroup.
func checkOccupancy(p *Pass, was, is *codeobj.Kernel) {
	const simds, maxWaves, maxWorkgroup = 4, 16, 1024
	lanes, file := 32, isa.NumVGPRs
	if is.Descriptor.Get(codeobj.Wave32) == 0 {
		lanes, file = 64, file/2
	}
	listed := image.Count(is, ".max_flat_workgroup_size", 0)
	size := cmp.Or(listed, maxWorkgroup)
	need := (size + lanes*simds - 1) / (lanes * simds)
	had, has := min(maxWaves, file/was.Descriptor.VGPRs()), min(maxWaves, file/is.Descriptor.VGPRs())
	if has < had && has < need {
		p.Report(finding.New(finding.WrongUnless(listed == 0), "workgroup-too-large", finding.Place{Kernel: is.Name},
			"with %d VGPRs a SIMD holds %d waves, and a workgroup of %d needs %d", is.Descriptor.VGPRs(), has, size, need))
	}
}

func checkSegmentSize(p *Pass, was, is *codeobj.Kernel, f codeobj.Field) {
	key := "." + f.String()
	before, after := was.Descriptor.Get(f), is.Descriptor.Get(f)
	sameMetadata := metadata.Equal(was.Metadata.Get(key), is.Metadata.Get(key))
	listed, isListed := is.Metadata.Get(key).Uint()
	agree := listed == after || !isListed && sameMetadata
	grown := f == codeobj.PrivateSegmentSize && after > before
	if before == after && sameMetadata || grown && agree {
		return
	}
	// No patch that hotlit knows needs LDS. A runtime that takes the private size from the metadata gives a spill no room.
	doubt := after > before && agree || grown && sameMetadata && p.KeepsMetadata
	p.Report(finding.New(finding.WrongUnless(doubt), "segment-size", finding.Place{Kernel: was.Name},
		"%v was %d and is %d in the descriptor, and was %v and is %v in the metadata", f, before, after, was.Metadata.Get(key), is.Metadata.Get(key)))
}

func checkPrivateSegmentEnabled(p *Pass, was, is *codeobj.Kernel) {
	before, after := was.Descriptor.Get(codeobj.EnablePrivateSegment), is.Descriptor.Get(codeobj.EnablePrivateSegment)
	size := is.Descriptor.Get(codeobj.PrivateSegmentSize)
	grown := size > was.Descriptor.Get(codeobj.PrivateSegmentSize)
	if after == 0 && (before == 1 || grown && spills(p)) || after > before && size == 0 {
		p.Wrong("private-segment", finding.Place{Kernel: was.Name}, "the private size is %d, and %v is %d", size, codeobj.EnablePrivateSegment, after)
	}
}

// spills reports whether the rewriter has added an access to the private segment.
func spills(p *Pass) bool {
	for in := range p.Out.Insertions() {
		if in.Family == isa.Scratch {
			return true
		}
	}
	return false
}
