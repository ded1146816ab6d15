package codeobj

import (
	"cmp"
	"debug/elf"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A Symbol is an entry of .symtab or .dynsym.
type Symbol struct {
	Name  string
	Value isa.Addr
	Size  uint64
	// Offset is where the entry's 24 bytes lie.
	Offset Offset
	// Section is an index into File.Sections if Defined reports true.
	Section     elf.SectionIndex
	Info, Other uint8
}

// Type returns the symbol's type.
func (s Symbol) Type() elf.SymType { return elf.ST_TYPE(s.Info) }

// Bind returns the symbol's binding.
func (s Symbol) Bind() elf.SymBind { return elf.ST_BIND(s.Info) }

// Defined reports whether the symbol belongs to a section of the object.
func (s Symbol) Defined() bool { return s.Section != elf.SHN_UNDEF && s.Section < elf.SHN_LORESERVE }

// AllSymbols yields the symbols of .dynsym, which a loader reads, and then
// those of .symtab. Most names therefore come twice.
func (f *File) AllSymbols(yield func(Symbol) bool) {
	for _, table := range [][]Symbol{f.DynSymbols, f.Symbols} {
		for i := 1; i < len(table); i++ {
			if !yield(table[i]) {
				return
			}
		}
	}
}

func (f *File) readSymbols() error {
	for i := range f.Sections {
		s := &f.Sections[i]
		table := f.table(s)
		if table == nil {
			continue
		}
		if *table != nil {
			return SymbolTable.errorf(s.HeaderOffset, "%v is a second table of type %v", s, s.Type)
		}
		var err error
		if *table, err = f.readSymbolTable(s); err != nil {
			return err
		}
	}
	return nil
}

// table returns the field of f that holds the symbols of s, or nil.
func (f *File) table(s *Section) *[]Symbol {
	switch s.Type {
	case elf.SHT_SYMTAB:
		return &f.Symbols
	case elf.SHT_DYNSYM:
		return &f.DynSymbols
	}
	return nil
}

func (f *File) readSymbolTable(s *Section) ([]Symbol, error) {
	if s.EntrySize != elf.Sym64Size || s.Size%elf.Sym64Size != 0 {
		return nil, SymbolTable.errorf(s.HeaderOffset, "%v has %d bytes in entries of %d; a symbol has %d", s, s.Size, s.EntrySize, elf.Sym64Size)
	}
	if uint64(s.Link) >= uint64(len(f.Sections)) || f.Sections[s.Link].Type != elf.SHT_STRTAB {
		return nil, SymbolTable.errorf(s.HeaderOffset, "%v takes its names from section %d, which is not a string table", s, s.Link)
	}
	names := string(f.Sections[s.Link].Data)
	// Names may share their tails, which a damaged table can turn into quadratic work.
	budget := 16 * uint64(len(f.Data))
	symbols := make([]Symbol, s.Size/elf.Sym64Size)
	for i := range symbols {
		b := s.Data[i*elf.Sym64Size:]
		sym := Symbol{
			Info: b[4], Other: b[5], Section: elf.SectionIndex(le.Uint16(b[6:])),
			Value: isa.Addr(le.Uint64(b[8:])), Size: le.Uint64(b[16:]), Offset: s.Offset + Offset(i*elf.Sym64Size),
		}
		start := uint64(le.Uint32(b))
		name, _, ended := strings.Cut(names[min(start, uint64(len(names))):], "\x00")
		sym.Name = name
		if !ended {
			return nil, SymbolTable.errorf(sym.Offset, "symbol %d of %v has its name at %d, and no string ends after that in a table of %d bytes",
				i, s, start, len(names))
		}
		if uint64(len(sym.Name)) > budget {
			return nil, SymbolTable.errorf(sym.Offset, "the names of %v add up to many times the size of the file", s)
		}
		budget -= uint64(len(sym.Name))
		const inLDS = elf.SHN_LOPROC // SHN_AMDGPU_LDS
		special := sym.Section == elf.SHN_ABS || sym.Section == elf.SHN_COMMON || sym.Section == inLDS
		inSection := int(sym.Section) < len(f.Sections) && sym.Section < elf.SHN_LORESERVE
		if !special && !inSection {
			return nil, SymbolTable.errorf(sym.Offset, "symbol %q is in section %d, but there are %d sections",
				sym.Name, int(sym.Section), len(f.Sections))
		}
		symbols[i] = sym
	}
	return symbols, nil
}

// A Function is the extent of a function symbol in an executable section.
type Function struct {
	Name    string
	Section *Section
	// End lies within the section. For a symbol of size 0 it is the next function or the section's end.
	Addr, End isa.Addr
}

// findFunctions keeps one function per address: the longest of its aliases.
func (f *File) findFunctions() {
	isFunction := func(sym Symbol) bool { return sym.Type() == elf.STT_FUNC && sym.Defined() }
	count := 0
	for sym := range f.AllSymbols {
		if isFunction(sym) {
			count++
		}
	}
	f.Functions = slices.Grow(f.Functions, count)
	for sym := range f.AllSymbols {
		if !isFunction(sym) {
			continue
		}
		if s := &f.Sections[sym.Section]; s.Executable() && s.Holds(sym.Value, 1) {
			end := sym.Value + isa.Addr(min(sym.Size, uint64(s.End()-sym.Value)))
			f.Functions = append(f.Functions, Function{sym.Name, s, sym.Value, end})
		}
	}
	slices.SortStableFunc(f.Functions, func(a, b Function) int {
		return cmp.Or(cmp.Compare(a.Section.Index, b.Section.Index), cmp.Compare(a.Addr, b.Addr), cmp.Compare(b.End, a.End))
	})
	f.Functions = slices.CompactFunc(f.Functions, func(a, b Function) bool { return a.Section == b.Section && a.Addr == b.Addr })
	for i := range f.Functions {
		fn := &f.Functions[i]
		if fn.End != fn.Addr {
			continue
		}
		fn.End = fn.Section.End()
		if i+1 < len(f.Functions) && f.Functions[i+1].Section == fn.Section {
			fn.End = f.Functions[i+1].Addr
		}
	}
}
