package rules

import (
	"debug/elf"

	"github.com/hotlit/hotlit/elfcheck/verify/internal/finding"
	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/amdgpu/metadata"
)

var identity = Rule{
	Name: "identity",
	Doc:  "machine, e_flags, ABI, target, the set of kernels and their arguments are kept",
	Object: func(p *Pass) {
		checkHeader(p)
		checkNotes(p)
		for i := range p.In.Kernels {
			checkKernelIdentity(p, &p.In.Kernels[i])
		}
		for _, k := range p.Out.Kernels {
			if p.In.KernelNamed(k.Name) == nil {
				p.Wrong("new-kernel", finding.Place{Kernel: k.Name}, "the input has no such kernel")
			}
		}
	},
}

func checkHeader(p *Pass) {
	was, is := &p.In.Header, &p.Out.Header
	for _, field := range []struct {
		name    string
		was, is uint32
	}{
		{"e_type", uint32(was.Type), uint32(is.Type)},
		{"e_flags", was.Flags, is.Flags},
		{"the OS ABI", uint32(was.Ident[elf.EI_OSABI]), uint32(is.Ident[elf.EI_OSABI])},
		{"the ABI version", uint32(was.Ident[elf.EI_ABIVERSION]), uint32(is.Ident[elf.EI_ABIVERSION])},
	} {
		if field.was != field.is {
			p.Wrong("header", finding.Place{}, "%s was %#x and is %#x", field.name, field.was, field.is)
		}
	}
	before, after := isa.Addr(was.Entry), isa.Addr(is.Entry)
	if before != after && after != p.Alignment.InSection(before) && !p.Alignment.InStep(before, after) {
		p.Wrong("header", finding.Place{}, "e_entry was %#x and is %#x", was.Entry, is.Entry)
	}
}

func checkNotes(p *Pass) {
	if was, is := len(p.In.Notes), len(p.Out.Notes); was != is {
		p.Wrong("metadata-notes", finding.Place{}, "the input has %d metadata notes and the output %d", was, is)
		return
	}
	for i, note := range p.In.Notes {
		for _, d := range metadata.Differences(note.Root, p.Out.Notes[i].Root) {
			switch {
			case d.Key == codeobj.KernelsKey && len(d.Was.Items()) == len(d.Is.Items()): // compared by kernel
			case d.Key == codeobj.KernelsKey:
				p.Wrong("kernel-list", finding.Place{}, "the metadata listed %d kernels and lists %d", len(d.Was.Items()), len(d.Is.Items()))
			case d.Key == "amdhsa.target" && codeobj.CanonicalTarget(d.Was.String()) == codeobj.CanonicalTarget(d.Is.String()):
			default:
				reportMetadata(p, finding.Place{}, d)
			}
		}
	}
}

func checkKernelIdentity(p *Pass, was *codeobj.Kernel) {
	at, is := finding.Place{Kernel: was.Name}, p.Out.KernelNamed(was.Name)
	switch {
	case is == nil:
		p.Wrong("lost-kernel", at, "the output lacks this kernel")
		return
	case was.Metadata.Exists() && !is.Metadata.Exists():
		p.Wrong("lost-metadata", at, "the output lacks this kernel's metadata")
		return
	}
	for _, d := range metadata.Differences(was.Metadata, is.Metadata) {
		if d.Key != revisionKey && !isResourceKey(d.Key) {
			reportMetadata(p, at, d)
		}
	}
	checkRevision(p, was, is)
	checkDescriptor(p, was, is)
}

// revisionKey names the stepping that a kernel is for.
const revisionKey = ".gfx1250_revision"

func checkRevision(p *Pass, was, is *codeobj.Kernel) {
	at := finding.Place{Kernel: was.Name}
	before, after := was.Metadata.Get(revisionKey), is.Metadata.Get(revisionKey)
	kept := before.String() == after.String()
	asked := p.ToA0 && after.String() == "A0" || p.StrictB0 && after.String() == "B0"
	switch {
	case asked || kept && p.KeepsMetadata:
	case p.ToA0 && before.Exists():
		p.Wrong("revision-left", at, "%s is %v after a rewrite to A0", revisionKey, after)
	case !kept:
		p.Wrong("revision-changed", at, "%s was %v and is %v, which was not asked for", revisionKey, before, after)
	}
}

func checkDescriptor(p *Pass, was, is *codeobj.Kernel) {
	at := finding.Place{Kernel: was.Name}
	rest := is.Descriptor
	for _, f := range []codeobj.Field{
		codeobj.EntryOffset, codeobj.PrefetchSize, // the symbols and layout rules judge these,
		codeobj.VGPRBlocks, codeobj.SGPRBlocks, codeobj.GroupSegmentSize, codeobj.PrivateSegmentSize, codeobj.EnablePrivateSegment, // and the resources rule these
	} {
		rest.Set(f, was.Descriptor.Get(f))
	}
	if p.KeepsMetadata {
		forgetNormalised(&rest, &was.Descriptor)
	}
	for _, d := range was.Descriptor.Differences(rest) {
		p.Wrong("descriptor", at, "the descriptor's %s was %#x and is %#x", d.Name, d.Was, d.Is)
	}
}

// forgetNormalised takes back the changes of a rewriter that gives the bits
// which gfx1250 ignores or fixes the values that LLVM gives them.
func forgetNormalised(is, was *codeobj.Descriptor) {
	const (
		rsrc1Cleared = 1<<21 | 1<<23 | 1<<29 // DX10 clamp, IEEE mode and WGP mode
		rsrc1Set     = 1<<30 | 1<<31         // ordered memory and forward progress
		rsrc2Cleared = 0x1ff << 15           // the LDS size, which the dispatcher fills in
	)
	restore := func(f codeobj.Field, cleared, set uint64) {
		normalised := cleared&^is.Get(f) | set&is.Get(f)
		is.Set(f, is.Get(f)&^normalised|was.Get(f)&normalised)
	}
	restore(codeobj.Rsrc1, rsrc1Cleared, rsrc1Set)
	restore(codeobj.Rsrc2, rsrc2Cleared, 0)
}

func reportMetadata(p *Pass, at finding.Place, d metadata.Difference) {
	if d.Was.Exists() {
		p.Wrong("metadata-changed", at, "metadata %s was %.200v and is %.200v", d.Key, d.Was, d.Is)
	} else {
		p.Unproven("metadata-added", at, "metadata %s is new: %.200v", d.Key, d.Is)
	}
}
