package verify

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"slices"

	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// That sections lie in load segments, at matching offsets, is checked as the output is parsed.
var layoutRule = rule{
	name: "layout",
	doc:  "a loader's view is sound: sections are loaded as they ask, code is executable, data is unchanged",
	run: func(p *pass) {
		for _, s := range p.in.allocated {
			p.checkSection(s, p.sections[s.Index])
		}
		for _, s := range p.out.allocated {
			if s.Segment != nil && s.Executable() && s.Segment.Flags&elf.PF_X == 0 {
				p.add(layout.wrong(place{addr: s.Addr}, "%v holds code, but its segment is %v", s, s.Segment.Flags))
			}
		}
		p.checkSegments()
		p.checkPrefetch()
	},
}

func (p *pass) checkSection(was, is *codeobj.Section) {
	at := place{addr: was.Addr}
	switch {
	case is == nil:
		p.add(layout.wrong(at, "the output lacks %v", was))
	case was.Type != is.Type || was.Flags != is.Flags:
		p.add(layout.wrong(at, "%v was %v, %v and is %v, %v", was, was.Type, was.Flags, is.Type, is.Flags))
	case was.Segment != nil && is.Segment != nil && was.Segment.Flags&^is.Segment.Flags != 0:
		p.add(layout.wrong(at, "%v was loaded as %v and is loaded as %v", was, was.Segment.Flags, is.Segment.Flags))
	case was.Align > 1 && uint64(is.Addr)%was.Align != 0:
		p.add(layout.wrong(at, "%v needs alignment %d, and has moved to %v", was, was.Align, is.Addr))
	case was.Executable() || was.Name == ".relro_padding": // a linker sizes that to end on a page
	default:
		p.checkContents(was, is)
	}
}

func (p *pass) checkContents(was, is *codeobj.Section) {
	at := place{addr: was.Addr}
	switch was.Type {
	case elf.SHT_NOTE, elf.SHT_DYNSYM, elf.SHT_STRTAB, elf.SHT_REL, elf.SHT_RELA: //nolint:misspell // ELF's name
		// Other rules compare what these mean.
	case elf.SHT_DYNAMIC:
		p.checkDynamic(was, is)
	case elf.SHT_HASH, elf.SHT_GNU_HASH:
		sameNames := slices.EqualFunc(p.in.DynSymbols, p.out.DynSymbols, func(a, b codeobj.Symbol) bool { return a.Name == b.Name })
		if !sameNames {
			p.add(layout.unproven(at, "the dynamic symbols have changed, and %v is not checked against them", was))
		} else if !bytes.Equal(was.Data, is.Data) {
			p.add(layout.wrong(at, "%v has changed, though the symbols that it finds have not", was))
		}
	default:
		if is.Size < was.Size {
			p.add(layout.wrong(at, "%v had %d bytes and has %d", was, was.Size, is.Size))
		} else if was.Type == elf.SHT_NOBITS && p.in.startsZero(was) && !p.out.startsZero(is) {
			p.add(layout.wrong(at, "%v should start as zeros, but its segment now loads it from the file", was))
		} else if offset, found := p.changedData(was, is); found {
			p.add(layout.wrong(place{addr: was.Addr + isa.Addr(offset)}, "a byte of %v was %#02x and is %#02x", was, was.Data[offset], is.Data[offset]))
		}
	}
}

// startsZero reports whether a loader leaves a section without contents zero.
func (m *image) startsZero(s *codeobj.Section) bool {
	if s.Segment == nil {
		return true
	}
	loaded := m.Data[s.Segment.Off:][:s.Segment.Filesz]
	loaded = loaded[min(uint64(s.Addr)-s.Segment.Vaddr, s.Segment.Filesz):]
	return len(bytes.TrimLeft(loaded[:min(s.Size, uint64(len(loaded)))], "\x00")) == 0
}

// changedData finds a changed byte outside the descriptors, which other rules judge.
func (p *pass) changedData(was, is *codeobj.Section) (offset int, found bool) {
	if bytes.HasPrefix(is.Data, was.Data) {
		return 0, false
	}
	kernels := p.in.Kernels
	for i, b := range was.Data {
		if b == is.Data[i] {
			continue
		}
		at := was.Offset + codeobj.Offset(i)
		for len(kernels) > 0 && kernels[0].DescriptorOffset+codeobj.DescriptorSize <= at {
			kernels = kernels[1:]
		}
		if len(kernels) == 0 || at < kernels[0].DescriptorOffset {
			return i, true
		}
	}
	return 0, false
}

func dynamicTags(s *codeobj.Section) (order []elf.DynTag, values map[elf.DynTag]uint64) {
	values = map[elf.DynTag]uint64{}
	for b := s.Data; len(b) >= 16 && binary.LittleEndian.Uint64(b) != uint64(elf.DT_NULL); b = b[16:] {
		tag := elf.DynTag(binary.LittleEndian.Uint64(b))
		order, values[tag] = append(order, tag), binary.LittleEndian.Uint64(b[8:])
	}
	return order, values
}

// checkDynamic checks that the loader finds the same tables as the section headers give.
func (p *pass) checkDynamic(was, is *codeobj.Section) {
	tags, before := dynamicTags(was)
	now, after := dynamicTags(is)
	if len(now) > len(tags) {
		ended := 16*len(now) < len(is.Data)
		p.add(layout.finding(wrongUnless(ended), place{addr: is.Addr}, "the dynamic section had %d entries before its end and has %d", len(tags), len(now)))
	}
	for _, tag := range tags {
		want := before[tag]
		switch tag {
		case elf.DT_SYMTAB, elf.DT_STRTAB, elf.DT_HASH, elf.DT_GNU_HASH, elf.DT_RELA, elf.DT_REL, elf.DT_INIT_ARRAY, elf.DT_FINI_ARRAY: //nolint:misspell // ELF's name
			want = uint64(p.translate(isa.Addr(want)))
		case elf.DT_STRSZ:
			if s := p.out.sectionBefore(isa.Addr(after[elf.DT_STRTAB])); s != nil && after[tag] != want {
				want = s.Size
			}
		}
		if got, ok := after[tag]; !ok || got != want {
			p.add(layout.wrong(place{addr: is.Addr}, "the dynamic entry %v is %#x, and should be %#x", tag, got, want))
		}
	}
}

func (p *pass) checkSegments() {
	describes := func(f *codeobj.File) bool {
		n := slices.IndexFunc(f.Segments, func(s elf.ProgHeader) bool { return s.Type == elf.PT_DYNAMIC })
		return n >= 0 && slices.ContainsFunc(f.Sections, func(s codeobj.Section) bool {
			segment := f.Segments[n]
			return s.Type == elf.SHT_DYNAMIC && segment.Vaddr == uint64(s.Addr) && segment.Off == uint64(s.Offset) && segment.Filesz == s.Size
		})
	}
	if describes(p.in.File) && !describes(p.out.File) {
		p.add(layout.wrong(place{}, "PT_DYNAMIC no longer describes the dynamic section"))
	}
}

// prefetchLine is the unit of a descriptor's prefetch size, in bytes.
const prefetchLine = 128

// mappedAfter returns how many bytes are loaded from addr to the end of its segment.
func (m *image) mappedAfter(addr isa.Addr) uint64 {
	if s := m.sectionBefore(addr); s != nil && s.Segment != nil && s.Holds(addr, 1) {
		return s.Segment.Vaddr + s.Segment.Memsz - uint64(addr)
	}
	return uint64(len(m.codeAt(addr)))
}

func (p *pass) checkPrefetch() {
	var longest uint64
	for _, was := range p.in.Kernels {
		before := was.Descriptor.Get(codeobj.PrefetchSize) * prefetchLine
		longest = max(longest, before)
		is := p.out.kernels[was.Name]
		if is == nil {
			continue
		}
		span, mapped := is.Descriptor.Get(codeobj.PrefetchSize)*prefetchLine, p.out.mappedAfter(is.Entry)
		// A kernel that stays where it was is no worse off than in the input.
		if span > mapped && (span > before || is.Entry != p.translate(was.Entry)) {
			p.add(layout.wrong(place{kernel: is.Name, addr: is.Entry}, "the entry prefetches %d bytes, but only %d are mapped", span, mapped))
		}
	}
	if mapped := p.out.mappedAfter(p.lastBody); p.lastBody != 0 && mapped < longest {
		p.add(layout.unproven(p.out.at(p.lastBody), "%d bytes are mapped after the last trampoline, and a prefetch of up to %d may run past them", mapped, longest))
	}
}
