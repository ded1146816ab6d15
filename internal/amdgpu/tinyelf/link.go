package tinyelf

import (
	"debug/elf"
	"encoding/binary"

	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
)

// A Function is a kernel or a device function.
type Function struct {
	Name string
	// Offset and Size give its place in .text. A kernel's offset is a multiple of EntryAlign.
	Offset, Size int
	// Kernel is nil for a device function.
	Kernel *Kernel
}

// EntryAlign is the alignment of a kernel's first instruction.
const EntryAlign = 256

const pageSize = 0x1000

// The indices of the sections, in ld.lld's order.
const (
	secNote = iota + 1
	secDynsym
	secGNUHash
	secHash
	secDynstr
	secRodata
	secText
	secDynamic
	secRelroPadding
	secComment
	secSymtab
	secShstrtab
	secStrtab
	numSections
)

const (
	headerSize  = 64
	numSegments = 8
	segmentSize = 56
	dynamicSize = 16
)

// A section is a header that has yet to be placed, and its contents.
type section struct {
	name string
	elf.Section64
	data []byte
}

func newSection(name string, kind elf.SectionType, flags elf.SectionFlag, align, entrySize uint64, link uint32) section {
	return section{name: name, Section64: elf.Section64{Type: uint32(kind), Flags: uint64(flags), Addralign: align, Entsize: entrySize, Link: link}}
}

type linker struct {
	functions, kernels []Function
	sections           [numSections]section
}

// Link returns the code object that llvm-mc and ld.lld make of text and its functions, but for the linker's name.
func Link(text []byte, functions []Function) []byte {
	const alloc = elf.SHF_ALLOC
	l := &linker{functions: functions, sections: [...]section{
		secNote:         newSection(".note", elf.SHT_NOTE, alloc, 4, 0, 0),
		secDynsym:       newSection(".dynsym", elf.SHT_DYNSYM, alloc, 8, elf.Sym64Size, secDynstr),
		secGNUHash:      newSection(".gnu.hash", elf.SHT_GNU_HASH, alloc, 8, 0, secDynsym),
		secHash:         newSection(".hash", elf.SHT_HASH, alloc, 4, 4, secDynsym),
		secDynstr:       newSection(".dynstr", elf.SHT_STRTAB, alloc, 1, 0, 0),
		secRodata:       newSection(".rodata", elf.SHT_PROGBITS, alloc, codeobj.DescriptorSize, 0, 0),
		secText:         newSection(".text", elf.SHT_PROGBITS, alloc|elf.SHF_EXECINSTR, EntryAlign, 0, 0),
		secDynamic:      newSection(".dynamic", elf.SHT_DYNAMIC, alloc|elf.SHF_WRITE, 8, dynamicSize, secDynstr),
		secRelroPadding: newSection(".relro_padding", elf.SHT_NOBITS, alloc|elf.SHF_WRITE, 1, 0, 0),
		secComment:      newSection(".comment", elf.SHT_PROGBITS, elf.SHF_MERGE|elf.SHF_STRINGS, 1, 1, 0),
		secSymtab:       newSection(".symtab", elf.SHT_SYMTAB, 0, 8, elf.Sym64Size, secStrtab),
		secShstrtab:     newSection(".shstrtab", elf.SHT_STRTAB, 0, 1, 0, 0),
		secStrtab:       newSection(".strtab", elf.SHT_STRTAB, 0, 1, 0, 0),
	}}
	for _, f := range functions {
		if f.Kernel != nil {
			l.kernels = append(l.kernels, f)
		}
	}
	l.sections[secText].data = text
	l.sections[secNote].data = note(l.kernels)
	l.sections[secComment].data = []byte("Linker: hotlit\x00")
	names := []byte{0}
	for i := 1; i < numSections; i++ {
		l.sections[i].Name = addString(&names, l.sections[i].name)
	}
	l.sections[secShstrtab].data = names
	// The tables hold addresses, which depend on their sizes. So they are filled once for each purpose.
	l.fillTables()
	l.place()
	l.fillTables()
	return l.write()
}

func addString(table *[]byte, s string) (offset uint32) {
	offset = uint32(len(*table))
	*table = append(append(*table, s...), 0)
	return offset
}

func encode(values ...any) (data []byte) {
	for _, value := range values {
		data, _ = binary.Append(data, binary.LittleEndian, value) // Every value has a fixed size.
	}
	return data
}

func alignUp(n, to uint64) uint64 { return (n + to - 1) / to * to }

func (l *linker) place() {
	offset, pages := uint64(headerSize+numSegments*segmentSize), uint64(0)
	for i := 1; i < numSections; i++ {
		s := &l.sections[i]
		if i == secText || i == secDynamic { // Each starts a segment, on the next page.
			pages += pageSize
		}
		s.Off, s.Size = alignUp(offset, s.Addralign), uint64(len(s.data))
		if s.Flags&uint64(elf.SHF_ALLOC) != 0 {
			s.Addr = s.Off + pages
		}
		offset = s.Off + s.Size
	}
	padding := &l.sections[secRelroPadding]
	padding.Size = alignUp(padding.Addr, pageSize) - padding.Addr
}

func (l *linker) segments() []elf.Prog64 {
	span := func(kind elf.ProgType, flags elf.ProgFlag, align uint64, first, last int) elf.Prog64 {
		from, to := &l.sections[first], &l.sections[last]
		return elf.Prog64{
			Type: uint32(kind), Flags: uint32(flags), Align: align, Off: from.Off, Vaddr: from.Addr, Paddr: from.Addr,
			Filesz: to.Off + uint64(len(to.data)) - from.Off, Memsz: to.Addr + to.Size - from.Addr,
		}
	}
	const read, write, tableSize = elf.PF_R, elf.PF_R | elf.PF_W, numSegments * segmentSize
	return []elf.Prog64{
		{Type: uint32(elf.PT_PHDR), Flags: uint32(read), Align: 8, Off: headerSize, Vaddr: headerSize, Paddr: headerSize, Filesz: tableSize, Memsz: tableSize},
		span(elf.PT_LOAD, read, pageSize, 0, secRodata),
		span(elf.PT_LOAD, read|elf.PF_X, pageSize, secText, secText),
		span(elf.PT_LOAD, write, pageSize, secDynamic, secRelroPadding),
		span(elf.PT_DYNAMIC, write, 8, secDynamic, secDynamic),
		span(elf.PT_GNU_RELRO, read, 1, secDynamic, secRelroPadding),
		{Type: uint32(elf.PT_GNU_STACK), Flags: uint32(write)},
		span(elf.PT_NOTE, read, 4, secNote, secNote),
	}
}

func (l *linker) write() []byte {
	last := &l.sections[secStrtab]
	sectionTable := alignUp(last.Off+last.Size, 8)
	header := fileHeader()
	header.Phnum, header.Shoff, header.Shnum, header.Shstrndx = numSegments, sectionTable, numSections, secShstrtab

	out := make([]byte, sectionTable, sectionTable+numSections*uint64(header.Shentsize))
	copy(out, encode(header, l.segments()))
	headers := make([]elf.Section64, numSections)
	for i, s := range &l.sections {
		copy(out[s.Off:], s.data)
		headers[i] = s.Section64
	}
	return append(out, encode(headers)...)
}
