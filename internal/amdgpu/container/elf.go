package container

import (
	"debug/elf"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
)

const (
	elfMagic     = elf.ELFMAG
	bitcodeMagic = "BC\xc0\xde"

	fatBinarySection  = ".hip_fatbin"
	offloadingSection = ".llvm.offloading"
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

var errMovedCode = errors.New("its device code was taken out, and nothing that hotlit can read says where it went")

func (s *scanner) host(p part) error {
	f, err := elf.NewFile(p.Open())
	if err != nil {
		return fmt.Errorf("the ELF file is truncated or damaged: %w", err)
	}
	// A file of debugging information has its program's sections, with no contents.
	hasContents := func(section *elf.Section) bool {
		return section.Type == elf.SHT_PROGBITS && section.Flags&elf.SHF_ALLOC != 0
	}
	fatBinary, reference := f.Section(fatBinarySection), f.Section(referenceSection)
	refers := reference != nil && reference.Type != elf.SHT_NOBITS
	emptied := fatBinary != nil && fatBinary.Type == elf.SHT_NOBITS && slices.ContainsFunc(f.Sections, hasContents)
	if emptied && !refers {
		return errMovedCode
	}
	var sections []part
	for _, section := range f.Sections {
		// The loader takes a library's code from where it refers, even if its own section was left behind.
		leftBehind := refers && section == fatBinary
		if section.Type == elf.SHT_NOBITS || !holdsDeviceCode(section.Name) || leftBehind {
			continue
		}
		sub, err := p.slice(section.Offset, section.FileSize)
		if err != nil {
			return fmt.Errorf("section %s: %w", section.Name, err)
		}
		if id, perTarget := strings.CutPrefix(section.Name, bundleMagic); perTarget {
			sub.target = targetOf(id)
		} else {
			sub = sub.named(section.Name)
		}
		sections = append(sections, sub)
	}
	if len(sections) == 0 {
		return s.embedded(p)
	}
	if err := disjoint(sections, p); err != nil {
		return fmt.Errorf("ELF file: %w", err)
	}
	for _, sub := range sections {
		s.hostSection(sub)
	}
	return nil
}

func holdsDeviceCode(section string) bool {
	if id, perTarget := strings.CutPrefix(section, bundleMagic); perTarget {
		return !isHost(id)
	}
	return section == fatBinarySection || section == offloadingSection || section == referenceSection
}

func (s *scanner) hostSection(p part) {
	switch {
	case p.target != "":
		s.inside(p)
	case p.within[len(p.within)-1] == referenceSection:
		p.depth++
		s.reportDamage(p, s.reference(p))
	default:
		s.fatSection(p)
	}
}
