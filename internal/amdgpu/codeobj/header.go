package codeobj

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
)

// Sizes in bytes of ELF64's records.
const (
	HeaderSize        = 64
	ProgHeaderSize    = 56
	SectionHeaderSize = 64
)

// Where the ELF header's fields lie, for errors.
const (
	typeAt     = 16
	machineAt  = 18
	ehsizeAt   = 52
	shnumAt    = 60
	shstrndxAt = 62
)

var le = binary.LittleEndian

func (f *File) readHeader() error {
	h := &f.Header
	switch {
	case uint64(len(f.Data)) > MaxSize:
		return NotELF64.errorf(0, "the object has %d bytes; the limit is %d", len(f.Data), uint64(MaxSize))
	case len(f.Data) == 0:
		return NotELF64.errorf(0, "not an ELF file: it is empty")
	case !bytes.HasPrefix(f.Data, []byte(elf.ELFMAG)):
		return NotELF64.errorf(0, "not an ELF file: it starts with %q", f.Data[:min(len(f.Data), 24)])
	}
	if _, err := binary.Decode(f.Data, le, h); err != nil {
		return NotELF64.errorf(0, "the file is truncated: it has %d of the ELF header's %d bytes", len(f.Data), HeaderSize)
	}
	class, order := elf.Class(h.Ident[elf.EI_CLASS]), elf.Data(h.Ident[elf.EI_DATA])
	switch {
	case class != elf.ELFCLASS64 || order != elf.ELFDATA2LSB:
		return NotELF64.errorf(elf.EI_CLASS, "the file is %v and %v, not little-endian ELF64", class, order)
	case elf.Machine(h.Machine) != elf.EM_AMDGPU:
		return Machine.errorf(machineAt, "e_machine is %v, not EM_AMDGPU", elf.Machine(h.Machine))
	case h.Type < uint16(elf.ET_REL) || h.Type > uint16(elf.ET_DYN):
		return Layout.errorf(typeAt, "e_type is %d, not that of a relocatable, executable or shared object", h.Type)
	case h.Ehsize != HeaderSize:
		return Layout.errorf(ehsizeAt, "e_ehsize is %d, not %d", h.Ehsize, HeaderSize)
	case h.Shnum == 0 || h.Shoff == 0:
		return Layout.errorf(shnumAt, "there is no section header table (e_shnum %d, e_shoff %#x)", h.Shnum, h.Shoff)
	case h.Shstrndx >= h.Shnum:
		return Layout.errorf(shstrndxAt, "e_shstrndx is %d, but there are %d sections", h.Shstrndx, h.Shnum)
	}
	if err := f.checkTable("program", h.Phoff, h.Phnum, h.Phentsize, ProgHeaderSize); err != nil {
		return err
	}
	return f.checkTable("section", h.Shoff, h.Shnum, h.Shentsize, SectionHeaderSize)
}

func (f *File) checkTable(name string, at uint64, count, size, want uint16) error {
	switch {
	case count == 0:
	case size != want:
		return Layout.errorf(Offset(at), "%s headers have %d bytes each, not %d", name, size, want)
	case !f.holds(at, uint64(count)*uint64(size)):
		return Layout.errorf(Offset(at), "the file is truncated: the table of %d %s headers runs past its end at %#x", count, name, len(f.Data))
	}
	return nil
}

// Processor names the machine in the low byte of e_flags, as in "gfx1250".
// It gives one that it does not know as a number.
func (f *File) Processor() string {
	mach := uint8(f.Header.Flags)
	for _, p := range processors {
		if p.mach == mach {
			return p.name
		}
	}
	return fmt.Sprintf("%#x", mach)
}

// Mach returns the low byte of e_flags that stands for a processor.
func Mach(processor string) (mach uint8, ok bool) {
	for _, p := range processors {
		if p.name == processor {
			return p.mach, true
		}
	}
	return 0, false
}
