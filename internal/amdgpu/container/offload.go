package container

import (
	"fmt"
	"io"
	"strings"
)

// An offload binary is the container of clang's newer driver.
const offloadMagic = "\x10\xff\x10\xad"

type offloadEntry struct {
	ImageKind, OffloadKind                       uint16
	Flags                                        uint32
	Strings, StringCount, ImageOffset, ImageSize uint64
}

const (
	offloadEntrySize = 40
	// offloadNoImage is the flag of an entry that only holds strings.
	offloadNoImage = 1
)

// offloadBinary returns the size of the binary that p starts with.
func (s *scanner) offloadBinary(p part) (size int64, err error) {
	var header struct {
		Magic, Version uint32
		Size, Entries  uint64
		// In version 1, which has one entry, this is that entry's size.
		EntryCount uint64
	}
	if err := readHeader(p.Open(), &header); err != nil {
		return 0, err
	}
	// A string's record has the offsets of its key and value; version 2 adds the value's length.
	var recordSize uint64
	switch header.Version {
	case 1:
		recordSize, header.EntryCount = 16, 1
	case 2:
		recordSize = 24
	default:
		return 0, fmt.Errorf("its version is %d, and only 1 and 2 are known", header.Version)
	}
	if header.EntryCount == 0 || header.EntryCount > maxEntries {
		return 0, fmt.Errorf("it claims %d entries; the limit is from 1 to %d", header.EntryCount, maxEntries)
	}
	if p, err = p.slice(0, header.Size); err != nil {
		return 0, err
	}
	var images []part
	for i := range header.EntryCount {
		var entry offloadEntry
		if err := p.readAt(header.Entries+offloadEntrySize*i, &entry); err != nil {
			return 0, err
		}
		if header.Version > 1 && entry.Flags&offloadNoImage != 0 && entry.ImageSize == 0 {
			continue
		}
		image, err := p.slice(entry.ImageOffset, entry.ImageSize)
		if err != nil {
			return 0, fmt.Errorf("its image: %w", err)
		}
		if image.target, err = entry.target(p, recordSize); err != nil {
			return 0, err
		}
		images = append(images, image)
	}
	if err := disjoint(images, p); err != nil {
		return 0, err
	}
	for _, image := range images {
		s.inside(image)
	}
	return p.Size, nil
}

// target returns the processor that the entry's strings name.
func (e offloadEntry) target(binary part, recordSize uint64) (string, error) {
	if e.StringCount > maxStrings {
		return "", fmt.Errorf("it claims %d strings; the limit is %d", e.StringCount, maxStrings)
	}
	for i := range e.StringCount {
		var record struct{ Key, Value uint64 }
		if err := binary.readAt(e.Strings+recordSize*i, &record); err != nil {
			return "", err
		}
		if binary.stringAt(record.Key) == "arch" {
			return targetOf("-" + binary.stringAt(record.Value)), nil
		}
	}
	return "other", nil
}

// maxStrings bounds the strings of one entry. LLVM writes two or three.
const maxStrings = 256

// stringAt reads a short string. A bad one only loses a label, so it is no error.
func (p part) stringAt(offset uint64) string {
	const longest = 128
	start := int64(min(offset, uint64(p.Size)))
	data, _ := io.ReadAll(io.LimitReader(p.from(start).Open(), longest))
	text, _, _ := strings.Cut(string(data), "\x00")
	return text
}
