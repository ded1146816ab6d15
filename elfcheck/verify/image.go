package verify

import (
	"cmp"
	"debug/elf"
	"encoding/binary"
	"slices"
	"sort"

	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// An image is a code object as it lies in memory, with what is known of its code.
// That is two bytes per dword: instructions are decoded again whenever they are needed.
type image struct {
	*codeobj.File
	regions []*region // by address
	recent  *region
	// allocated has the sections that take up addresses, in order.
	allocated []*codeobj.Section
	// data has the objects that lie in executable sections, in order.
	data     []codeobj.Symbol
	kernelAt map[isa.Addr]*codeobj.Kernel // by the address of the function
	kernels  map[string]*codeobj.Kernel
	// least and most are the registers that every kernel has, and that some kernel has.
	least, most allocation
	allocations map[string]allocation

	// entries has the places where control can come from outside.
	entries map[isa.Addr]bool
	// routes leads past those long jumps of detours that share instructions, such as a gateway.
	routes map[isa.Addr]isa.Addr
	// unresolved is the first reachable jump or call that could go anywhere, if hasUnresolved.
	unresolved    isa.Addr
	hasUnresolved bool
	// banked says that some instruction selects a mode other than 0.
	banked bool
	// getPCs has every s_get_pc_i64 of the input.
	getPCs []isa.Addr
	masks  maskFacts
}

// A region is a run of executable bytes.
type region struct {
	addr, end isa.Addr
	code      []byte
	marks     []mark
	modes     []uint8
}

// A mark is what is known of one dword.
type mark uint8

const (
	start       mark = 1 << iota // an instruction starts here
	reached                      // and can run
	target                       // something other than the previous instruction leads to it
	modeUnknown                  // its bank mode depends on the path
	pcOffset                     // it holds part of the offset in a PC-relative address
	afterWMMA                    // of the input: a hazard patch may put v_nop here
	notable                      // it has an erratum's pattern, or is a WMMA
	inserted                     // of the output: the rewriter made it
)

func load(data []byte) (*image, error) {
	f, err := codeobj.Parse(data)
	if err != nil {
		return nil, err
	}
	if f.Relocatable() {
		spreadOut(f)
	}
	m := &image{
		File: f, recent: &region{}, kernelAt: map[isa.Addr]*codeobj.Kernel{}, kernels: map[string]*codeobj.Kernel{},
		routes: map[isa.Addr]isa.Addr{}, entries: map[isa.Addr]bool{},
		masks: maskFacts{known: map[regAt]Verdict{}},
	}
	m.findRegions()
	m.indexSymbols()
	m.readAllocations()
	return m, nil
}

func (m *image) findRegions() {
	f := m.File
	withCode := map[*elf.ProgHeader]bool{}
	for i := range f.Sections {
		s := &f.Sections[i]
		if s.Allocated() && s.Size > 0 {
			m.allocated = append(m.allocated, s)
			if s.Executable() {
				m.addRegion(s.Addr, s.Data)
				withCode[s.Segment] = true
			}
		}
	}
	for i := range f.Segments {
		// A loader needs no section header to run a pool.
		if p := &f.Segments[i]; p.Type == elf.PT_LOAD && p.Flags&elf.PF_X != 0 && !withCode[p] && m.mapped(p.Filesz) {
			m.addRegion(isa.Addr(p.Vaddr), f.Data[p.Off:][:p.Filesz])
		}
	}
	slices.SortFunc(m.regions, func(a, b *region) int { return cmp.Compare(a.addr, b.addr) })
	slices.SortFunc(m.allocated, func(a, b *codeobj.Section) int { return cmp.Compare(a.Addr, b.Addr) })
}

func (m *image) indexSymbols() {
	f := m.File
	f.Functions = slices.DeleteFunc(f.Functions, func(fn codeobj.Function) bool { return m.region(fn.Addr) == nil })
	slices.SortStableFunc(f.Functions, func(a, b codeobj.Function) int { return cmp.Compare(a.Addr, b.Addr) })
	for i := range f.Kernels {
		k := &f.Kernels[i]
		m.kernels[k.Name] = k
		if k.Function.Defined() {
			m.kernelAt[k.Function.Value] = k
		}
	}
	for s := range f.AllSymbols {
		if s.Type() == elf.STT_OBJECT && s.Defined() && s.Size > 0 && f.Sections[s.Section].Executable() {
			m.data = append(m.data, s)
		}
	}
	slices.SortStableFunc(m.data, func(a, b codeobj.Symbol) int { return cmp.Compare(a.Value, b.Value) })
}

// mapped reports whether size more bytes of code still fit in the file.
// Segments may share bytes, which would multiply the work.
func (m *image) mapped(size uint64) bool {
	for _, r := range m.regions {
		size += uint64(len(r.code))
	}
	return size <= uint64(len(m.Data))
}

// spreadOut gives each section of a relocatable object addresses of its own.
// The first one with code keeps those that objdump shows.
func spreadOut(f *codeobj.File) {
	first := slices.IndexFunc(f.Sections, func(s codeobj.Section) bool { return s.Executable() && s.Size > 0 })
	base := func(index int) isa.Addr {
		if index == first || index >= len(f.Sections) {
			return 0
		}
		return isa.Addr(index) << 32
	}
	for i := range f.Sections {
		f.Sections[i].Addr += base(i)
	}
	for i := range f.Symbols {
		f.Symbols[i].Value += base(int(f.Symbols[i].Section))
	}
	for i := range f.Functions {
		fn := &f.Functions[i]
		fn.Addr, fn.End = fn.Addr+base(fn.Section.Index), fn.End+base(fn.Section.Index)
	}
	for i := range f.Relocations {
		r := &f.Relocations[i]
		r.Place += base(int(min(r.Table.Info, 1<<16)))
		r.Symbol.Value += base(int(r.Symbol.Section))
	}
	for i := range f.Kernels {
		k := &f.Kernels[i]
		k.Function.Value += base(int(k.Function.Section))
		k.Entry = k.Function.Value
	}
}

func (m *image) addRegion(addr isa.Addr, code []byte) {
	if n := len(code) / 4; n > 0 {
		m.regions = append(m.regions, &region{addr, addr + isa.Addr(4*n), code[:4*n], make([]mark, n), nil})
	}
}

// lastAtOrBefore returns the index of the last item of a sorted list whose key is at most addr, or -1.
func lastAtOrBefore[T any](list []T, addr isa.Addr, key func(*T) isa.Addr) int {
	return sort.Search(len(list), func(i int) bool { return key(&list[i]) > addr }) - 1
}

// region returns the region in which an instruction could start at addr, or nil.
func (m *image) region(addr isa.Addr) *region {
	r := m.recent
	if addr < r.addr || addr >= r.end {
		i := lastAtOrBefore(m.regions, addr, func(r **region) isa.Addr { return (*r).addr })
		if i < 0 || addr >= m.regions[i].end {
			return nil
		}
		r, m.recent = m.regions[i], m.regions[i]
	}
	if (addr-r.addr)%4 != 0 {
		return nil
	}
	return r
}

// decode makes an instruction that the region cuts short one undecodable dword.
func (r *region) decode(in *isa.Inst, addr isa.Addr) {
	code := r.code[addr-r.addr:]
	if _ = in.Decode(code, addr); in.Size == 0 {
		*in = isa.Inst{Addr: addr, Words: [4]uint32{binary.LittleEndian.Uint32(code)}, Size: 4}
	}
}

func (r *region) mark(addr isa.Addr) *mark { return &r.marks[(addr-r.addr)/4] }

// fetch returns the instruction at addr, unless there is no code there.
func (m *image) fetch(addr isa.Addr) (in isa.Inst, ok bool) {
	r := m.region(addr)
	if r == nil {
		return isa.Inst{Addr: addr}, false
	}
	r.decode(&in, addr)
	return in, true
}

// codeAt returns the code from addr to the end of its region.
func (m *image) codeAt(addr isa.Addr) []byte {
	if r := m.region(addr); r != nil {
		return r.code[addr-r.addr:]
	}
	return nil
}

// has reports whether addr has any of the marks.
func (m *image) has(addr isa.Addr, marks mark) bool {
	r := m.region(addr)
	return r != nil && *r.mark(addr)&marks != 0
}

func (m *image) set(addr isa.Addr, marks mark) {
	if r := m.region(addr); r != nil {
		*r.mark(addr) |= marks
	}
}

// mode returns the bank mode before the instruction at addr.
func (m *image) mode(addr isa.Addr) isa.Mode {
	if !m.banked {
		return 0
	}
	if r := m.region(addr); r != nil && r.modes != nil && *r.mark(addr)&(reached|modeUnknown) == reached {
		return isa.Mode(r.modes[(addr-r.addr)/4])
	}
	return isa.UnknownMode
}

// marked yields the instructions that have a mark, by address. The pointer is reused.
func (m *image) marked(want mark) func(func(*isa.Inst) bool) {
	return func(yield func(*isa.Inst) bool) {
		var in isa.Inst
		for _, r := range m.regions {
			for i, marks := range r.marks {
				if marks&want == 0 {
					continue
				}
				if r.decode(&in, r.addr+isa.Addr(4*i)); !yield(&in) {
					return
				}
			}
		}
	}
}

// following returns the next instruction after addr in address order, or the region's end.
func (r *region) following(addr isa.Addr) isa.Addr {
	for addr += 4; addr < r.end && *r.mark(addr)&start == 0; {
		addr += 4
	}
	return addr
}

func (m *image) text(addr isa.Addr) string {
	in, ok := m.fetch(addr)
	if !ok {
		return ""
	}
	return in.Text(m.mode(addr))
}

// function returns the function that holds addr, or nil.
func (m *image) function(addr isa.Addr) *codeobj.Function {
	i := lastAtOrBefore(m.Functions, addr, func(fn *codeobj.Function) isa.Addr { return fn.Addr })
	if i < 0 || addr >= m.Functions[i].End {
		return nil
	}
	return &m.Functions[i]
}

// kernel returns the kernel whose function holds addr, or nil.
func (m *image) kernel(addr isa.Addr) *codeobj.Kernel {
	if fn := m.function(addr); fn != nil {
		return m.kernelAt[fn.Addr]
	}
	return nil
}

// name returns the name of the kernel or function that holds addr, or "".
func (m *image) name(addr isa.Addr) string {
	if k := m.kernel(addr); k != nil {
		return k.Name
	}
	if fn := m.function(addr); fn != nil {
		return fn.Name
	}
	return ""
}

// sectionBefore returns the last allocated section that starts at or before addr, or nil.
func (m *image) sectionBefore(addr isa.Addr) *codeobj.Section {
	if i := lastAtOrBefore(m.allocated, addr, func(s **codeobj.Section) isa.Addr { return (*s).Addr }); i >= 0 {
		return m.allocated[i]
	}
	return nil
}

// dataAt returns the object that has a byte in the dword at addr, or nil.
func (m *image) dataAt(addr isa.Addr) *codeobj.Symbol {
	i := lastAtOrBefore(m.data, addr+3, func(s *codeobj.Symbol) isa.Addr { return s.Value })
	if i < 0 || addr >= m.data[i].Value+isa.Addr(m.data[i].Size) {
		return nil
	}
	return &m.data[i]
}

// isPadding reports whether in is what assemblers and linkers fill gaps with.
func isPadding(in *isa.Inst) bool {
	return in.Op == isa.S_NOP || in.Op == isa.S_CODE_END || in.Words[0] == 0
}
