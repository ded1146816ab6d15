package container

import (
	"debug/elf"
	"fmt"
	"strings"

	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
)

const (
	elfMagic     = elf.ELFMAG
	bitcodeMagic = "BC\xc0\xde"
)

func (s *scanner) elf(p part, head string) error {
	var header elf.Header64
	if err := readHeader(strings.NewReader(head), &header); err != nil {
		return fmt.Errorf("ELF file: %w", err)
	}
	switch {
	case elf.Machine(header.Machine) == elf.EM_AMDGPU:
		return s.codeObject(p, header)
	case strings.HasPrefix(p.target, "gfx"):
		return fmt.Errorf("the entry for %s is an ELF file for %v", p.target, elf.Machine(header.Machine))
	case p.target != "":
		s.report(p, p.target+" code", nil)
		return nil
	}
	return s.host(p)
}

func (s *scanner) codeObject(p part, header elf.Header64) error {
	kind := (&codeobj.File{Header: header}).Processor()
	if _, known := codeobj.Mach(p.target); known && kind != p.target {
		return fmt.Errorf("the entry for %s holds code for %s", p.target, kind)
	}
	if _, known := codeobj.Mach(kind); !known {
		kind = "processor " + kind
	}
	if elf.Type(header.Type) == elf.ET_REL {
		kind += " relocatable"
	}
	s.report(p, kind, nil)
	return nil
}

func (s *scanner) host(p part) error {
	f, err := elf.NewFile(p.Open())
	if err != nil {
		return fmt.Errorf("the ELF file is truncated or damaged: %w", err)
	}
	var sections []part
	for _, section := range f.Sections {
		id, perTarget := strings.CutPrefix(section.Name, bundleMagic)
		if perTarget && isHost(id) || !perTarget && section.Name != ".hip_fatbin" && section.Name != ".llvm.offloading" {
			continue
		}
		if section.Type == elf.SHT_NOBITS { // as in a file of debugging information
			continue
		}
		sub, err := p.slice(section.Offset, section.FileSize)
		if err != nil {
			return fmt.Errorf("section %s: %w", section.Name, err)
		}
		if perTarget {
			sub.target = targetOf(id)
		} else {
			sub = sub.named(section.Name)
		}
		sections = append(sections, sub)
	}
	if err := disjoint(sections, p); err != nil {
		return fmt.Errorf("ELF file: %w", err)
	}
	for _, sub := range sections {
		if sub.target != "" {
			s.inside(sub)
			continue
		}
		sub.depth++
		if err := s.fatBinary(sub); err != nil {
			s.report(sub, "", err)
		}
	}
	return nil
}
