package verify

import (
	"debug/elf"
	"strings"

	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

var symbolsRule = rule{
	name: "symbols",
	doc:  "each symbol lies in its section and means what it did; each descriptor's entry reaches its kernel's code",
	run: func(p *pass) {
		p.checkTable(".dynsym", p.in.DynSymbols, p.out.DynSymbols)
		p.checkTable(".symtab", p.in.Symbols, p.out.Symbols)
	},
}

// entryAlignment is what the hardware asks of a kernel's entry.
const entryAlignment = 256

// pair matches each item of was with the one of is that has the same name and
// as many of that name before it. It returns indexes into is, or -1.
func pair[T any](was, is []T, name func(*T) string) []int {
	first, next := make(map[string]int, len(is)), make([]int, len(is))
	for i := len(is) - 1; i >= 0; i-- {
		key := name(&is[i])
		next[i], first[key] = first[key], i+1
	}
	pairs := make([]int, len(was))
	for i := range was {
		key := name(&was[i])
		if pairs[i] = first[key] - 1; pairs[i] >= 0 {
			first[key] = next[pairs[i]]
		}
	}
	return pairs
}

func symbolName(s *codeobj.Symbol) string { return s.Name }

func (m *image) holdsSymbol(s codeobj.Symbol) bool {
	return !s.Defined() || m.Sections[s.Section].Holds(s.Value, s.Size)
}

func (p *pass) checkTable(table string, was, is []codeobj.Symbol) {
	old := make([]bool, len(is))
	for i, j := range pair(was, is, symbolName) {
		switch {
		case j >= 0:
			old[j] = true
			p.checkKeptSymbol(table, was[i], is[j])
		case i == 0:
		case was[i].Bind() == elf.STB_LOCAL || len(is) == 0 && table == ".symtab":
			p.add(symbols.unproven(place{addr: was[i].Value}, "%s lacks %s, which only tools need", table, was[i].Name))
		default:
			p.add(symbols.wrong(place{addr: was[i].Value}, "%s lacks %s", table, was[i].Name))
		}
	}
	for j := 1; j < len(is); j++ {
		if !old[j] {
			p.checkNewSymbol(is[j])
		}
	}
}

func (p *pass) outsideSection(s codeobj.Symbol) finding {
	section := &p.out.Sections[s.Section]
	return symbols.wrong(place{addr: s.Value}, "%s (%d bytes) lies outside %v, which is %v to %v", s.Name, s.Size, section, section.Addr, section.End())
}

func (p *pass) checkKeptSymbol(table string, was, is codeobj.Symbol) {
	at := place{addr: was.Value}
	want, isCode := was.Value, false
	if was.Defined() {
		section := &p.in.Sections[was.Section]
		if isCode = section.Executable(); isCode && section.Holds(was.Value, 1) {
			want = p.translate(was.Value)
		} else if moved := p.sections[was.Section]; moved != nil {
			want += moved.Addr - section.Addr
		}
	}
	switch {
	case was.Info != is.Info || was.Other != is.Other || was.Defined() != is.Defined() || !was.Defined() && was.Section != is.Section:
		p.add(symbols.wrong(at, "%s in %s has another type, binding or visibility", was.Name, table))
	case p.in.holdsSymbol(was) && !p.out.holdsSymbol(is):
		p.add(p.outsideSection(is))
	case is.Value != want && (!isCode || !p.lands(is.Value, was.Value)):
		// A label at the very end of the code moves with that end.
		doubt := isCode && (p.relaid || p.moved && p.in.region(was.Value) == nil)
		p.add(symbols.finding(wrongUnless(doubt), at, "%s in %s is at %v, but what it named is at %v", was.Name, table, is.Value, want))
	case is.Size != was.Size && !isCode || is.Size < was.Size && !p.relaid:
		p.add(symbols.wrong(at, "%s in %s had %d bytes and has %d", was.Name, table, was.Size, is.Size))
	}
}

func (p *pass) checkNewSymbol(s codeobj.Symbol) {
	name, isStub := strings.CutSuffix(s.Name, ".stub")
	switch k := p.out.kernels[name]; {
	case !p.out.holdsSymbol(s):
		p.add(p.outsideSection(s))
	case isStub && k != nil && k.Entry != s.Value:
		p.add(symbols.wrong(place{kernel: name, addr: s.Value}, "%s is not at the kernel's entry, %v", s.Name, k.Entry))
	}
}

func wrongUnless(doubt bool) Verdict {
	if doubt {
		return Unproven
	}
	return Wrong
}

// checkEntry follows a descriptor's entry, through a stub if there is one, to the kernel's code.
func (p *pass) checkEntry(was, is *codeobj.Kernel) {
	at := place{kernel: is.Name, addr: is.Entry}
	if p.in.region(was.Entry) == nil {
		if is.Entry != p.translate(was.Entry) {
			p.add(symbols.unproven(at, "the entry has changed, and led to no code in the input"))
		}
		return
	}
	if is.Entry%entryAlignment != 0 && was.Entry%entryAlignment == 0 {
		p.add(symbols.wrong(at, "the entry is not aligned to %d bytes", entryAlignment))
	}
	if is.Entry == p.translate(was.Entry) {
		return
	}
	w := &window{start: was.Entry, from: is.Entry, stub: true}
	outcome := p.judge(w)
	for i := range outcome.findings {
		if f := &outcome.findings[i]; f.rule == flow && outcome.lost {
			f.rule, f.place, f.format = symbols, at, "the descriptor's entry does not reach the kernel: "+f.format
			p.add(flow.finding(f.verdict, at, "the kernel starts elsewhere"))
		}
	}
	p.accept(w, outcome)
}

// prefix is what the entry workaround starts a kernel with: global_prefetch_b8 v0, s[0:1] scope:SCOPE_SE and v_nop.
const prefix = "\x00\x40\x17\xee\x00\x00\x04\x00\x00\x00\x00\x00\x00\x00\x00\x7e"

func (m *image) hasPrefix(addr isa.Addr) bool {
	code := m.codeAt(addr)
	return len(code) >= len(prefix) && string(code[:len(prefix)]) == prefix
}
