package codeobj

import (
	"debug/elf"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A Relocation is an entry of a relocation section.
type Relocation struct {
	// Table is the section that holds the entry, and Offset is where it lies.
	Table  *Section
	Offset Offset
	// Place is what gets changed; in a relocatable object, an offset into section Table.Info.
	Place  isa.Addr
	Type   uint32 // R_AMDGPU_*
	Symbol Symbol // zero if there is none
	Addend int64
}

func (f *File) readRelocations() error {
	const sizeWithoutAddend, sizeWithAddend = 16, 24
	for i := range f.Sections {
		s := &f.Sections[i]
		var size uint64
		switch s.Type {
		case elf.SHT_RELA: //nolint:misspell // ELF's name
			size = sizeWithAddend
		case elf.SHT_REL:
			size = sizeWithoutAddend
		default:
			continue
		}
		if s.Size%size != 0 || s.EntrySize != size {
			return RelocationTable.errorf(s.HeaderOffset, "%v has %d bytes in entries of %d; a relocation has %d", s, s.Size, s.EntrySize, size)
		}
		var symbols []Symbol
		if uint64(s.Link) < uint64(len(f.Sections)) {
			if table := f.table(&f.Sections[s.Link]); table != nil {
				symbols = *table
			}
		}
		for at := uint64(0); at < s.Size; at += size {
			b := s.Data[at:]
			r := Relocation{Table: s, Offset: s.Offset + Offset(at), Place: isa.Addr(le.Uint64(b)), Type: le.Uint32(b[8:])}
			if s.Type != elf.SHT_REL {
				r.Addend = int64(le.Uint64(b[16:]))
			}
			if n := uint64(le.Uint32(b[12:])); n != 0 {
				if n >= uint64(len(symbols)) {
					return RelocationTable.errorf(r.Offset, "a relocation in %v names symbol %d of %d", s, n, len(symbols))
				}
				r.Symbol = symbols[n]
			}
			f.Relocations = append(f.Relocations, r)
		}
	}
	return nil
}
