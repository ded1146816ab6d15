package rules

import (
	"bytes"
	"cmp"
	"debug/elf"
	"encoding/binary"
	"slices"

	"github.com/hotlit/hotlit/elfcheck/verify/internal/align"
	"github.com/hotlit/hotlit/elfcheck/verify/internal/finding"
	"github.com/hotlit/hotlit/elfcheck/verify/internal/image"
	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// That sections lie in load segments, at matching offsets, is checked as the output is parsed.
var layout = Rule{
	Name: "layout",
	Doc:  "a loader's view is sound: sections are loaded as they ask, code is executable, data is unchanged",
	Object: func(p *Pass) {
		for _, s := range p.In.Allocated {
			checkSection(p, s, p.Alignment.Sections[s.Index])
		}
		for _, s := range p.Out.Allocated {
			if s.Segment != nil && s.Executable() && s.Segment.Flags&elf.PF_X == 0 {
				p.Wrong("not-executable", finding.Place{Addr: s.Addr}, "%v holds code, but its segment is %v", s, s.Segment.Flags)
			}
		}
		checkSegments(p)
		checkHeaderSegment(p)
		checkPrefetch(p)
		checkEndPadding(p)
	},
}

func checkSection(p *Pass, was, is *codeobj.Section) {
	at := finding.Place{Addr: was.Addr}
	switch {
	case is == nil:
		p.Wrong("lost-section", at, "the output lacks %v", was)
	case was.Type != is.Type || was.Flags != is.Flags:
		p.Wrong("section-type", at, "%v was %v, %v and is %v, %v", was, was.Type, was.Flags, is.Type, is.Flags)
	case was.Segment != nil && is.Segment != nil && was.Segment.Flags&^is.Segment.Flags != 0:
		p.Wrong("permissions", at, "%v was loaded as %v and is loaded as %v", was, was.Segment.Flags, is.Segment.Flags)
	case was.Align > 1 && uint64(is.Addr)%was.Align != 0:
		p.Wrong("alignment", at, "%v needs alignment %d, and has moved to %v", was, was.Align, is.Addr)
	case was.Executable() || was.Name == ".relro_padding": // a linker sizes that to end on a page
	default:
		checkContents(p, was, is)
	}
}

func checkContents(p *Pass, was, is *codeobj.Section) {
	at := finding.Place{Addr: was.Addr}
	switch was.Type {
	case elf.SHT_NOTE, elf.SHT_DYNSYM, elf.SHT_STRTAB, elf.SHT_REL, elf.SHT_RELA: //nolint:misspell // ELF's name
		// Other rules compare what these mean.
	case elf.SHT_DYNAMIC:
		checkDynamic(p, was, is)
	case elf.SHT_HASH, elf.SHT_GNU_HASH:
		checkHashTable(p, was, is)
	default:
		if is.Size < was.Size {
			p.Wrong("data-cut", at, "%v had %d bytes and has %d", was, was.Size, is.Size)
		} else if was.Type == elf.SHT_NOBITS && startsZero(p.In, was) && !startsZero(p.Out, is) {
			p.Wrong("not-zero", at, "%v should start as zeros, but its segment now loads it from the file", was)
		} else if offset, found := changedData(p, was, is); found {
			p.Wrong("data-changed", finding.Place{Addr: was.Addr + isa.Addr(offset)}, "a byte of %v was %#02x and is %#02x", was, was.Data[offset], is.Data[offset])
		}
	}
}

// checkHashTable checks that a loader can still look up every symbol.
func checkHashTable(p *Pass, was, is *codeobj.Section) {
	at := finding.Place{Addr: was.Addr}
	if slices.EqualFunc(p.In.DynSymbols, p.Out.DynSymbols, func(a, b codeobj.Symbol) bool { return a.Name == b.Name }) {
		if !bytes.Equal(was.Data, is.Data) {
			p.Wrong("hash-table", at, "%v has changed, though the symbols that it finds have not", was)
		}
		return
	}
	for i, s := range p.Out.DynSymbols {
		if s.Defined() && s.Bind() != elf.STB_LOCAL && !p.Out.Finds(is, i) {
			p.Wrong("hash-table", at, "the dynamic symbols have changed, and %v does not find %s", is, s.Name)
			return
		}
	}
}

// startsZero reports whether a loader leaves a section without contents zero.
func startsZero(m *image.Image, s *codeobj.Section) bool {
	if s.Segment == nil {
		return true
	}
	loaded := m.Data[s.Segment.Off:][:s.Segment.Filesz]
	loaded = loaded[min(uint64(s.Addr)-s.Segment.Vaddr, s.Segment.Filesz):]
	return len(bytes.TrimLeft(loaded[:min(s.Size, uint64(len(loaded)))], "\x00")) == 0
}

// changedData finds a changed byte outside the descriptors and jump tables, which other rules judge.
func changedData(p *Pass, was, is *codeobj.Section) (offset int, found bool) {
	if bytes.HasPrefix(is.Data, was.Data) {
		return 0, false
	}
	offset = firstDifference(was.Addr, was.Data, is.Data, changeableData(p))
	return offset, offset >= 0
}

// An extent is the addresses from start up to end.
type extent struct{ start, end isa.Addr }

// changeableData returns the descriptors and the entries of jump tables, in order.
func changeableData(p *Pass) []extent {
	var list []extent
	for _, k := range p.In.Kernels {
		if !p.In.Relocatable() {
			list = append(list, extent{k.DescriptorAddr, k.DescriptorAddr + codeobj.DescriptorSize})
			continue
		}
		for _, s := range p.In.Allocated {
			if offset := k.DescriptorOffset - s.Offset; offset < codeobj.Offset(len(s.Data)) {
				list = append(list, extent{s.Addr + isa.Addr(offset), s.Addr + isa.Addr(offset) + codeobj.DescriptorSize})
			}
		}
	}
	for slot, size := range p.Alignment.Slots {
		list = append(list, extent{slot, slot + isa.Addr(size)})
	}
	slices.SortFunc(list, func(a, b extent) int { return cmp.Compare(a.start, b.start) })
	return list
}

// firstDifference returns the offset of the first byte that differs outside some extents, or -1. was lies at addr.
func firstDifference(addr isa.Addr, was, is []byte, except []extent) int {
	for i, b := range was {
		if b == is[i] {
			continue
		}
		at := addr + isa.Addr(i)
		for len(except) > 0 && except[0].end <= at {
			except = except[1:]
		}
		if len(except) == 0 || at < except[0].start {
			return i
		}
	}
	return -1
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
func checkDynamic(p *Pass, was, is *codeobj.Section) {
	tags, before := dynamicTags(was)
	now, after := dynamicTags(is)
	if len(now) > len(tags) {
		ended := 16*len(now) < len(is.Data)
		p.Report(finding.New(finding.WrongUnless(ended), "dynamic", finding.Place{Addr: is.Addr}, "the dynamic section had %d entries before its end and has %d", len(tags), len(now)))
	}
	for _, tag := range tags {
		want := before[tag]
		switch tag {
		case elf.DT_SYMTAB, elf.DT_STRTAB, elf.DT_HASH, elf.DT_GNU_HASH, elf.DT_RELA, elf.DT_REL, elf.DT_INIT_ARRAY, elf.DT_FINI_ARRAY: //nolint:misspell // ELF's name
			want = uint64(p.Alignment.InSection(isa.Addr(want)))
		case elf.DT_STRSZ:
			if s := p.Out.SectionBefore(isa.Addr(after[elf.DT_STRTAB])); s != nil && after[tag] != want {
				want = s.Size
			}
		}
		if got, ok := after[tag]; !ok || got != want {
			p.Wrong("dynamic", finding.Place{Addr: is.Addr}, "the dynamic entry %v is %#x, and should be %#x", tag, got, want)
		}
	}
}

func checkSegments(p *Pass) {
	for _, flaw := range p.Out.Flaws {
		if !slices.ContainsFunc(p.In.Flaws, func(f codeobj.Flaw) bool { return f.Kind == flaw.Kind }) {
			p.Wrong(finding.Kind(flaw.Kind), finding.Place{}, "%s", flaw.Msg)
		}
	}
	if describesDynamic(p.In.File) && !describesDynamic(p.Out.File) {
		p.Wrong("stale-dynamic-segment", finding.Place{}, "PT_DYNAMIC no longer describes the dynamic section")
	}
}

// checkHeaderSegment checks that PT_PHDR describes the program headers.
func checkHeaderSegment(p *Pass) {
	was, _, wasRight := headerSegment(p.In.File)
	is, table, isRight := headerSegment(p.Out.File)
	if !wasRight || isRight {
		return
	}
	// PT_PHDR can only describe a table that is loaded. comgr loads just the input's, and leaves it as it was.
	tableIsLoaded := slices.ContainsFunc(p.Out.Segments, func(s elf.ProgHeader) bool {
		return s.Type == elf.PT_LOAD && s.Off <= table.Off && table.Off+table.Filesz <= s.Off+s.Filesz
	})
	if is == was && !tableIsLoaded {
		p.Note("PT_PHDR describes the input's program headers, which are the only ones that are loaded")
		return
	}
	p.Wrong("stale-header-segment", finding.Place{}, "PT_PHDR describes %d bytes at offset %#x and address %#x, but the program headers are %d bytes at offset %#x",
		is.Filesz, is.Off, is.Vaddr, table.Filesz, table.Off)
}

// headerSegment returns PT_PHDR and where the program headers lie, and reports whether the first describes them or is absent.
func headerSegment(f *codeobj.File) (segment, table elf.ProgHeader, right bool) {
	table = elf.ProgHeader{Off: f.Header.Phoff, Filesz: uint64(f.Header.Phnum) * codeobj.ProgHeaderSize}
	n := slices.IndexFunc(f.Segments, func(s elf.ProgHeader) bool { return s.Type == elf.PT_PHDR })
	if n < 0 {
		return segment, table, true
	}
	segment = f.Segments[n]
	loadedThere := slices.ContainsFunc(f.Segments, func(s elf.ProgHeader) bool {
		return s.Type == elf.PT_LOAD && table.Off-s.Off < s.Filesz && table.Off-s.Off == segment.Vaddr-s.Vaddr
	})
	return segment, table, segment.Off == table.Off && segment.Filesz == table.Filesz && loadedThere
}

func describesDynamic(f *codeobj.File) bool {
	n := slices.IndexFunc(f.Segments, func(s elf.ProgHeader) bool { return s.Type == elf.PT_DYNAMIC })
	return n >= 0 && slices.ContainsFunc(f.Sections, func(s codeobj.Section) bool {
		segment := f.Segments[n]
		return s.Type == elf.SHT_DYNAMIC && segment.Vaddr == uint64(s.Addr) && segment.Off == uint64(s.Offset) && segment.Filesz == s.Size
	})
}

// prefetchLine is the unit of a descriptor's prefetch size, in bytes.
const prefetchLine = 128

// mappedAfter returns how many bytes are loaded from addr to the end of its segment.
func mappedAfter(m *image.Image, addr isa.Addr) uint64 {
	if s := m.SectionBefore(addr); s != nil && s.Segment != nil && s.Holds(addr, 1) {
		return s.Segment.Vaddr + s.Segment.Memsz - uint64(addr)
	}
	return uint64(len(m.Code(addr)))
}

func prefetchOf(k *codeobj.Kernel) uint64 {
	return k.Descriptor.Get(codeobj.PrefetchSize) * prefetchLine
}

func checkPrefetch(p *Pass) {
	overrun := func(m *image.Image, k *codeobj.Kernel) bool { return prefetchOf(k) > mappedAfter(m, k.Entry) }
	for i := range p.In.Kernels {
		was := &p.In.Kernels[i]
		is := p.Out.KernelNamed(was.Name)
		if is == nil || p.Out.Code(is.Entry) == nil || !overrun(p.Out, is) {
			continue
		}
		// A kernel that stays in its section is no worse off than in the input.
		if overrun(p.In, was) && prefetchOf(is) <= prefetchOf(was) && !inNewSpace(p, is.Entry) {
			continue
		}
		p.Wrong("prefetch-unmapped", finding.Place{Kernel: is.Name, Addr: is.Entry},
			"the entry prefetches %d bytes, but only %d are mapped", prefetchOf(is), mappedAfter(p.Out, is.Entry))
	}
}

// inNewSpace reports whether an address of the output lies in no section that the input has.
func inNewSpace(p *Pass, addr isa.Addr) bool {
	s := p.Out.SectionBefore(addr)
	return s == nil || !s.Holds(addr, 1) || !slices.Contains(p.Alignment.Sections, s)
}

// checkEndPadding checks that fetching ahead from the last instruction of a pool stays in its segment.
func checkEndPadding(p *Pass) {
	blocks := p.Out.Blocks()
	if len(blocks) == 0 {
		return
	}
	var need uint64
	for i := range p.In.Kernels {
		need = max(need, prefetchOf(&p.In.Kernels[i]))
	}
	// An entry's prefetch has its own check, and a stub leaves at once.
	last := len(blocks) - 1
	for last > 0 && inNewSpace(p, blocks[last].Addr) && isStub(p, blocks[last].Addr) {
		last--
	}
	end := blocks[last].Last()
	if padding := mappedAfter(p.Out, end) - uint64(blocks[last].End()-end); inNewSpace(p, end) && padding < need {
		p.Wrong("no-end-padding", finding.Place{Addr: end}, "%d bytes are mapped after the pool's last instruction, and a prefetch of up to %d may run past them", padding, need)
	}
}

// isStub reports whether the output's instruction at addr runs before the first that a kernel has in the input.
func isStub(p *Pass, addr isa.Addr) bool {
	origin, _ := p.Alignment.Origin(addr)
	k := p.In.Kernel(origin.Start)
	return k != nil && origin == align.Origin{Start: k.Entry, End: k.Entry}
}
