package tinyelf

import (
	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/metadata"
)

// A Kernel is what a descriptor and the metadata say of a kernel.
type Kernel struct {
	// VGPRs and SGPRs are the metadata's counts, so VCC counts as two SGPRs.
	VGPRs, SGPRs  int
	WorkgroupSize int
}

// VGPRGranule is the unit in which a wave of 32 lanes is given VGPRs.
const VGPRGranule = 16

func (k *Kernel) descriptor(entryOffset uint64) []byte {
	// The assembler's defaults: denormals are kept, memory is ordered, and the workgroup's X is passed in.
	const defaultRsrc1, defaultRsrc2 = 0xc00c0000, 0x80
	var d codeobj.Descriptor
	d.Set(codeobj.EntryOffset, entryOffset)
	d.Set(codeobj.Rsrc1, defaultRsrc1)
	d.Set(codeobj.VGPRBlocks, uint64(k.VGPRs-1)/VGPRGranule)
	d.Set(codeobj.Rsrc2, defaultRsrc2)
	d.Set(codeobj.Wave32, 1)
	return d[:]
}

// note returns the metadata note. Its keys are sorted, as LLVM writes them.
func note(kernels []Function) []byte {
	number := func(n int) metadata.Value { return metadata.Uint(uint64(n)) }
	var described []metadata.Value
	for _, f := range kernels {
		described = append(described, metadata.Value{}.
			With(".group_segment_fixed_size", number(0)).
			With(".kernarg_segment_align", number(8)).
			With(".kernarg_segment_size", number(0)).
			With(".max_flat_workgroup_size", number(f.Kernel.WorkgroupSize)).
			With(".name", metadata.Text(f.Name)).
			With(".private_segment_fixed_size", number(0)).
			With(".sgpr_count", number(f.Kernel.SGPRs)).
			With(".symbol", metadata.Text(f.Name+".kd")).
			With(".vgpr_count", number(f.Kernel.VGPRs)).
			With(".wavefront_size", number(32)))
	}
	document := metadata.Value{}.
		With("amdhsa.kernels", metadata.Array(described...)).
		With("amdhsa.target", metadata.Text("amdgcn-amd-amdhsa--gfx1250")).
		With("amdhsa.version", metadata.Array(number(1), number(2))).Bytes()

	const owner, ownerSize, metadataType = "AMDGPU\x00\x00", 7, 32
	padding := make([]byte, -len(document)&3)
	return encode([]uint32{ownerSize, uint32(len(document)), metadataType}, []byte(owner), document, padding)
}
