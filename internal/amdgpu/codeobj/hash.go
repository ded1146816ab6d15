package codeobj

import "debug/elf"

// Finds reports whether a loader that looks in a hash table, of type SHT_HASH or
// SHT_GNU_HASH, finds the entry of DynSymbols with the given index by its name.
func (f *File) Finds(table *Section, index int) bool {
	word := func(i uint64) uint32 {
		if i >= uint64(len(table.Data)/4) {
			return 0
		}
		return le.Uint32(table.Data[4*i:])
	}
	if word(0) == 0 { // the number of buckets
		return false
	}
	if table.Type == elf.SHT_GNU_HASH {
		return findsInGNUHash(word, f.DynSymbols[index].Name, uint64(index))
	}
	const header = 2 // the numbers of buckets and of chains
	buckets := uint64(word(0))
	at := word(header + uint64(SysVHash(f.DynSymbols[index].Name))%buckets)
	for range f.DynSymbols {
		if at == 0 || int(at) == index {
			break
		}
		at = word(header + buckets + uint64(at))
	}
	return int(at) == index
}

func findsInGNUHash(word func(uint64) uint32, name string, index uint64) bool {
	const header = 4
	buckets, firstSymbol, filterWords, shift := uint64(word(0)), uint64(word(1)), uint64(word(2)), word(3)
	hash := GNUHash(name)
	if filterWords == 0 {
		return false
	}
	// A Bloom filter of 64-bit words comes first.
	at := header + 2*(uint64(hash/64)%filterWords)
	filter := uint64(word(at+1))<<32 | uint64(word(at))
	hasBit := func(n uint32) bool { return filter>>(n%64)&1 != 0 }
	if !hasBit(hash) || !hasBit(hash>>shift) {
		return false
	}
	bucketsAt := header + 2*filterWords
	first := uint64(word(bucketsAt + uint64(hash)%buckets))
	if first < firstSymbol || first == 0 || first > index {
		return false
	}
	// The lowest bit of a symbol's hash ends its chain.
	chained := func(symbol uint64) uint32 { return word(bucketsAt + buckets + symbol - firstSymbol) }
	for symbol := first; symbol < index; symbol++ {
		if chained(symbol)&1 != 0 {
			return false
		}
	}
	return chained(index)|1 == hash|1
}

// GNUHash is the hash of a symbol's name in a table of type SHT_GNU_HASH.
func GNUHash(name string) uint32 {
	hash := uint32(5381)
	for _, c := range []byte(name) {
		hash = hash*33 + uint32(c)
	}
	return hash
}

// SysVHash is the hash of a symbol's name in a table of type SHT_HASH.
func SysVHash(name string) uint32 {
	var hash uint32
	for _, c := range []byte(name) {
		hash = hash<<4 + uint32(c)
		hash ^= hash >> 24 & 0xf0
	}
	return hash & 0x0fffffff
}
