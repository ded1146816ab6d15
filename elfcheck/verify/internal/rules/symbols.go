package rules

import (
	"debug/elf"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/elfcheck/verify/internal/align"
	"github.com/hotlit/hotlit/elfcheck/verify/internal/finding"
	"github.com/hotlit/hotlit/elfcheck/verify/internal/image"
	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

var symbols = Rule{
	Name: "symbols",
	Doc:  "each symbol lies in its section and means what it did; each descriptor's entry reaches its kernel's code",
	Object: func(p *Pass) {
		p.reportFaults(align.Descriptor)
		p.reportFaults(align.Symbol)
		for i := range p.In.Kernels {
			checkEntry(p, &p.In.Kernels[i])
		}
		checkTable(p, dynamicSymbols, p.In.DynSymbols, p.Out.DynSymbols)
		checkTable(p, ".symtab", p.In.Symbols, p.Out.Symbols)
	},
}

// dynamicSymbols is the table that a loader reads. Only tools read the other.
const dynamicSymbols = ".dynsym"

func checkEntry(p *Pass, was *codeobj.Kernel) {
	const entryAlignment = 256
	is := p.Out.KernelNamed(was.Name)
	if is == nil {
		return
	}
	at := finding.Place{Kernel: is.Name, Addr: is.Entry}
	switch {
	case p.In.Code(was.Entry) == nil && is.Entry != p.Alignment.InSection(was.Entry):
		p.Unproven("entry-changed", at, "the entry has changed, and led to no code in the input")
	case is.Entry%entryAlignment != 0 && was.Entry%entryAlignment == 0:
		p.Wrong("entry-misaligned", at, "the entry is not aligned to %d bytes", entryAlignment)
	}
}

func checkTable(p *Pass, table string, was, is []codeobj.Symbol) {
	old := make([]bool, len(is))
	for i, j := range align.SymbolsByName(was, is) {
		if j >= 0 {
			old[j] = true
		}
		at := finding.Place{Addr: was[i].Value}
		switch {
		case i == 0:
		case namesDroppedCode(p, was[i]):
			if table == dynamicSymbols {
				// Nothing in the object uses it, but another object could.
				hasCode := len(p.In.Kernels) > 0
				p.Report(finding.New(finding.WrongUnless(hasCode), "export-dropped", at, "%s is exported, but the output does not have its code", was[i].Name))
			}
		case j >= 0:
			checkKeptSymbol(p, table, was[i], is[j])
		case was[i].Bind() == elf.STB_LOCAL || len(is) == 0 && table != dynamicSymbols:
			p.Unproven("local-lost", at, "%s lacks %s, which only tools need", table, was[i].Name)
		default:
			p.Wrong("lost", at, "%s lacks %s", table, was[i].Name)
		}
	}
	for j := 1; j < len(is); j++ {
		if !old[j] {
			checkNewSymbol(p, is[j])
		}
	}
}

// namesDroppedCode reports whether a symbol names a function that the output has dropped, or is a label in code that cannot run.
func namesDroppedCode(p *Pass, s codeobj.Symbol) bool {
	if !p.In.InCode(s) || s.Type() == elf.STT_OBJECT || s.Type() == elf.STT_SECTION {
		return false
	}
	fn := p.In.Function(s.Value)
	isDeadLabel := s.Bind() == elf.STB_LOCAL && !p.In.Reached(s.Value)
	return isDeadLabel || p.Alignment.Dropped[s.Value] || fn != nil && p.Alignment.Dropped[fn.Addr]
}

func liesInSection(m *image.Image, s codeobj.Symbol) bool {
	return !s.Defined() || m.Sections[s.Section].Holds(s.Value, s.Size)
}

func reportOutside(p *Pass, s codeobj.Symbol) {
	section := &p.Out.Sections[s.Section]
	p.Wrong("outside-section", finding.Place{Addr: s.Value},
		"%s (%d bytes) lies outside %v, which is %v to %v", s.Name, s.Size, section, section.Addr, section.End())
}

func checkKeptSymbol(p *Pass, table string, was, is codeobj.Symbol) {
	at := finding.Place{Addr: was.Value}
	sameSection := was.Defined() && is.Defined() || was.Section == is.Section
	switch {
	case was.Info != is.Info || was.Other != is.Other || !sameSection:
		p.Wrong("type-changed", at, "%s in %s has another type, binding or visibility", was.Name, table)
	case liesInSection(p.In, was) && !liesInSection(p.Out, is):
		reportOutside(p, is)
	case !namesSameThing(p, was, is):
		p.Wrong("misplaced", at, "%s in %s is at %v, which is not where the output has what it named", was.Name, table, is.Value)
	case is.Size != was.Size && (!p.In.InCode(was) || cutsCodeOff(p, was, is)):
		p.Wrong("size-changed", at, "%s in %s had %d bytes and has %d", was.Name, table, was.Size, is.Size)
	}
}

func namesSameThing(p *Pass, was, is codeobj.Symbol) bool {
	if !was.Defined() {
		return was.Value == is.Value
	}
	section, moved := &p.In.Sections[was.Section], p.Alignment.Sections[was.Section]
	sameOffset := moved == nil || is.Value-moved.Addr == was.Value-section.Addr
	switch {
	case !section.Executable() || was.Type() == elf.STT_SECTION:
		return sameOffset
	case !p.In.Reached(was.Value):
		return sameOffset || p.Alignment.Moved // data and end labels move with the code around them
	case p.In.NamesFunction(was) || p.Alignment.InStep(was.Value, is.Value):
		return true // the walk has started from a function's symbol, and reported it if it is wrong
	}
	origin, walked := p.Alignment.Origin(is.Value)
	inRegion := walked && !origin.Kept && origin.Start <= was.Value && was.Value <= origin.End
	// A label on a jump may come to lie among the jumps that do its work.
	if in, _ := p.In.Fetch(was.Value); in.Flow() == isa.Branch && walked && !origin.Kept {
		to, _ := in.Target()
		inRegion = inRegion || origin.Start == to
	}
	// A label stays behind when a detour takes its instruction.
	there, _ := p.Out.Fetch(is.Value)
	namesPadding := was.Type() == elf.STT_FUNC && !walked && image.IsPadding(&there)
	leftBehind := sameOffset && !origin.Kept && !namesPadding
	return inRegion || leftBehind || slices.ContainsFunc(p.Alignment.Faults, func(f align.Fault) bool { return f.Lost })
}

// cutsCodeOff reports whether a function's symbol has shrunk, and ends before some of its code.
func cutsCodeOff(p *Pass, was, is codeobj.Symbol) bool {
	origin, walked := p.Alignment.Origin(is.Value + isa.Addr(is.Size))
	return is.Size < was.Size && walked && origin.Kept && origin.Start-was.Value < isa.Addr(was.Size) && (origin.Start > was.Value || is.Size == 0)
}

func checkNewSymbol(p *Pass, s codeobj.Symbol) {
	name, isStub := strings.CutSuffix(s.Name, ".stub")
	switch k := p.Out.KernelNamed(name); {
	case !liesInSection(p.Out, s):
		reportOutside(p, s)
	case isStub && k != nil && k.Entry != s.Value:
		p.Wrong("stub-misplaced", finding.Place{Kernel: name, Addr: s.Value}, "%s is not at the kernel's entry, %v", s.Name, k.Entry)
	}
}
