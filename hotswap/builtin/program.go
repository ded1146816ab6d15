package builtin

import (
	"cmp"
	"context"
	"debug/elf"
	"fmt"
	"iter"
	"slices"
	"sort"

	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A mark is a fact about one word of code. Marks stand in for a list of decoded
// instructions, which would take five times the size of the code.
type mark uint16

const (
	isInst      mark = 1 << iota // an instruction starts here
	isTrigger                    // a patch may apply
	isControl                    // the instruction does not simply go on to the next
	setsMode                     // the instruction sets the bank mode
	isTarget                     // something other than the previous instruction may lead here
	isTaken                      // an indirect jump may lead here
	isPinned                     // the instruction cannot move
	isRelocated                  // a relocation changes the instruction
	isGuess                      // the word is in no known family, so its length and what follows are guesses
	isPadding                    // it is an s_nop or zero that nothing falls into
	isLast                       // the instruction ends a block
	isDetour                     // its replacement is longer
	isEntry                      // a function or a kernel starts here
	inSequence                   // the instruction helps to add a constant to the PC
	isRelayed                    // the call is the way out of an earlier rewrite's site, or the jump is that of its relay
	isPlaced                     // a detour has claimed the word
)

// A section is an executable section.
type section struct {
	start, end isa.Addr
	offset     codeobj.Offset
	code       []byte
	marks      []mark
	// outside stands for its code that is in no function.
	outside function
}

func (s *section) holds(addr isa.Addr) bool { return s.start <= addr && addr < s.end }

// A function is a function symbol's extent, cut short at the next one.
type function struct {
	start, end isa.Addr
	// kernels are the indices in File.Kernels of those that start here.
	kernels []int
	// leaves and entered record flow to and from other code.
	leaves, entered bool
	// opaque means that a computed jump could land anywhere in the function.
	opaque bool
	// hasGuesses means that it runs a word of unknown length, so the starts of its instructions are in doubt.
	hasGuesses bool
	// hasLabelPointers means that it makes the address of one of its labels for later use.
	// hasLoosePC means that it reads the PC and adds no constant that is known.
	hasLabelPointers, hasLoosePC bool
}

// A program is the code of an object and what is known about it.
type program struct {
	file      *codeobj.File
	index     patchIndex
	sections  []section
	functions []function // in address order
	// lastSection and lastFunction are where the last look-ups ended.
	lastSection  *section
	lastFunction *function
	// resolved gives the targets of the indirect jumps and calls that end a PC-relative sequence.
	resolved map[isa.Addr]isa.Addr
	// labelPointers are the sequences that leave an address inside their own function in a pair.
	labelPointers []isa.PCRel
	padding       []extent
	triggers      int
	// banked is false if the bank mode is 0 everywhere.
	banked bool
	// expertMode means that some code may leave more waits to software, and
	// electsWave that an s_barrier_signal_isfirst may be writing SCC.
	expertMode, electsWave bool
	graph
}

func load(ctx context.Context, file *codeobj.File, patches []patch) (*program, error) {
	index, err := indexPatches(patches)
	if err != nil {
		return nil, err
	}
	p := &program{file: file, index: index, resolved: map[isa.Addr]isa.Addr{}}
	if err := p.findSections(); err != nil {
		return nil, err
	}
	p.findFunctions()
	if err := p.sweep(ctx); err != nil {
		return nil, err
	}
	return p, p.buildGraph()
}

// address gives a symbol's value or the like as an address. Until a link, every
// section starts at 0, so file offsets serve instead.
func (p *program) address(section int, value isa.Addr) isa.Addr {
	if p.file.Relocatable() {
		return value + isa.Addr(p.file.Sections[section].Offset)
	}
	return value
}

func (p *program) findSections() error {
	for i := range p.file.Sections {
		s := &p.file.Sections[i]
		if len(s.Data) == 0 || !s.Executable() && s.Name != ".text" {
			continue
		}
		start := p.address(i, s.Addr)
		if start%4 != 0 || !s.Allocated() || s.Flags&elf.SHF_COMPRESSED != 0 || p.file.Relocatable() && s.Addr != 0 {
			return fmt.Errorf("%v at %v is misaligned, compressed or not loaded, so it cannot be read as code", s, s.Addr)
		}
		words := len(s.Data) / 4
		p.sections = append(p.sections, section{
			start: start, end: start + isa.Addr(4*words), offset: s.Offset, code: s.Data[:4*words], marks: make([]mark, words),
		})
	}
	slices.SortFunc(p.sections, func(a, b section) int { return cmp.Compare(a.start, b.start) })
	p.lastSection = &p.sections[0]
	return nil
}

func (p *program) findFunctions() {
	p.functions = make([]function, 0, len(p.file.Functions))
	for _, f := range p.file.Functions {
		p.functions = append(p.functions, function{start: p.address(f.Section.Index, f.Addr), end: p.address(f.Section.Index, f.End)})
	}
	slices.SortFunc(p.functions, func(a, b function) int { return cmp.Compare(a.start, b.start) })
	for i := 1; i < len(p.functions); i++ {
		p.functions[i-1].end = min(p.functions[i-1].end, p.functions[i].start)
	}
	for i := range p.file.Kernels {
		if f := p.function(p.entry(i)); f.end != 0 {
			f.kernels = append(f.kernels, i)
		}
	}
}

// entry returns where a kernel starts.
func (p *program) entry(kernel int) isa.Addr {
	k := &p.file.Kernels[kernel]
	return p.address(int(k.Function.Section), k.Entry)
}

func (p *program) function(addr isa.Addr) *function {
	// Most questions are about the same function as the last.
	if f := p.lastFunction; f != nil && f.start <= addr && addr < f.end {
		return f
	}
	i := sort.Search(len(p.functions), func(i int) bool { return p.functions[i].end > addr })
	if i < len(p.functions) && p.functions[i].start <= addr {
		p.lastFunction = &p.functions[i]
		return &p.functions[i]
	}
	if s := p.section(addr); s != nil {
		return &s.outside
	}
	return new(function)
}

// section returns nil if addr is not in the code.
func (p *program) section(addr isa.Addr) *section {
	if !p.lastSection.holds(addr) {
		i := sort.Search(len(p.sections), func(i int) bool { return p.sections[i].end > addr })
		if i == len(p.sections) || !p.sections[i].holds(addr) {
			return nil
		}
		p.lastSection = &p.sections[i]
	}
	return p.lastSection
}

// has reports whether the word at addr has any of the marks.
func (p *program) has(addr isa.Addr, m mark) bool {
	s := p.section(addr)
	return s != nil && addr%4 == 0 && s.marks[(addr-s.start)/4]&m != 0
}

// mark does nothing outside the code.
func (p *program) mark(addr isa.Addr, m mark) {
	if s := p.section(addr); s != nil {
		s.marks[(addr-s.start)/4] |= m
	}
}

// unmark takes a mark off every word.
func (p *program) unmark(m mark) {
	for _, s := range p.sections {
		for i := range s.marks {
			s.marks[i] &^= m
		}
	}
}

func (p *program) markRange(start, end isa.Addr, m mark) {
	for addr := start; addr < end; addr += 4 {
		p.mark(addr, m)
	}
}

// marked yields the addresses that have a mark, in order.
func (p *program) marked(m mark) iter.Seq[isa.Addr] {
	return func(yield func(isa.Addr) bool) {
		for _, s := range p.sections {
			for i, has := range s.marks {
				if has&m != 0 && !yield(s.start+isa.Addr(4*i)) {
					return
				}
			}
		}
	}
}

// decode reads the instruction at an address that is marked isInst.
func (p *program) decode(in *isa.Inst, addr isa.Addr) {
	s := p.section(addr)
	in.Read(s.code[addr-s.start:], addr)
}

func (p *program) inst(addr isa.Addr) (in isa.Inst) {
	p.decode(&in, addr)
	return in
}

// endOf returns the address after the instruction at addr.
func (p *program) endOf(addr isa.Addr) isa.Addr {
	var in isa.Inst
	p.decode(&in, addr)
	return in.End()
}

// previous returns the instruction that ends at addr.
func (p *program) previous(addr isa.Addr) (isa.Inst, bool) {
	for size := isa.Addr(4); size <= 16; size += 4 {
		if p.has(addr-size, isInst) {
			in := p.inst(addr - size)
			return in, in.End() == addr
		}
	}
	return isa.Inst{}, false
}

// onlyAfter returns the instruction that always runs just before the one at addr, if any does.
func (p *program) onlyAfter(addr isa.Addr) (isa.Inst, bool) {
	in, ok := p.previous(addr)
	return in, ok && !p.has(addr, isTarget) && !p.function(addr).opaque
}

// span returns the bytes of some code in the file, or in a copy of it.
func (p *program) span(file []byte, code extent) []byte {
	s := p.section(code.start)
	return file[s.offset:][code.start-s.start : code.end-s.start : code.end-s.start]
}
