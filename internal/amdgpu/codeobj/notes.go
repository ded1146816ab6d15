package codeobj

import (
	"debug/elf"
	"slices"

	"github.com/hotlit/hotlit/internal/amdgpu/metadata"
)

const (
	noteHeaderSize = 12
	noteOwner      = "AMDGPU\x00"
	noteMetadata   = 32 // NT_AMDGPU_METADATA
)

// A Note is an AMDHSA metadata note.
type Note struct {
	// Section holds the note. It is nil if only a PT_NOTE does.
	Section *Section
	// Offset is where the note's header lies: three 32-bit words, the second of which is Size.
	Offset Offset
	// DescOffset and Size locate the MessagePack. Padding to 4 bytes follows it.
	DescOffset Offset
	Size       uint32
	// Root is a map.
	Root metadata.Value
}

// Target returns amdhsa.target, or "" if no note has it.
func (f *File) Target() string {
	for _, n := range f.Notes {
		if target, ok := n.Root.Get("amdhsa.target").Text(); ok {
			return target
		}
	}
	return ""
}

// readNotes reads the notes by section, as tools do, and checks that a loader,
// which goes by segment, finds the same ones.
func (f *File) readNotes() error {
	for i := range f.Sections {
		s := &f.Sections[i]
		if s.Type != elf.SHT_NOTE {
			continue
		}
		notes, err := f.scanNotes(s, uint64(s.Offset), s.Size, s.Align)
		if err != nil {
			return err
		}
		f.Notes = append(f.Notes, notes...)
	}
	var loaded []Note
	var total uint64
	for _, p := range f.Segments {
		if p.Type != elf.PT_NOTE {
			continue
		}
		total += p.Filesz
		if total > uint64(len(f.Data)) {
			return Metadata.errorf(Offset(p.Off), "the PT_NOTE segments add up to more than the file")
		}
		notes, err := f.scanNotes(nil, p.Off, p.Filesz, p.Align)
		if err != nil {
			return err
		}
		loaded = append(loaded, notes...)
	}
	samePlace := func(a, b Note) bool { return a.Offset == b.Offset }
	switch {
	case len(f.Notes) == 0:
		f.Notes = loaded
	case !f.Relocatable() && !slices.EqualFunc(f.Notes, loaded, samePlace):
		return Layout.errorf(f.Notes[0].Offset, "the note sections and the PT_NOTE segments do not hold the same metadata notes (%d and %d)",
			len(f.Notes), len(loaded))
	}
	for i := range f.Notes {
		n := &f.Notes[i]
		var err error
		if n.Root, err = metadata.Parse(f.Data[n.DescOffset:][:n.Size]); err != nil {
			return Metadata.errorf(n.DescOffset, "the AMDGPU metadata note is malformed: %v", err)
		}
		if !n.Root.IsMap() {
			return Metadata.errorf(n.DescOffset, "the AMDGPU metadata note holds %.40s, not a map", n.Root)
		}
	}
	return nil
}

func (f *File) scanNotes(s *Section, start, size, align uint64) ([]Note, error) {
	if align != 8 {
		align = 4
	}
	pad := func(n uint64) uint64 { return (n + align - 1) &^ (align - 1) }
	var notes []Note
	for at := uint64(0); at < size; {
		b, left := f.Data[start+at:], size-at
		if left < noteHeaderSize {
			return nil, Metadata.errorf(Offset(start+at), "a note is cut short after %d bytes", left)
		}
		nameSize, descSize, noteType := uint64(le.Uint32(b)), le.Uint32(b[4:]), le.Uint32(b[8:])
		desc := pad(noteHeaderSize + nameSize)
		if desc+uint64(descSize) > left {
			return nil, Metadata.errorf(Offset(start+at), "a note claims a name of %d bytes and contents of %d, but %d bytes are left",
				nameSize, descSize, left)
		}
		if string(b[noteHeaderSize:][:nameSize]) == noteOwner && noteType == noteMetadata {
			notes = append(notes, Note{Section: s, Offset: Offset(start + at), DescOffset: Offset(start + at + desc), Size: descSize})
		}
		at += pad(desc + uint64(descSize))
	}
	return notes, nil
}
