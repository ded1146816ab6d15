// Package tinyelf wraps machine code in a gfx1250 code object, with no help from LLVM:
// the smallest that a disassembler takes, or one like the linker's.
package tinyelf

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
)

// Base is the address and file offset of the first instruction.
const Base = 0x100

// Build returns an object whose .text is code, all of it one function.
func Build(code []byte) []byte {
	const names = "\x00.text\x00.symtab\x00.strtab\x00code\x00\x00\x00\x00\x00"
	size := uint64(len(code))
	symbols := (Base + size + 7) &^ 7
	strings := symbols + 2*elf.Sym64Size
	sections := strings + uint64(len(names))

	var out bytes.Buffer
	put := func(offset uint64, value any) {
		out.Write(make([]byte, offset-uint64(out.Len())))
		_ = binary.Write(&out, binary.LittleEndian, value)
	}
	header := fileHeader()
	header.Phnum, header.Shoff, header.Shnum, header.Shstrndx = 1, sections, 4, 3
	put(0, header)
	put(64, elf.Prog64{Type: uint32(elf.PT_LOAD), Flags: uint32(elf.PF_R | elf.PF_X), Filesz: Base + size, Memsz: Base + size, Align: 0x1000})
	put(Base, code)
	put(symbols, []elf.Sym64{{}, {Name: 23, Info: elf.ST_INFO(elf.STB_GLOBAL, elf.STT_FUNC), Shndx: 1, Value: Base, Size: size}})
	put(strings, []byte(names))
	put(sections, []elf.Section64{
		{},
		{Name: 1, Type: uint32(elf.SHT_PROGBITS), Flags: uint64(elf.SHF_ALLOC | elf.SHF_EXECINSTR), Addr: Base, Off: Base, Size: size, Addralign: Base},
		{Name: 7, Type: uint32(elf.SHT_SYMTAB), Off: symbols, Size: 2 * elf.Sym64Size, Link: 3, Info: 1, Addralign: 8, Entsize: elf.Sym64Size},
		{Name: 15, Type: uint32(elf.SHT_STRTAB), Off: strings, Size: uint64(len(names)), Addralign: 1},
	})
	return out.Bytes()
}

// fileHeader returns a header that says nothing yet of sections, or of the number of segments.
func fileHeader() elf.Header64 {
	const hsa, codeObjectV6, gfx1250 = 64, 4, 0x549
	return elf.Header64{
		Ident: [16]byte{0x7f, 'E', 'L', 'F', byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), 1, hsa, codeObjectV6},
		Type:  uint16(elf.ET_DYN), Machine: uint16(elf.EM_AMDGPU), Version: 1, Flags: gfx1250,
		Ehsize: headerSize, Phoff: headerSize, Phentsize: segmentSize, Shentsize: 64,
	}
}
