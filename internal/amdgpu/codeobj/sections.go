package codeobj

import (
	"bytes"
	"cmp"
	"debug/elf"
	"fmt"
	"slices"
	"sort"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A Section is a section's header and contents.
type Section struct {
	Name  string
	Index int
	Type  elf.SectionType
	Flags elf.SectionFlag
	Addr  isa.Addr
	// Offset is where the contents lie, and HeaderOffset where the header does.
	Offset, HeaderOffset Offset
	Size                 uint64
	Link, Info           uint32
	Align, EntrySize     uint64
	// Data is empty for SHT_NOBITS, and stays compressed if the section is.
	Data []byte
	// Segment loads the section. It is nil if the section is empty, not allocated or not linked.
	Segment *elf.ProgHeader
}

// String names the section for a message. A pool has no name.
func (s *Section) String() string {
	if s.Name == "" {
		return fmt.Sprintf("section %d", s.Index)
	}
	return "section " + s.Name
}

// Allocated reports whether a loader maps the section.
func (s *Section) Allocated() bool { return s.Flags&elf.SHF_ALLOC != 0 }

// Executable reports whether the section is marked as holding instructions.
func (s *Section) Executable() bool { return s.Flags&elf.SHF_EXECINSTR != 0 }

// End returns the first address after the section.
func (s *Section) End() isa.Addr { return s.Addr + isa.Addr(s.Size) }

// Holds reports whether size bytes at addr lie in the section.
func (s *Section) Holds(addr isa.Addr, size uint64) bool {
	return within(uint64(addr), size, uint64(s.Addr), s.Size)
}

// Section returns the first section of that name, or nil.
func (f *File) Section(name string) *Section {
	for i := 1; i < len(f.Sections); i++ {
		if f.Sections[i].Name == name {
			return &f.Sections[i]
		}
	}
	return nil
}

func (f *File) readTables() error {
	// debug/elf would inflate a compressed name table, and says only EOF of a short one.
	at := f.Header.Shoff + uint64(f.Header.Shstrndx)*SectionHeaderSize
	names := f.Data[at:]
	if elf.SectionFlag(le.Uint64(names[8:]))&elf.SHF_COMPRESSED != 0 || !f.holds(le.Uint64(names[24:]), le.Uint64(names[32:])) {
		return Layout.errorf(Offset(at), "the section names (%#x bytes at %#x) are compressed or run past the end of the file",
			le.Uint64(names[32:]), le.Uint64(names[24:]))
	}
	file, err := elf.NewFile(bytes.NewReader(f.Data))
	if err != nil {
		return Layout.errorf(0, "the ELF headers are malformed: %v", err)
	}
	for _, p := range file.Progs {
		f.Segments = append(f.Segments, p.ProgHeader)
	}
	f.Sections = make([]Section, len(file.Sections))
	for i, s := range file.Sections {
		f.Sections[i] = Section{
			Name: s.Name, Index: i, Type: s.Type, Flags: s.Flags, Addr: isa.Addr(s.Addr),
			Offset: Offset(s.Offset), HeaderOffset: Offset(f.Header.Shoff) + Offset(i)*SectionHeaderSize,
			Size: s.FileSize, Link: s.Link, Info: s.Info, Align: s.Addralign, EntrySize: s.Entsize,
		}
	}
	return nil
}

func powerOfTwoOrZero(n uint64) bool { return n&(n-1) == 0 }

func (f *File) checkSegments() error {
	var lastLoad uint64
	for i, p := range f.Segments {
		at := Offset(f.Header.Phoff) + Offset(i)*ProgHeaderSize
		switch {
		case !f.holds(p.Off, p.Filesz):
			return Layout.errorf(at, "segment %d (%#x bytes at %#x) runs past the end of the file at %#x", i, p.Filesz, p.Off, len(f.Data))
		case !powerOfTwoOrZero(p.Align):
			return Layout.errorf(at, "segment %d has alignment %d, which is not a power of two", i, p.Align)
		case p.Type != elf.PT_LOAD:
		case p.Filesz > p.Memsz || p.Vaddr+p.Memsz < p.Vaddr:
			return Layout.errorf(at, "segment %d cannot load %#x bytes into %#x bytes at address %#x", i, p.Filesz, p.Memsz, p.Vaddr)
		case p.Align > 1 && (p.Vaddr-p.Off)%p.Align != 0:
			f.flaw(MisalignedSegment, "segment %d has address %#x and offset %#x, which differ modulo its alignment %#x", i, p.Vaddr, p.Off, p.Align)
		}
		if p.Type == elf.PT_LOAD {
			if p.Vaddr < lastLoad {
				f.flaw(UnsortedSegments, "load segment %d has address %#x, and comes after one at %#x", i, p.Vaddr, lastLoad)
			}
			lastLoad = p.Vaddr
		}
	}
	return nil
}

func (f *File) checkSections() error {
	for i := range f.Sections {
		s := &f.Sections[i]
		switch {
		case !powerOfTwoOrZero(s.Align):
			return Layout.errorf(s.HeaderOffset, "%v has alignment %d, which is not a power of two", s, s.Align)
		case s.Align > 1 && uint64(s.Addr)%s.Align != 0:
			return Layout.errorf(s.HeaderOffset, "%v has address %v, which is not a multiple of its alignment %d", s, s.Addr, s.Align)
		case s.End() < s.Addr:
			return Layout.errorf(s.HeaderOffset, "%v (%#x bytes at address %v) runs past the last address", s, s.Size, s.Addr)
		case s.Type == elf.SHT_NOBITS || s.Type == elf.SHT_NULL:
		case !f.holds(uint64(s.Offset), s.Size):
			return Layout.errorf(s.HeaderOffset, "%v (%#x bytes at %v) runs past the end of the file at %#x", s, s.Size, s.Offset, len(f.Data))
		default:
			s.Data = slices.Clip(f.Data[s.Offset:][:s.Size])
		}
	}
	return nil
}

// A span is a named range of offsets or addresses.
type span struct {
	name        string
	start, size uint64
}

// overlap returns two spans that share a byte, if there are any.
func overlap(spans []span) (a, b span, found bool) {
	spans = slices.DeleteFunc(spans, func(s span) bool { return s.size == 0 })
	slices.SortStableFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	for i := 1; i < len(spans); i++ {
		a, b = spans[i-1], spans[i]
		if b.start-a.start < a.size {
			return a, b, true
		}
	}
	return span{}, span{}, false
}

func (f *File) checkOverlap() error {
	h := &f.Header
	file := []span{
		{"the ELF header", 0, HeaderSize},
		{"the program headers", h.Phoff, uint64(h.Phnum) * ProgHeaderSize},
		{"the section headers", h.Shoff, uint64(h.Shnum) * SectionHeaderSize},
	}
	var sections, loads []span
	for i := range f.Sections {
		s := &f.Sections[i]
		file = append(file, span{s.String(), uint64(s.Offset), uint64(len(s.Data))})
		if s.Allocated() && !f.Relocatable() {
			sections = append(sections, span{s.String(), uint64(s.Addr), s.Size})
		}
	}
	for i, p := range f.Segments {
		if p.Type == elf.PT_LOAD {
			loads = append(loads, span{fmt.Sprintf("segment %d", i), p.Vaddr, p.Memsz})
		}
	}
	if a, b, found := overlap(file); found {
		return Layout.errorf(Offset(b.start), "%s overlaps %s in the file", b.name, a.name)
	}
	if a, b, found := overlap(loads); found {
		return Layout.errorf(Offset(h.Phoff), "%s overlaps %s at address %#x", b.name, a.name, b.start)
	}
	if a, b, found := overlap(sections); found {
		return Layout.errorf(Offset(h.Shoff), "%s overlaps %s at address %#x", b.name, a.name, b.start)
	}
	return nil
}

// checkLoads checks that a loader sees the same bytes as a reader of sections,
// and records which segment loads each section.
func (f *File) checkLoads() error {
	if f.Relocatable() {
		return nil
	}
	var loads []*elf.ProgHeader
	for i := range f.Segments {
		if p := &f.Segments[i]; p.Type == elf.PT_LOAD && p.Memsz > 0 {
			loads = append(loads, p)
		}
	}
	slices.SortFunc(loads, func(a, b *elf.ProgHeader) int { return cmp.Compare(a.Vaddr, b.Vaddr) })
	for i := range f.Sections {
		s := &f.Sections[i]
		if !s.Allocated() || s.Size == 0 {
			continue
		}
		addr := uint64(s.Addr)
		n := sort.Search(len(loads), func(n int) bool { return loads[n].Vaddr > addr }) - 1
		if n < 0 || !within(addr, s.Size, loads[n].Vaddr, loads[n].Memsz) {
			return Layout.errorf(s.HeaderOffset, "%v (%#x bytes at address %v) lies in no load segment", s, s.Size, s.Addr)
		}
		p := loads[n]
		if len(s.Data) > 0 && (!within(addr, s.Size, p.Vaddr, p.Filesz) || uint64(s.Offset)-p.Off != addr-p.Vaddr) {
			return Layout.errorf(s.HeaderOffset, "%v is at offset %v, but its segment loads address %v from offset %#x and has %#x bytes in the file",
				s, s.Offset, s.Addr, p.Off+addr-p.Vaddr, p.Filesz)
		}
		s.Segment = p
	}
	return nil
}
