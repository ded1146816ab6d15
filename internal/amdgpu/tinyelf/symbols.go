package tinyelf

import (
	"cmp"
	"debug/elf"
	"math/bits"
	"slices"

	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
)

type symbol struct {
	name string
	elf.Sym64
}

func newSymbol(name string, bind elf.SymBind, kind elf.SymType, visibility elf.SymVis, section uint16, addr uint64, size int) symbol {
	return symbol{name, elf.Sym64{Info: elf.ST_INFO(bind, kind), Other: uint8(visibility), Shndx: section, Value: addr, Size: uint64(size)}}
}

// fillTables sets the contents of every section that holds an address.
func (l *linker) fillTables() {
	s := &l.sections
	var locals, entries, descriptors []symbol
	s[secRodata].data = nil
	for _, f := range l.functions {
		entry := s[secText].Addr + uint64(f.Offset)
		if f.Kernel == nil {
			locals = append(locals, newSymbol(f.Name, elf.STB_LOCAL, elf.STT_FUNC, elf.STV_DEFAULT, secText, entry, f.Size))
			continue
		}
		addr := s[secRodata].Addr + uint64(len(s[secRodata].data))
		entries = append(entries, newSymbol(f.Name, elf.STB_GLOBAL, elf.STT_FUNC, elf.STV_PROTECTED, secText, entry, f.Size))
		descriptors = append(descriptors, newSymbol(f.Name+".kd", elf.STB_GLOBAL, elf.STT_OBJECT, elf.STV_DEFAULT, secRodata, addr, codeobj.DescriptorSize))
		s[secRodata].data = append(s[secRodata].data, f.Kernel.descriptor(entry-addr)...)
	}
	locals = append(locals, newSymbol("_DYNAMIC", elf.STB_LOCAL, elf.STT_NOTYPE, elf.STV_HIDDEN, secDynamic, s[secDynamic].Addr, 0))
	globals := slices.Concat(entries, descriptors)

	s[secSymtab].data, s[secStrtab].data = symbolTable(slices.Concat(locals, globals))
	s[secSymtab].Info = uint32(1 + len(locals))
	s[secGNUHash].data = gnuHashTable(globals)
	s[secHash].data = sysVHashTable(globals)
	s[secDynsym].data, s[secDynstr].data = symbolTable(globals)
	s[secDynsym].Info = 1
	s[secDynamic].data = encode([]elf.Dyn64{
		{Tag: int64(elf.DT_SYMTAB), Val: s[secDynsym].Addr},
		{Tag: int64(elf.DT_SYMENT), Val: elf.Sym64Size},
		{Tag: int64(elf.DT_STRTAB), Val: s[secDynstr].Addr},
		{Tag: int64(elf.DT_STRSZ), Val: s[secDynstr].Size},
		{Tag: int64(elf.DT_GNU_HASH), Val: s[secGNUHash].Addr},
		{Tag: int64(elf.DT_HASH), Val: s[secHash].Addr},
		{Tag: int64(elf.DT_NULL)},
	})
}

func symbolTable(symbols []symbol) (table, names []byte) {
	names = []byte{0}
	entries := []elf.Sym64{{}}
	for _, s := range symbols {
		s.Name = addString(&names, s.name)
		entries = append(entries, s.Sym64)
	}
	return encode(entries), names
}

func sysVHashTable(symbols []symbol) []byte {
	n := uint32(1 + len(symbols))
	buckets, chains := make([]uint32, n), make([]uint32, n)
	for i, s := range symbols {
		bucket := &buckets[codeobj.SysVHash(s.name)%n]
		chains[i+1], *bucket = *bucket, uint32(i+1)
	}
	return encode(n, n, buckets, chains)
}

// gnuHashTable also sorts the symbols by bucket, as that table requires.
func gnuHashTable(symbols []symbol) []byte {
	const symbolsPerBucket, filterBitsPerSymbol, filterShift, firstSymbol = 4, 12, 26, 1
	buckets := make([]uint32, max(len(symbols)/symbolsPerBucket, 1))
	filter := make([]uint64, 1<<bits.Len(uint(len(symbols)*filterBitsPerSymbol/64)))
	bucketOf := func(s symbol) uint32 { return codeobj.GNUHash(s.name) % uint32(len(buckets)) }
	slices.SortStableFunc(symbols, func(a, b symbol) int { return cmp.Compare(bucketOf(a), bucketOf(b)) })
	chains := make([]uint32, len(symbols))
	for i, s := range symbols {
		hash, bucket := codeobj.GNUHash(s.name), bucketOf(s)
		filter[hash/64%uint32(len(filter))] |= 1<<(hash%64) | 1<<(hash>>filterShift%64)
		buckets[bucket] = cmp.Or(buckets[bucket], uint32(firstSymbol+i))
		// The lowest bit of a hash marks the last symbol of its bucket.
		chains[i] = hash &^ 1
		if i+1 == len(symbols) || bucketOf(symbols[i+1]) != bucket {
			chains[i] |= 1
		}
	}
	return encode([]uint32{uint32(len(buckets)), firstSymbol, uint32(len(filter)), filterShift}, filter, buckets, chains)
}
