package container

import (
	"archive/zip"
	"bytes"
	"debug/elf"
	"debug/pe"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
)

// This file finds device code in files that are not made for carrying it, so
// that none of them passes for a file without any.

const (
	zipMagic = "PK\x03\x04"
	peMagic  = "MZ"
	// hsaIdent starts a code object: ELF, 64 bits, little-endian, version 1, AMDGPU's HSA ABI.
	hsaIdent = elf.ELFMAG + "\x02\x01\x01\x40"
)

var (
	deviceSuffixes     = []string{".co", ".hsaco", ".hipfb", ".kpack", ".kpm"}
	compressedSuffixes = []string{".gz", ".bz2", ".xz", ".zst"}
)

// CheckName is for a file in which Scan found nothing. It fails if the name promises
// device code, so that an empty file or a pointer of Git LFS does not pass for an unrelated one.
func CheckName(path string) error {
	name := strings.ToLower(path)
	suffix := filepath.Ext(name)
	switch {
	case suffix == ".kpm":
		return fmt.Errorf("%s: a kpack manifest cannot be read; name the .kpack archives themselves", path)
	case slices.Contains(deviceSuffixes, suffix):
		return fmt.Errorf("%s: despite its suffix, it is neither a code object nor a bundle of them", path)
	case slices.Contains(compressedSuffixes, suffix) && namesDeviceCode(strings.TrimSuffix(name, suffix)):
		return fmt.Errorf("%s: it is compressed device code; inflate it first", path)
	}
	return nil
}

func namesDeviceCode(name string) bool {
	return slices.Contains(deviceSuffixes, strings.ToLower(filepath.Ext(name)))
}

// foreign scans a file of no format that is known to carry device code.
func (s *scanner) foreign(p part, head string) error {
	before := s.found
	var err error
	switch {
	case strings.HasPrefix(head, zipMagic):
		err = checkZip(p)
	case strings.HasPrefix(head, peMagic):
		err = s.windowsHost(p)
	}
	if err != nil || s.found > before {
		return err
	}
	return s.embedded(p)
}

// checkZip fails for a zip file, such as a Python wheel, that names device code.
func checkZip(p part) error {
	r, err := zip.NewReader(p.Open(), p.Size)
	if err != nil {
		return nil //nolint:nilerr // A damaged zip file is no sign of device code.
	}
	for _, f := range r.File {
		if namesDeviceCode(f.Name) {
			return fmt.Errorf("it is a zip file that holds %s; unpack it first", f.Name)
		}
	}
	return nil
}

// windowsHost scans a PE file, whose sections' names are cut to eight bytes.
func (s *scanner) windowsHost(p part) error {
	f, err := pe.NewFile(p.Open())
	if err != nil {
		return nil //nolint:nilerr // Its two bytes of magic may start any file.
	}
	for _, section := range f.Sections {
		if section.Name != ".hip_fat" {
			continue
		}
		sub, err := p.slice(uint64(section.Offset), uint64(section.Size))
		if err != nil {
			return fmt.Errorf("section %s: %w", section.Name, err)
		}
		s.fatSection(sub.named(section.Name))
	}
	return nil
}

// embedded scans the code objects that lie whole inside other bytes, as in an array of a program or in a tar file.
func (s *scanner) embedded(p part) error {
	const chunkSize = 256 << 10
	chunk := make([]byte, min(p.Size, chunkSize))
	for at := int64(0); p.Size-at >= headSize && !s.done(); {
		data := chunk[:min(p.Size-at, chunkSize)]
		if _, err := io.ReadFull(p.from(at).Open(), data); err != nil {
			return err
		}
		for {
			i := bytes.Index(data, []byte(hsaIdent))
			if i < 0 {
				break
			}
			skip := int64(i) + s.embeddedObject(p, at+int64(i))
			at, data = at+skip, data[min(skip, int64(len(data))):]
		}
		// The next chunk repeats the end of this one, which may have cut an identification in two.
		at += int64(max(len(data)-len(hsaIdent)+1, 0))
	}
	return nil
}

// embeddedObject scans the object that may start at an offset, and returns how many bytes to skip.
func (s *scanner) embeddedObject(p part, offset int64) int64 {
	const sectionHeaderSize = 64
	p = p.from(offset)
	var header elf.Header64
	isHeader := readHeader(p.Open(), &header) == nil && elf.Machine(header.Machine) == elf.EM_AMDGPU
	// A program that writes objects may hold a header with nothing behind it.
	hasSections := header.Shentsize == sectionHeaderSize && header.Shoff >= headSize && header.Shnum > 0
	if !isHeader || !hasSections {
		return int64(len(hsaIdent))
	}
	p = p.named(fmt.Sprintf("embedded at %#x", offset))
	p.depth++
	// Linkers put the section headers last. The max keeps a sum that wraps around from looking small.
	object, err := p.slice(0, max(header.Shoff+sectionHeaderSize*uint64(header.Shnum), header.Shoff))
	if err == nil {
		err = s.codeObject(object, header)
	}
	if err != nil {
		s.report(p, "", err)
		return int64(len(hsaIdent))
	}
	return object.Size
}
