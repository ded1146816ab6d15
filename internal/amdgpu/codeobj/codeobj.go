// Package codeobj reads an AMDGPU code object in the detail that rewriting and
// verifying need: raw headers, and the file offset of everything editable.
//
// It is strict where debug/elf is lenient. It copies no section data: every
// byte slice in a File is a view of the input.
package codeobj

import (
	"debug/elf"
	"fmt"
	"strconv"
)

// MaxSize is the size in bytes of the largest object that Parse accepts.
const MaxSize = 2 << 30

// Offset is a position in the file, as opposed to an address.
type Offset uint64

// String returns the offset in hexadecimal.
func (o Offset) String() string { return "0x" + strconv.FormatUint(uint64(o), 16) }

// A File is a parsed code object.
type File struct {
	Data []byte
	// Header is the raw ELF header. The tables are at Phoff and Shoff.
	Header   elf.Header64
	Segments []elf.ProgHeader
	// Sections is indexed as in the file, so it starts with the null section.
	Sections []Section
	// Symbols and DynSymbols are .symtab and .dynsym, indexed as in the file,
	// so each is empty or starts with the null symbol.
	Symbols, DynSymbols []Symbol
	Relocations         []Relocation
	// Notes are the AMDHSA metadata notes. A link of several objects has several.
	Notes []Note
	// Functions is ordered by section index, then address.
	Functions []Function
	// Kernels is ordered by the offset of the descriptor.
	Kernels []Kernel
	// Flaws has the rules of ELF that the object breaks without becoming unreadable.
	Flaws []Flaw
}

// A Flaw is a fault of an object that can still be read.
type Flaw struct {
	Kind FlawKind
	Msg  string
}

// A FlawKind names a kind of Flaw. Reports store these names.
type FlawKind string

// The kinds of flaw.
const (
	MisalignedSegment FlawKind = "misaligned-segment"
	UnsortedSegments  FlawKind = "unsorted-segments"
)

func (f *File) flaw(kind FlawKind, format string, args ...any) {
	f.Flaws = append(f.Flaws, Flaw{kind, fmt.Sprintf(format, args...)})
}

// Parse reads a little-endian ELF64 object for EM_AMDGPU.
// Its errors are of type *FormatError.
func Parse(data []byte) (*File, error) {
	f := &File{Data: data}
	for _, step := range []func() error{
		f.readHeader, f.readTables, f.checkSegments, f.checkSections, f.checkOverlap, f.checkLoads,
		f.readSymbols, f.readRelocations, f.readNotes, f.readKernels,
	} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	f.findFunctions()
	return f, nil
}

// Relocatable reports whether f has not been linked. All its sections then
// start at address 0, so an address means nothing without its section.
func (f *File) Relocatable() bool { return elf.Type(f.Header.Type) == elf.ET_REL }

// A Part is an area of a code object.
type Part uint8

// The parts that can be malformed.
const (
	NotELF64 Part = iota
	Machine       // the object is for another machine
	Layout        // the header tables, sections and segments
	SymbolTable
	RelocationTable
	Metadata
)

// A FormatError says where and how an object is malformed.
type FormatError struct {
	Part   Part
	Offset Offset
	Msg    string
}

func (e *FormatError) Error() string { return fmt.Sprintf("file offset %v: %s", e.Offset, e.Msg) }

func (p Part) errorf(at Offset, format string, args ...any) error {
	return &FormatError{p, at, fmt.Sprintf(format, args...)}
}

// within reports whether [start, start+size) lies in [base, base+limit), without overflow.
func within(start, size, base, limit uint64) bool {
	return start >= base && start-base <= limit && size <= limit-(start-base)
}

func (f *File) holds(start, size uint64) bool { return within(start, size, 0, uint64(len(f.Data))) }
