// Package image is the verifier's first stage: one code object as it lies in
// memory, and what can be known of its code. That is which instructions can
// run, its blocks, calls and jump tables, the bank modes, which registers are
// live, and which bits are constant.
//
// An Image keeps one byte for each dword of code and a few for each block, and
// decodes instructions again whenever they are needed. Facts are worked out
// when they are first asked for, so an Image serves one goroutine.
package image

import (
	"cmp"
	"debug/elf"
	"encoding/binary"
	"iter"
	"math/bits"
	"slices"
	"sort"

	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// An Answer says whether something is so.
type Answer uint8

// The answers. The greatest of those for several paths holds for all together.
const (
	No Answer = iota
	Maybe
	Yes
)

// An Image is a code object as it lies in memory.
// Only Fetch, Decode, Code and what concerns symbols work before Explore.
type Image struct {
	*codeobj.File
	// Allocated has the sections that take up addresses, in order.
	Allocated []*codeobj.Section
	// Objects has the data symbols that lie in executable sections, in order.
	Objects []codeobj.Symbol

	spans []*span // by address
	// recentSpan and formerSpan are the two that were last asked for.
	recentSpan, formerSpan *span
	recentFunction         int
	kernelAt               map[isa.Addr]*codeobj.Kernel // by the address of the function
	kernelByName           map[string]*codeobj.Kernel
	allocations            allocations

	transfers
	graph
	modes       modeTable
	definitions definitionCache
	masks       map[maskQuestion]Answer
	maskSteps   [maxNesting + 1][]maskStep // scratch space
	namings     map[namingKey]*naming
	// named has the naming to which an encoding was last added.
	named    isa.Memo[*naming]
	liveness liveness
}

// A span is a run of executable bytes.
type span struct {
	addr, end isa.Addr
	// first is the Index of addr.
	first Index
	// number is its place among the spans.
	number int
	code   []byte
	marks  []mark
	// firstBlocks has, for each blockSpan of the code, where to start looking for its blocks.
	firstBlocks []BlockID
}

// A mark is what is known of one dword.
type mark uint8

const (
	reached  mark = 1 << iota // an instruction that can run starts here
	inside                    // it is a later dword of such an instruction
	leader                    // a block starts here, if it is reached
	target                    // something other than the previous instruction leads here
	setsMode                  // the instruction chooses a bank mode
	inserted                  // the rewriter made the instruction
	paired                    // the instruction's place in the other object is known
	summand                   // the instruction is part of a Sum that has been compared as a whole
)

const dword = 4

// Load parses an object. Its errors are those of codeobj.Parse.
func Load(data []byte) (*Image, error) {
	f, err := codeobj.Parse(data)
	if err != nil {
		return nil, err
	}
	if f.Relocatable() {
		spreadOut(f)
	}
	m := &Image{File: f, recentSpan: &span{}, formerSpan: &span{}, transfers: newTransfers(), masks: map[maskQuestion]Answer{}, namings: map[namingKey]*naming{}}
	m.findSpans()
	m.indexSymbols()
	m.allocations = readAllocations(f.Kernels)
	return m, nil
}

func (m *Image) findSpans() {
	withCode := map[*elf.ProgHeader]bool{}
	for i := range m.Sections {
		s := &m.Sections[i]
		if !s.Allocated() || s.Size == 0 {
			continue
		}
		m.Allocated = append(m.Allocated, s)
		if s.Executable() {
			m.addSpan(s.Addr, s.Data)
			withCode[s.Segment] = true
		}
	}
	// A loader needs no section header to run a pool.
	for i := range m.Segments {
		p := &m.Segments[i]
		executable := p.Type == elf.PT_LOAD && p.Flags&elf.PF_X != 0
		// Segments may share bytes, which would multiply the work.
		if executable && !withCode[p] && m.CodeSize()+p.Filesz <= uint64(len(m.Data)) {
			m.addSpan(isa.Addr(p.Vaddr), m.Data[p.Off:][:p.Filesz])
		}
	}
	slices.SortFunc(m.spans, func(a, b *span) int { return cmp.Compare(a.addr, b.addr) })
	for i := 1; i < len(m.spans); i++ {
		m.spans[i].first = m.spans[i-1].first + Index(len(m.spans[i-1].marks))
		m.spans[i].number = i
	}
	slices.SortFunc(m.Allocated, func(a, b *codeobj.Section) int { return cmp.Compare(a.Addr, b.Addr) })
}

func (m *Image) addSpan(addr isa.Addr, code []byte) {
	if n := len(code) / dword; n > 0 {
		m.spans = append(m.spans, &span{addr: addr, end: addr + isa.Addr(dword*n), code: code[:dword*n], marks: make([]mark, n)})
	}
}

// CodeSize returns how many bytes are executable.
func (m *Image) CodeSize() uint64 {
	var size uint64
	for _, s := range m.spans {
		size += uint64(len(s.code))
	}
	return size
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

// lastAtOrBefore returns the index of the last item of a sorted list whose key is at most addr, or -1.
func lastAtOrBefore[T any](list []T, addr isa.Addr, key func(*T) isa.Addr) int {
	return sort.Search(len(list), func(i int) bool { return key(&list[i]) > addr }) - 1
}

// span returns the span in which an instruction could start at addr, or nil.
func (m *Image) span(addr isa.Addr) *span {
	if s := m.recentSpan; s.starts(addr) {
		return s
	}
	return m.otherSpan(addr)
}

// starts reports whether an instruction could start at addr in the span.
func (s *span) starts(addr isa.Addr) bool {
	// The rotation makes a huge number of an offset that is not aligned.
	return bits.RotateLeft64(uint64(addr-s.addr), -2) < uint64(len(s.marks))
}

func (m *Image) otherSpan(addr isa.Addr) *span {
	// A walk goes back and forth between the code and its pool.
	if s := m.formerSpan; !s.starts(addr) {
		i := lastAtOrBefore(m.spans, addr, func(s **span) isa.Addr { return (*s).addr })
		if i < 0 || !m.spans[i].starts(addr) {
			return nil
		}
		m.formerSpan = m.spans[i]
	}
	m.recentSpan, m.formerSpan = m.formerSpan, m.recentSpan
	return m.recentSpan
}

// An Index numbers the dwords of an image's code, in the order of their addresses. It is half the size of an address.
type Index uint32

// IndexOf returns the index of the dword at addr, if that is code.
func (m *Image) IndexOf(addr isa.Addr) (Index, bool) {
	index, _, isCode := m.Locate(addr)
	return index, isCode
}

// NumSpans counts the separate runs of executable bytes, such as a .text and a pool.
func (m *Image) NumSpans() int { return len(m.spans) }

// Locate is IndexOf, and also says which of the NumSpans has the dword.
func (m *Image) Locate(addr isa.Addr) (index Index, span int, isCode bool) {
	s := m.span(addr)
	if s == nil {
		return 0, 0, false
	}
	return s.first + Index((addr-s.addr)/dword), s.number, true
}

// AddrOf is the inverse of IndexOf.
func (m *Image) AddrOf(index Index) isa.Addr {
	s := m.recentSpan
	if int(index-s.first) >= len(s.marks) {
		s = m.spans[sort.Search(len(m.spans), func(i int) bool { return m.spans[i].first > index })-1]
	}
	return s.addr + dword*isa.Addr(index-s.first)
}

func (s *span) decode(in *isa.Inst, addr isa.Addr) { in.Read(s.code[addr-s.addr:], addr) }

func (s *span) mark(addr isa.Addr) *mark { return &s.marks[(addr-s.addr)/dword] }

// has reports whether addr has any of the marks.
func (m *Image) has(addr isa.Addr, marks mark) bool {
	s := m.span(addr)
	return s != nil && *s.mark(addr)&marks != 0
}

func (m *Image) set(addr isa.Addr, marks mark) {
	if s := m.span(addr); s != nil {
		*s.mark(addr) |= marks
	}
}

// Decode is Fetch without the copy, which a loop over all the code would notice.
func (m *Image) Decode(in *isa.Inst, addr isa.Addr) bool {
	s := m.span(addr)
	if s == nil {
		*in = isa.Inst{Addr: addr}
		return false
	}
	s.decode(in, addr)
	return true
}

// Fetch returns the instruction at addr, unless there is no code there.
func (m *Image) Fetch(addr isa.Addr) (in isa.Inst, ok bool) {
	ok = m.Decode(&in, addr)
	return in, ok
}

// Code returns the executable bytes from addr on, or nil if no instruction could start there.
func (m *Image) Code(addr isa.Addr) []byte {
	if s := m.span(addr); s != nil {
		return s.code[addr-s.addr:]
	}
	return nil
}

// Text returns the instruction at addr as objdump prints it, or "".
func (m *Image) Text(addr isa.Addr) string {
	in, ok := m.Fetch(addr)
	if !ok {
		return ""
	}
	return in.Text(m.Mode(addr))
}

// Reached reports whether an instruction that can run starts at addr.
func (m *Image) Reached(addr isa.Addr) bool { return m.has(addr, reached) }

// IsTarget reports whether something other than the previous instruction leads to addr.
func (m *Image) IsTarget(addr isa.Addr) bool { return m.has(addr, target) }

// Inserted reports whether the instruction at addr is the rewriter's own, as opposed to kept or moved.
func (m *Image) Inserted(addr isa.Addr) bool { return m.has(addr, inserted) }

// MarkInserted records that the instruction at addr is the rewriter's own.
func (m *Image) MarkInserted(addr isa.Addr) { m.set(addr, inserted) }

// Paired reports whether the instruction at addr is known to have a copy in the other object, or to start a region.
func (m *Image) Paired(addr isa.Addr) bool { return m.has(addr, paired) }

// MarkPaired records that the instruction at addr is Paired.
func (m *Image) MarkPaired(addr isa.Addr) { m.set(addr, paired) }

// Reachable yields the instructions that can run, by address. The pointer is reused.
func (m *Image) Reachable() iter.Seq[*isa.Inst] { return m.marked(reached, 0, ^isa.Addr(0)) }

// ReachableIn is Reachable for the addresses from start up to end.
func (m *Image) ReachableIn(start, end isa.Addr) iter.Seq[*isa.Inst] {
	return m.marked(reached, start, end)
}

// Insertions yields the instructions that are Inserted, by address. The pointer is reused.
func (m *Image) Insertions() iter.Seq[*isa.Inst] { return m.marked(inserted, 0, ^isa.Addr(0)) }

func (m *Image) marked(want mark, start, end isa.Addr) iter.Seq[*isa.Inst] {
	return func(yield func(*isa.Inst) bool) {
		var in isa.Inst
		for _, s := range m.spans {
			from, to := max(start, s.addr), min(end, s.end)
			if from >= to {
				continue
			}
			for i, marks := range s.marks[(from-s.addr)/dword : (to-s.addr)/dword] {
				if marks&want == 0 {
					continue
				}
				s.decode(&in, from+isa.Addr(dword*i))
				if !yield(&in) {
					return
				}
			}
		}
	}
}

// Unreached yields the instructions of a function to which nothing is known to
// lead, padding included, by address. The pointer is reused.
func (m *Image) Unreached(fn *codeobj.Function) iter.Seq[*isa.Inst] {
	return func(yield func(*isa.Inst) bool) {
		var in isa.Inst
		s := m.span(fn.Addr)
		for addr := fn.Addr; addr < min(fn.End, s.end); {
			if *s.mark(addr)&(reached|inside) != 0 || m.ObjectAt(addr) != nil {
				addr += dword
				continue
			}
			s.decode(&in, addr)
			if !yield(&in) {
				return
			}
			addr = in.End()
		}
	}
}

// IsPadding reports whether in is what assemblers and linkers fill gaps with.
func IsPadding(in *isa.Inst) bool {
	return in.Op == isa.S_NOP || in.Op == isa.S_CODE_END || in.Words[0] == 0
}

// PairPlainCode pairs the reachable instructions from addr on with those from otherAddr on in
// another image, for as long as they are the same. It stops before anything that needs a
// closer look: the end of a block, an address that is made from the PC, or a trap.
// It returns the size of what it has paired, and that of the last instruction.
func (m *Image) PairPlainCode(addr isa.Addr, other *Image, otherAddr isa.Addr) (size, lastSize isa.Addr) {
	const trapWord, immediateField = 0xbf900000, 0xffff // s_trap 0
	s, t := m.span(addr), other.span(otherAddr)
	if s == nil || t == nil || *s.mark(addr)&reached == 0 {
		return 0, 0
	}
	marks, otherMarks := s.marks[(addr-s.addr)/dword:], t.marks[(otherAddr-t.addr)/dword:]
	code, otherCode := s.code[addr-s.addr:], t.code[otherAddr-t.addr:]
	// An instruction is known to be whole, and no control flow, once another follows it in its block.
	start, previous := 0, 0
	for i := range min(len(marks), len(otherMarks)) {
		if marks[i]&reached != 0 {
			if i > 0 && marks[i]&leader != 0 {
				break
			}
			if i > 0 {
				marks[start] |= paired
				otherMarks[start] |= paired
			}
			start, previous = i, start
			isTrap := binary.LittleEndian.Uint32(code[dword*i:])&^immediateField == trapWord
			makesAddress := isGetPC(code[dword*i:]) || (marks[i]|otherMarks[i])&summand != 0
			if isTrap || makesAddress {
				break
			}
		}
		if [dword]byte(code[dword*i:]) != [dword]byte(otherCode[dword*i:]) {
			break
		}
	}
	return isa.Addr(dword * start), isa.Addr(dword * (start - previous))
}
