package container

import (
	"bufio"
	"cmp"
	"fmt"
	"strings"
)

const (
	bundleMagic = "__CLANG_OFFLOAD_BUNDLE__"

	// maxEntries bounds the targets of one bundle, and maxName the name of one.
	maxEntries = 4096
	maxName    = 4096
)

func isFatBinary(head string) bool {
	return strings.HasPrefix(head, bundleMagic) || strings.HasPrefix(head, compressedMagic) || strings.HasPrefix(head, offloadMagic)
}

// fatSection scans a host's section of bundles. Damage in it leaves the other sections readable.
func (s *scanner) fatSection(p part) {
	p.depth++
	s.reportDamage(p, s.fatBinary(p))
}

// fatBinary scans bundles that lie one after another with zeros between, as a linker leaves them.
func (s *scanner) fatBinary(p part) error {
	for at := int64(0); !s.done(); {
		padding, err := zeros(p.from(at))
		if at == 0 && padding > 0 && padding == p.Size {
			return errMovedCode
		}
		at += padding
		if err != nil || at == p.Size {
			return err
		}
		rest := p.from(at)
		head, err := rest.head(int64(len(bundleMagic)))
		var size int64
		format := "data"
		switch {
		case err != nil:
		case head == bundleMagic:
			format = "offload bundle"
			size, err = s.bundle(rest)
		case strings.HasPrefix(head, compressedMagic):
			format = "compressed bundle"
			size, err = s.compressed(rest)
		case strings.HasPrefix(head, offloadMagic):
			format = "offload binary"
			size, err = s.offloadBinary(rest)
		default:
			err = fmt.Errorf("%q starts no offload bundle", head)
		}
		if err != nil {
			return fmt.Errorf("%s at offset %#x: %w", format, at, err)
		}
		at += size
	}
	return nil
}

func zeros(p part) (n int64, err error) {
	for r := bufio.NewReader(p.Open()); n < p.Size; n++ {
		if b, err := r.ReadByte(); b != 0 || err != nil {
			return n, err
		}
	}
	return n, nil
}

// bundle returns the size of the bundle that p starts with.
func (s *scanner) bundle(p part) (size int64, err error) {
	r := bufio.NewReader(p.Open())
	var header struct {
		Magic [len(bundleMagic)]byte
		Count uint64
	}
	if err := readHeader(r, &header); err != nil {
		return 0, err
	}
	if header.Count == 0 || header.Count > maxEntries {
		return 0, fmt.Errorf("it claims %d entries; the limit is from 1 to %d", header.Count, maxEntries)
	}
	var entries []part
	table := int64(len(bundleMagic) + 8)
	for i := range header.Count {
		var entry struct{ Offset, Size, NameSize uint64 }
		if err := readHeader(r, &entry); err != nil {
			return 0, err
		}
		if entry.NameSize > maxName {
			return 0, fmt.Errorf("entry %d claims a name of %d bytes; the limit is %d", i+1, entry.NameSize, maxName)
		}
		id := make([]byte, entry.NameSize)
		if err := readHeader(r, id); err != nil {
			return 0, err
		}
		sub, err := p.slice(entry.Offset, entry.Size)
		if err != nil {
			return 0, fmt.Errorf("entry %s: %w", id, err)
		}
		if !isHost(string(id)) {
			sub.target = targetOf(string(id))
		}
		entries = append(entries, sub)
		table += 24 + int64(len(id))
		size = max(size, table, int64(entry.Offset+entry.Size))
	}
	p.Size = size
	if err := disjoint(entries, p); err != nil {
		return 0, err
	}
	for _, entry := range entries {
		s.inside(entry)
	}
	return size, nil
}

func isHost(id string) bool { return strings.HasPrefix(id, "host-") }

// targetOf returns the processor in an ID such as hipv4-amdgcn-amd-amdhsa--gfx942:xnack+.
func targetOf(id string) string {
	id, _, _ = strings.Cut(id, ":")
	if _, processor, found := strings.Cut(id, "-gfx"); found {
		return "gfx" + processor
	}
	return cmp.Or(id[strings.LastIndexByte(id, '-')+1:], "other")
}
