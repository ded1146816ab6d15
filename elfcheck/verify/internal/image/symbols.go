package image

import (
	"cmp"
	"debug/elf"
	"encoding/binary"
	"slices"

	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/host/sorted"
)

func (m *Image) indexSymbols() {
	m.Functions = slices.DeleteFunc(m.Functions, func(fn codeobj.Function) bool { return m.span(fn.Addr) == nil })
	slices.SortStableFunc(m.Functions, func(a, b codeobj.Function) int { return cmp.Compare(a.Addr, b.Addr) })
	m.kernelAt, m.kernelByName = map[isa.Addr]*codeobj.Kernel{}, map[string]*codeobj.Kernel{}
	for i := range m.Kernels {
		k := &m.Kernels[i]
		m.kernelByName[k.Name] = k
		if k.Function.Defined() {
			m.kernelAt[k.Function.Value] = k
		}
	}
	for s := range m.AllSymbols {
		if s.Type() == elf.STT_OBJECT && s.Size > 0 && m.InCode(s) {
			m.Objects = append(m.Objects, s)
		}
	}
	slices.SortStableFunc(m.Objects, func(a, b codeobj.Symbol) int { return cmp.Compare(a.Value, b.Value) })
	m.Objects = slices.CompactFunc(m.Objects, func(a, b codeobj.Symbol) bool { return a.Value == b.Value && a.Name == b.Name })
}

// InCode reports whether a symbol belongs to an executable section.
func (m *Image) InCode(s codeobj.Symbol) bool {
	return s.Defined() && m.Sections[s.Section].Executable()
}

// NamesFunction reports whether a symbol is the start of a function that is no kernel.
func (m *Image) NamesFunction(s codeobj.Symbol) bool {
	if !m.InCode(s) || m.span(s.Value) == nil || m.kernelByName[s.Name] != nil {
		return false
	}
	// Handwritten code often exports a function without saying that it is one.
	untyped := s.Type() == elf.STT_NOTYPE && s.Bind() != elf.STB_LOCAL && m.Function(s.Value) == nil
	return (s.Type() == elf.STT_FUNC || untyped) && m.kernelAt[s.Value] == nil
}

// Function returns the function that holds addr, or nil.
func (m *Image) Function(addr isa.Addr) *codeobj.Function {
	m.recentFunction = sorted.Near(m.recentFunction, len(m.Functions), func(i int) bool { return m.Functions[i].Addr > addr })
	i := m.recentFunction - 1
	if i < 0 || addr >= m.Functions[i].End {
		return nil
	}
	return &m.Functions[i]
}

// Kernel returns the kernel whose function holds addr, or nil.
func (m *Image) Kernel(addr isa.Addr) *codeobj.Kernel {
	if fn := m.Function(addr); fn != nil {
		return m.kernelAt[fn.Addr]
	}
	return nil
}

// KernelNamed returns the kernel of that name, or nil.
func (m *Image) KernelNamed(name string) *codeobj.Kernel { return m.kernelByName[name] }

// Name returns the name of the kernel or function that holds addr, or "".
func (m *Image) Name(addr isa.Addr) string {
	if k := m.Kernel(addr); k != nil {
		return k.Name
	}
	if fn := m.Function(addr); fn != nil {
		return fn.Name
	}
	return ""
}

// SectionBefore returns the last allocated section that starts at or before addr, or nil.
func (m *Image) SectionBefore(addr isa.Addr) *codeobj.Section {
	if i := lastAtOrBefore(m.Allocated, addr, func(s **codeobj.Section) isa.Addr { return (*s).Addr }); i >= 0 {
		return m.Allocated[i]
	}
	return nil
}

// Bytes returns the size bytes that the file has for addr, or nil.
func (m *Image) Bytes(addr isa.Addr, size uint64) []byte {
	s := m.SectionBefore(addr)
	if s == nil || len(s.Data) == 0 || !s.Holds(addr, size) {
		return nil
	}
	return s.Data[addr-s.Addr:][:size]
}

// ObjectAt returns the data symbol that has a byte in the dword of code at addr, or nil.
func (m *Image) ObjectAt(addr isa.Addr) *codeobj.Symbol {
	i := lastAtOrBefore(m.Objects, addr+dword-1, func(s *codeobj.Symbol) isa.Addr { return s.Value })
	if i < 0 || addr >= m.Objects[i].Value+isa.Addr(m.Objects[i].Size) {
		return nil
	}
	return &m.Objects[i]
}

// Pointee returns the address that a relocation refers to, if that is in the object.
func Pointee(r codeobj.Relocation) (isa.Addr, bool) {
	const relative64 = 13 // R_AMDGPU_RELATIVE64, whose addend is the address
	return r.Symbol.Value + isa.Addr(r.Addend), r.Symbol.Defined() || r.Type == relative64
}

// LoadedRelocations returns the relocations without those of debug information.
func (m *Image) LoadedRelocations() []codeobj.Relocation {
	return slices.DeleteFunc(slices.Clone(m.Relocations), func(r codeobj.Relocation) bool {
		s := m.SectionBefore(r.Place)
		placeIsLoaded := m.Relocatable() && s != nil && s.Holds(r.Place, 1)
		return !r.Table.Allocated() && !placeIsLoaded
	})
}

// UnnamedData returns the bytes among the code from addr on that nothing runs and no symbol names.
// Where they end is a guess: at padding, or after at most a page.
func (m *Image) UnnamedData(addr isa.Addr) []byte {
	const (
		most                 = 1 << 12 // bytes
		nopWord, codeEndWord = 0xbf800000, 0xbf9f0000
	)
	code, size, withoutZeros := m.Code(addr), 0, 0
	for ; size < min(len(code), most); size += dword {
		at, word := addr+isa.Addr(size), binary.LittleEndian.Uint32(code[size:])
		if m.has(at, reached|inside) || m.ObjectAt(at) != nil || word == nopWord || word == codeEndWord {
			break
		}
		// A linker fills gaps with zeros, so those at the end do not count.
		if word != 0 {
			withoutZeros = size + dword
		}
	}
	return code[:withoutZeros]
}
