package builtin

import (
	"debug/elf"
	"fmt"

	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
)

// movedNotes is the new contents of a PT_NOTE segment.
type movedNotes struct {
	segment int
	data    []byte
	// sections gives, by index, the start and end in data of each section in the segment.
	sections map[int][2]uint64
}

func padNote(note []byte) []byte {
	return append(note[:len(note):len(note)], make([]byte, -len(note)&3)...)
}

// moveGrownNotes moves to the tail each segment with a note that no longer fills
// its place exactly, as when a count passes 127. It sets the notes that it took to nil.
func (t *tail) moveGrownNotes(notes [][]byte) error {
	f := t.file
	resized := func(n int) bool {
		return notes[n] != nil && alignUp(len(notes[n]), 4) != alignUp(int(f.Notes[n].Size), 4)
	}
	for i, s := range f.Segments {
		if s.Type != elf.PT_NOTE || s.Align > 4 || f.Relocatable() {
			continue
		}
		var inside []int
		moves := false
		for n, old := range f.Notes {
			if s.Off <= uint64(old.Offset) && uint64(old.Offset) < s.Off+s.Filesz {
				inside, moves = append(inside, n), moves || resized(n)
			}
		}
		if moves {
			t.notes = append(t.notes, t.rebuildNotes(i, inside, notes))
		}
	}
	for n := range notes {
		if resized(n) {
			return fmt.Errorf("the metadata note at file offset %v changes length, and is in no segment that can move", f.Notes[n].Offset)
		}
	}
	return nil
}

func (t *tail) rebuildNotes(segment int, inside []int, notes [][]byte) movedNotes {
	f, s := t.file, t.file.Segments[segment]
	m := movedNotes{segment: segment, sections: map[int][2]uint64{}}
	// shifts records, for the end of each new note, how far what follows has moved.
	type shift struct{ from, by uint64 }
	var shifts []shift
	at, end := s.Off, s.Off+s.Filesz
	for _, n := range inside {
		if old := f.Notes[n]; notes[n] != nil {
			m.data = append(m.data, f.Data[at:old.DescOffset]...)
			le.PutUint32(m.data[len(m.data)-int(old.DescOffset-old.Offset)+4:], uint32(len(notes[n])))
			m.data = append(m.data, padNote(notes[n])...)
			at = min(uint64(old.DescOffset)+alignUp(uint64(old.Size), 4), end)
			shifts = append(shifts, shift{at, uint64(len(m.data)) - (at - s.Off)})
			notes[n] = nil
		}
	}
	m.data = append(m.data, f.Data[at:end]...)
	moved := func(offset codeobj.Offset) uint64 {
		by := uint64(0)
		for _, sh := range shifts {
			if sh.from <= uint64(offset) {
				by = sh.by
			}
		}
		return uint64(offset) - s.Off + by
	}
	for _, sec := range f.Sections {
		if sec.Type == elf.SHT_NOTE && s.Off <= uint64(sec.Offset) && uint64(sec.Offset)+sec.Size <= end {
			m.sections[sec.Index] = [2]uint64{moved(sec.Offset), moved(sec.Offset + codeobj.Offset(sec.Size))}
		}
	}
	return m
}
