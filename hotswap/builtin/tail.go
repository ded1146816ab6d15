package builtin

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"math"

	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A tail is what is added to the end of a file, in this order: the pool; a
// read-only segment with the program headers and any notes that grew; sections
// that are not loaded and grew; and the section headers.
type tail struct {
	file     *codeobj.File
	poolAddr isa.Addr
	poolSize int
	notes    []movedNotes
	extended []extension
}

// An extension is a section and bytes to add to it.
type extension struct {
	section *codeobj.Section
	more    []byte
}

// build returns the grown file with its headers complete, and the pool within it.
func (t *tail) build() (out, pool []byte, err error) {
	f := t.file
	if t.poolSize == 0 && t.notes == nil {
		return append([]byte(nil), f.Data...), nil, nil
	}
	if len(f.Sections) >= int(elf.SHN_LORESERVE)-1 || len(f.Segments) >= math.MaxUint16-2 || t.poolAddr == 0 || t.poolAddr >= 1<<48 {
		return nil, nil, errors.New("the object has no room for another section or segment")
	}
	header, segments := f.Header, append([]elf.ProgHeader(nil), f.Segments...)
	sections := make([]elf.Section64, len(f.Sections), len(f.Sections)+1)
	_, _ = binary.Decode(f.Data[header.Shoff:], le, sections) // Parse has checked the length
	poolOffset := alignUp(uint64(len(f.Data)), pageSize)
	address := func(offset uint64) uint64 { return uint64(t.poolAddr) + offset - poolOffset }
	load := func(flags elf.ProgFlag, offset, size uint64) {
		segments = append(segments, elf.ProgHeader{
			Type: elf.PT_LOAD, Flags: flags, Off: offset, Vaddr: address(offset), Paddr: address(offset), Filesz: size, Memsz: size, Align: pageSize,
		})
	}
	move := func(s *elf.ProgHeader, offset, size uint64) {
		s.Off, s.Vaddr, s.Paddr, s.Filesz, s.Memsz = offset, address(offset), address(offset), size, size
	}
	if size := uint64(t.poolSize); size > 0 {
		load(elf.PF_R|elf.PF_X, poolOffset, size)
		sections = append(sections, elf.Section64{
			Type: uint32(elf.SHT_PROGBITS), Flags: uint64(elf.SHF_ALLOC | elf.SHF_EXECINSTR),
			Addr: uint64(t.poolAddr), Off: poolOffset, Size: size, Addralign: pageSize,
		})
	}

	header.Phoff, header.Phnum = alignUp(poolOffset+uint64(t.poolSize), pageSize), uint16(len(segments)+1)
	rest := make([]byte, int(header.Phnum)*codeobj.ProgHeaderSize)
	for i := range segments {
		if segments[i].Type == elf.PT_PHDR {
			move(&segments[i], header.Phoff, uint64(len(rest)))
		}
	}
	add := func(data ...[]byte) (offset uint64) {
		rest = append(rest, make([]byte, -len(rest)&7)...)
		offset = header.Phoff + uint64(len(rest))
		for _, d := range data {
			rest = append(rest, d...)
		}
		return offset
	}
	for _, m := range t.notes {
		offset := add(m.data)
		move(&segments[m.segment], offset, uint64(len(m.data)))
		for index, at := range m.sections {
			s := &sections[index]
			s.Off, s.Addr, s.Size = offset+at[0], address(offset+at[0]), at[1]-at[0]
		}
	}
	load(elf.PF_R, header.Phoff, uint64(len(rest)))
	for _, e := range t.extended {
		s := &sections[e.section.Index]
		s.Off, s.Size = add(e.section.Data, e.more), s.Size+uint64(len(e.more))
	}
	header.Shoff, header.Shnum = add(), uint16(len(sections))
	rest, _ = binary.Append(rest, le, sections)
	for i, s := range segments {
		_, _ = binary.Encode(rest[i*codeobj.ProgHeaderSize:], le, elf.Prog64{
			Type: uint32(s.Type), Flags: uint32(s.Flags), Off: s.Off, Vaddr: s.Vaddr, Paddr: s.Paddr, Filesz: s.Filesz, Memsz: s.Memsz, Align: s.Align,
		})
	}

	out = make([]byte, int(header.Phoff)+len(rest))
	copy(out, f.Data)
	copy(out[header.Phoff:], rest)
	_, _ = binary.Encode(out, le, header)
	return out, out[poolOffset:][:t.poolSize:t.poolSize], nil
}
