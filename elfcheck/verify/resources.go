package verify

import (
	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

var resourcesRule = rule{
	name: "resources",
	doc:  "descriptor and metadata agree and cover the registers used, and the largest workgroup still fits",
	run: func(p *pass) {
		for i := range p.in.Kernels {
			was := &p.in.Kernels[i]
			if is := p.out.kernels[was.Name]; is != nil && is.Metadata.Exists() == was.Metadata.Exists() { // else the identity rule has spoken
				p.checkCounts(was, is)
				p.checkSegmentSize(was, is, codeobj.GroupSegmentSize)
				p.checkSegmentSize(was, is, codeobj.PrivateSegmentSize)
			}
		}
	},
}

const (
	vgprCount = ".vgpr_count"
	sgprCount = ".sgpr_count"
)

// isResourceKey reports whether this rule judges a key of a kernel's metadata.
func isResourceKey(key string) bool {
	return key == vgprCount || key == sgprCount || key == ".group_segment_fixed_size" || key == ".private_segment_fixed_size"
}

// An allocation is how many registers a kernel has.
type allocation struct{ vgprs, sgprs int }

func count(k *codeobj.Kernel, key string, otherwise int) int {
	if n, ok := k.Metadata.Get(key).Uint(); ok {
		return int(min(n, 1<<20))
	}
	return otherwise
}

// allocationOf returns the registers that both the descriptor and the metadata grant.
// The hardware gives every wave all SGPRs, so only metadata limits them.
func allocationOf(k *codeobj.Kernel) allocation {
	return allocation{min(k.Descriptor.VGPRs(), count(k, vgprCount, isa.NumVGPRs)), count(k, sgprCount, isa.NumSGPRs)}
}

func (m *image) readAllocations() {
	m.allocations = make(map[string]allocation, len(m.Kernels))
	if len(m.Kernels) == 0 {
		m.most = allocation{isa.NumVGPRs, isa.NumSGPRs}
		return
	}
	m.least = allocationOf(&m.Kernels[0])
	for i := range m.Kernels {
		a := allocationOf(&m.Kernels[i])
		m.allocations[m.Kernels[i].Name] = a
		m.least = allocation{min(m.least.vgprs, a.vgprs), min(m.least.sgprs, a.sgprs)}
		m.most = allocation{max(m.most.vgprs, a.vgprs), max(m.most.sgprs, a.sgprs)}
	}
}

func (a allocation) covers(r isa.Reg) bool {
	return r.IsVGPR() && int(r) < a.vgprs || !r.IsVGPR() && (!r.IsSGPR() || int(r-isa.S0) < a.sgprs)
}

// registers returns what a function surely has, and may have: a kernel its own, another those of its callers.
func (m *image) registers(function string) (least, most allocation) {
	if a, isKernel := m.allocations[function]; isKernel {
		return a, a
	}
	return m.least, m.most
}

// checkScratch checks that whoever runs the window has a register that the rewriter took.
func (r *replay) checkScratch(reg isa.Reg) {
	p := r.p
	name := p.in.name(r.start)
	least, most := p.out.registers(name)
	switch k := p.out.kernels[name]; {
	case least.covers(reg) || p.live.summary(r.start, reg).named.Has(reg):
	case most.covers(reg):
		r.add(resources.unproven(r.subject(), "the replacement uses %v, which not every kernel that may call this function has", reg))
	case k == nil:
		r.add(resources.wrong(r.subject(), "the replacement uses %v, which no kernel has", reg))
	case reg.IsVGPR():
		r.add(resources.wrong(r.subject(), "the replacement uses %v, but the descriptor has %d VGPRs and %s is %v",
			reg, k.Descriptor.VGPRs(), vgprCount, k.Metadata.Get(vgprCount)))
	default:
		r.add(resources.wrong(r.subject(), "the replacement uses %v, but %s is %d", reg, sgprCount, most.sgprs))
	}
}

func (p *pass) checkCounts(was, is *codeobj.Kernel) {
	at := place{kernel: was.Name}
	before, after := was.Descriptor.VGPRs(), is.Descriptor.VGPRs()
	for _, c := range []struct {
		name          string
		was, is, most int
	}{
		{"the descriptor's VGPR count", before, after, isa.NumVGPRs},
		{vgprCount, count(was, vgprCount, 0), count(is, vgprCount, 0), isa.NumVGPRs},
		{sgprCount, count(was, sgprCount, 0), count(is, sgprCount, 0), isa.NumSGPRs + 2}, // it includes vcc
	} {
		if c.is < c.was {
			p.add(resources.finding(wrongUnless(p.relaid), at, "%s fell from %d to %d", c.name, c.was, c.is))
		} else if c.is > max(c.was, c.most) {
			p.add(resources.wrong(at, "%s is %d, and a wave has at most %d", c.name, c.is, c.most))
		}
	}
	if blocks := is.Descriptor.Get(codeobj.SGPRBlocks); blocks != was.Descriptor.Get(codeobj.SGPRBlocks) {
		p.add(resources.wrong(at, "the descriptor's SGPR field, which is reserved, has become %d", blocks))
	}
	listed := count(is, vgprCount, -1)
	if listed >= 0 && (after != before || listed != count(was, vgprCount, -1)) {
		// comgr takes the granule from the metadata, which fixtures often get wrong.
		granule := is.Descriptor.VGPRGranule()
		if count(is, ".wavefront_size", 0) == 64 {
			granule = 8
		}
		if blocks := after / is.Descriptor.VGPRGranule(); listed > after || after > before && listed <= (blocks-1)*granule {
			p.add(resources.wrong(at, "the descriptor has %d VGPRs, but %s is %d", after, vgprCount, listed))
		}
	}
	if after > before {
		p.checkOccupancy(is, before)
	}
}

// checkOccupancy checks that the four SIMDs still hold the largest workgroup.
func (p *pass) checkOccupancy(k *codeobj.Kernel, before int) {
	const simds, maxWaves, maxWorkgroup = 4, 16, 1024
	lanes, file := 32, isa.NumVGPRs
	if k.Descriptor.Get(codeobj.Wave32) == 0 {
		lanes, file = 64, file/2
	}
	size := count(k, ".max_flat_workgroup_size", 0)
	unknown := size == 0
	if unknown {
		size = maxWorkgroup
	}
	need := (size + lanes*simds - 1) / (lanes * simds)
	if had, has := min(maxWaves, file/before), min(maxWaves, file/k.Descriptor.VGPRs()); has < had && has < need {
		p.add(resources.finding(wrongUnless(unknown), place{kernel: k.Name},
			"with %d VGPRs a SIMD holds %d waves, and a workgroup of %d needs %d", k.Descriptor.VGPRs(), has, size, need))
	}
}

func (p *pass) checkSegmentSize(was, is *codeobj.Kernel, f codeobj.Field) {
	key := "." + f.String()
	before, after := was.Descriptor.Get(f), is.Descriptor.Get(f)
	listed, isListed := is.Metadata.Get(key).Uint()
	if before == after && equalValues(was.Metadata.Get(key), is.Metadata.Get(key)) {
		return
	}
	// A rewriter that spills needs more, but no patch that hotlit knows does.
	p.add(resources.finding(wrongUnless(after > before && isListed && listed == after), place{kernel: was.Name},
		"%v was %d and is %d in the descriptor, and was %v and is %v in the metadata", f, before, after, was.Metadata.Get(key), is.Metadata.Get(key)))
}
