package codeobj

import (
	"cmp"
	"debug/elf"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/amdgpu/metadata"
)

// KernelsKey is the key of the array of kernels in a note's root.
const KernelsKey = "amdhsa.kernels"

// A Kernel is what a symbol NAME.kd describes.
type Kernel struct {
	Name string
	// Entry is where the descriptor starts the kernel, which may be a stub.
	// Until a link fills that in, it is the value of the function symbol.
	Entry isa.Addr
	// Function is the symbol called Name. It is zero if there is none.
	Function Symbol

	Descriptor       Descriptor
	DescriptorAddr   isa.Addr
	DescriptorOffset Offset

	// Metadata is the kernel's map, if it has one: item Item of KernelsKey in File.Notes[Note].
	Metadata   metadata.Value
	Note, Item int
}

func (f *File) readKernels() error {
	index := map[string]int{}
	for sym := range f.AllSymbols {
		name, ok := strings.CutSuffix(sym.Name, ".kd")
		if _, seen := index[name]; !ok || seen || !sym.Defined() {
			continue
		}
		s := &f.Sections[sym.Section]
		if len(s.Data) == 0 || !s.Holds(sym.Value, DescriptorSize) {
			return SymbolTable.errorf(sym.Offset, "the %d bytes of descriptor %s at address %v do not lie in %v",
				DescriptorSize, sym.Name, sym.Value, s)
		}
		k := Kernel{Name: name, DescriptorAddr: sym.Value, DescriptorOffset: s.Offset + Offset(sym.Value-s.Addr)}
		k.Descriptor = Descriptor(f.Data[k.DescriptorOffset:])
		k.Entry = k.DescriptorAddr + isa.Addr(k.Descriptor.Get(EntryOffset))
		index[name] = len(f.Kernels)
		f.Kernels = append(f.Kernels, k)
	}
	for sym := range f.AllSymbols {
		i, ok := index[sym.Name]
		namesKernelCode := ok && sym.Defined() && sym.Type() != elf.STT_OBJECT
		if !namesKernelCode || f.Kernels[i].Function.Defined() {
			continue
		}
		f.Kernels[i].Function = sym
		if f.Relocatable() {
			f.Kernels[i].Entry = sym.Value
		}
	}
	for n, note := range f.Notes {
		list := note.Root.Get(KernelsKey)
		if list.Exists() && !list.IsArray() {
			return Metadata.errorf(note.DescOffset, "%s is %.40s, not an array", KernelsKey, list)
		}
		for item, m := range list.Items() {
			if !m.IsMap() {
				return Metadata.errorf(note.DescOffset, "item %d of %s is %.40s, not a map", item, KernelsKey, m)
			}
			// A loader goes by .symbol; .name may be the name in the source.
			name, ok := m.Get(".symbol").Text()
			if !ok {
				name, _ = m.Get(".name").Text()
			}
			if i, ok := index[strings.TrimSuffix(name, ".kd")]; ok && !f.Kernels[i].Metadata.Exists() {
				k := &f.Kernels[i]
				k.Metadata, k.Note, k.Item = m, n, item
			}
		}
	}
	slices.SortStableFunc(f.Kernels, func(a, b Kernel) int { return cmp.Compare(a.DescriptorOffset, b.DescriptorOffset) })
	return nil
}
