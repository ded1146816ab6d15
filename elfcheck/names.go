package elfcheck

import (
	"debug/elf"
	"fmt"
	"strings"
)

// sectionTypes are the types that code objects have, as readelf spells them.
//
//nolint:misspell // ELF's names
var sectionTypes = [...]struct {
	value elf.SectionType
	name  string
}{
	{elf.SHT_NULL, "NULL"}, {elf.SHT_PROGBITS, "PROGBITS"}, {elf.SHT_SYMTAB, "SYMTAB"}, {elf.SHT_STRTAB, "STRTAB"},
	{elf.SHT_RELA, "RELA"}, {elf.SHT_HASH, "HASH"}, {elf.SHT_DYNAMIC, "DYNAMIC"}, {elf.SHT_NOTE, "NOTE"},
	{elf.SHT_NOBITS, "NOBITS"}, {elf.SHT_REL, "REL"}, {elf.SHT_DYNSYM, "DYNSYM"}, {elf.SHT_INIT_ARRAY, "INIT_ARRAY"},
	{elf.SHT_FINI_ARRAY, "FINI_ARRAY"}, {elf.SHT_GROUP, "GROUP"}, {elf.SHT_GNU_HASH, "GNU_HASH"}, {0x6fff4c03, "LLVM_ADDRSIG"},
}

func sectionType(t elf.SectionType) string {
	for _, known := range sectionTypes {
		if known.value == t {
			return known.name
		}
	}
	return fmt.Sprintf("%#x", uint32(t))
}

func sectionFlags(flags elf.SectionFlag) string {
	var b strings.Builder
	for bit, letter := range "WAX MSILOGTC" {
		if flags>>bit&1 != 0 && letter != ' ' {
			b.WriteRune(letter)
		}
	}
	return b.String()
}

// symbolTypes is indexed by elf.SymType.
var symbolTypes = [...]string{"NOTYPE", "OBJECT", "FUNC", "SECTION", "FILE", "COMMON", "TLS"}

func symbolType(t elf.SymType) string {
	if int(t) < len(symbolTypes) {
		return symbolTypes[t]
	}
	return fmt.Sprintf("%#x", int(t))
}
