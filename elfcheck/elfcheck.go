// Package elfcheck reads an AMDGPU code object and checks facts about it: the
// header, the AMDHSA note, sections, symbols and kernel descriptors.
//
// It refuses much that debug/elf lets through, such as a section that runs past
// the end of the file or lies in no load segment.
//
// This package is a small face on internal/amdgpu/codeobj. Code in this module that
// needs raw headers, file offsets or relocations calls codeobj.Parse instead.
package elfcheck

import (
	"debug/elf"
	"fmt"

	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/host/files"
)

// MaxSize is the size in bytes of the largest object that is read: 2 GiB.
const MaxSize = codeobj.MaxSize

// An Object is a well-formed code object.
type Object struct {
	// Processor is the machine that Flags names, as in "gfx1250".
	Processor string `json:"processor"`
	// Flags is e_flags.
	Flags uint32 `json:"flags"`
	// OSABI is 64 for AMDHSA, whose ABIVersion is the code object version less 2.
	OSABI      uint8 `json:"osabi"`
	ABIVersion uint8 `json:"abi_version"`
	// Target is the note's amdhsa.target, or empty if there is none.
	Target string `json:"target"`
	// Sections leaves out the null section.
	Sections []Section `json:"sections"`
	Kernels  []Kernel  `json:"kernels"`

	file *codeobj.File
}

// A Section is a section header.
type Section struct {
	Name string `json:"name"`
	// Type and Flags are as readelf prints them, as in "PROGBITS" and "AX".
	Type    string `json:"type"`
	Flags   string `json:"flags"`
	Address uint64 `json:"address"`
	Size    uint64 `json:"size"`
}

// A Kernel is a summary of a kernel descriptor. Object.Check reaches every field.
type Kernel struct {
	Name string `json:"name"`
	// Entry is the address at which the descriptor starts the kernel.
	Entry uint64 `json:"entry"`
	// VGPRs is how many the descriptor allocates.
	VGPRs int `json:"vgprs"`
	// SGPRs is the metadata's .sgpr_count, or 0 without metadata.
	SGPRs int `json:"sgprs"`
}

// Parse reads a linked or relocatable code object. The Object keeps data,
// which must not change afterwards.
func Parse(data []byte) (*Object, error) {
	f, err := codeobj.Parse(data)
	if err != nil {
		return nil, err
	}
	o := &Object{
		Processor: f.Processor(), Flags: f.Header.Flags, Target: f.Target(),
		OSABI: f.Header.Ident[elf.EI_OSABI], ABIVersion: f.Header.Ident[elf.EI_ABIVERSION],
		Sections: []Section{}, Kernels: []Kernel{}, file: f,
	}
	for _, s := range f.Sections[1:] {
		o.Sections = append(o.Sections, Section{s.Name, sectionType(s.Type), sectionFlags(s.Flags), uint64(s.Addr), s.Size})
	}
	for i := range f.Kernels {
		k := &f.Kernels[i]
		sgprs, _ := k.Metadata.Get(".sgpr_count").Uint()
		o.Kernels = append(o.Kernels, Kernel{k.Name, uint64(k.Entry), k.Descriptor.VGPRs(), int(sgprs)})
	}
	return o, nil
}

// Open reads and parses the file at path.
func Open(path string) (*Object, error) {
	data, err := files.Read(path, MaxSize)
	if err != nil {
		return nil, err
	}
	o, err := Parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return o, nil
}
