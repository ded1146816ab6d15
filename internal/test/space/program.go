package space

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/amdgpu/tinyelf"
)

// A Program is whole functions, with nothing left to add.
type Program struct{ Functions []Function }

// A Function is a kernel or a device function.
type Function struct {
	Name  string
	Lines []Line
	// Counts is nil for a device function.
	Counts *Counts
}

// Counts are what a kernel declares.
type Counts struct {
	// SGPRs does not include VCC.
	VGPRs, SGPRs  int
	UsesVCC       bool
	WorkgroupSize int
}

func countsOf(lines []Line) Counts {
	c := Counts{VGPRs: 1, SGPRs: 1, WorkgroupSize: smallWorkgroup}
	used := registersOf(lines)
	for r := range used.All() {
		switch {
		case r.IsVGPR():
			c.VGPRs = int(r-isa.V0) + 1
		case r.IsSGPR():
			c.SGPRs = int(r-isa.S0) + 1
		case r == isa.VCCLo || r == isa.VCCHi:
			c.UsesVCC = true
		}
	}
	return c
}

func (c *Counts) sgprsWithVCC() int {
	if c.UsesVCC {
		return c.SGPRs + 2
	}
	return c.SGPRs
}

func (p *Program) add(name string, lines []Line, counts *Counts) {
	p.Functions = append(p.Functions, Function{name, settle(lines), counts})
}

// Object returns the program as the linker would.
func (p *Program) Object() []byte {
	var text []byte
	var functions []tinyelf.Function
	places := map[string]int{}
	branches := map[int]Line{}
	for _, f := range p.Functions {
		linked := tinyelf.Function{Name: f.Name}
		if c := f.Counts; c != nil {
			linked.Kernel = &tinyelf.Kernel{VGPRs: c.VGPRs, SGPRs: c.sgprsWithVCC(), WorkgroupSize: c.WorkgroupSize}
			for len(text)%tinyelf.EntryAlign != 0 {
				text = isa.Nop(0).Append(text)
			}
		}
		linked.Offset, places[f.Name] = len(text), len(text)
		for _, l := range f.Lines {
			if l.Target != "" {
				branches[len(text)] = l
			}
			if l.Label != "" {
				places[l.Label] = len(text)
			} else {
				text = append(text, bytes.Repeat(l.Inst.Append(nil), max(l.Copies, 1))...)
			}
		}
		linked.Size = len(text) - linked.Offset
		functions = append(functions, linked)
	}
	for at, l := range branches {
		words := (places[l.Target] - at - int(l.Inst.Size)) / 4
		copy(text[at:], l.Inst.WithImm(uint16(words)).Append(nil))
	}
	return tinyelf.Link(text, functions)
}

// Source returns the program as the bare assembly of a stanza. An instruction
// for which asWords is true is given as its encoding, with its text in a comment.
func (p *Program) Source(asWords func(isa.Inst) bool) string {
	var b strings.Builder
	for i, f := range p.Functions {
		switch {
		case f.Counts == nil:
			fmt.Fprintf(&b, "\n.function %s\n", f.Name)
		case i > 0:
			fmt.Fprintf(&b, "\n.kernel %s\n", f.Name)
		}
		if f.Counts != nil {
			b.WriteString(f.directives(asWords))
		}
		for _, l := range f.Lines {
			b.WriteString(l.text(asWords) + "\n")
		}
	}
	return b.String()
}

// directives declares what a stanza would not work out from the function's own text.
func (f *Function) directives(asWords func(isa.Inst) bool) string {
	var b strings.Builder
	declared, own := f.Counts, countsOf(f.Lines)
	// A stanza counts generously once a bank is switched.
	switchesBanks := slices.ContainsFunc(f.Lines, func(l Line) bool { return l.Inst.Op == isa.S_SET_VGPR_MSB })
	if declared.VGPRs != own.VGPRs || switchesBanks {
		fmt.Fprintf(&b, ".amdhsa_next_free_vgpr %d\n", declared.VGPRs)
	}
	if declared.SGPRs != own.SGPRs {
		fmt.Fprintf(&b, ".amdhsa_next_free_sgpr %d\n", declared.SGPRs)
	}
	namesVCC := func(l Line) bool {
		return l.Label == "" && !asWords(l.Inst) && strings.Contains(l.Inst.String(), " vcc")
	}
	if declared.UsesVCC && !slices.ContainsFunc(f.Lines, namesVCC) {
		fmt.Fprintf(&b, ".metadata .sgpr_count: %d\n", declared.sgprsWithVCC())
	}
	if declared.WorkgroupSize != smallWorkgroup {
		fmt.Fprintf(&b, ".metadata .max_flat_workgroup_size: %d\n", declared.WorkgroupSize)
	}
	return b.String()
}

func (l Line) text(asWords func(isa.Inst) bool) string {
	if l.Label != "" {
		return l.Label + ":"
	}
	text := l.Inst.String()
	switch {
	case l.Target != "":
		return strings.TrimSuffix(text, "0") + l.Target
	case l.Inst.Op == isa.S_SET_VGPR_MSB:
		text = fmt.Sprintf("%v %#x", l.Inst.Op, l.Inst.Imm())
	case asWords(l.Inst):
		words := make([]string, l.Inst.Size/4)
		for i := range words {
			words[i] = fmt.Sprintf("0x%08x", l.Inst.Words[i])
		}
		text = fmt.Sprintf(".long %s // %s", strings.Join(words, ", "), text)
	}
	if l.Copies > 1 {
		return fmt.Sprintf(".rept %d\n%s\n.endr", l.Copies, text)
	}
	return text
}

// Unspellable reports whether an instruction has bits that its text does not show. It serves Program.Source.
func Unspellable(in isa.Inst) bool {
	return in.Family == isa.VOP3PX2 && prefixSrc2.get(in) != prefixSrc2IsV0
}
