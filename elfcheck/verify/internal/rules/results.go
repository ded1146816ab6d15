package rules

import (
	"cmp"

	"github.com/hotlit/hotlit/elfcheck/verify/internal/finding"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// MaxFindings is how many findings of each verdict a rule puts into words.
const MaxFindings = 20

// A Result is what one rule found.
type Result struct {
	Rule *Rule
	// Worded has the first findings of each verdict, and Count counts them all.
	Worded [finding.Wrong + 1][]Worded
	Count  int
	Causes []Cause
	Note   string

	seen   map[site]bool
	causes map[causeKey]int // an index into Causes
}

// A Worded is a finding in words.
type Worded struct {
	Verdict                     finding.Verdict
	Addr                        isa.Addr
	Kernel, Instruction, Reason string
}

// A Cause is the findings that share a verdict, a mnemonic and a kind.
type Cause struct {
	causeKey
	Sites   int
	Example Worded
}

type causeKey struct {
	Verdict  finding.Verdict
	Mnemonic string
	Kind     finding.Kind
}

// A site is where a cause shows. The copies of an instruction are one site.
type site struct {
	cause int
	addr  isa.Addr
	// name tells apart the findings that are about no instruction.
	name string
}

type heldFinding struct {
	rule int
	finding.Finding
}

func (p *Pass) record(rule int, f finding.Finding) {
	r := &p.results[rule]
	if r.seen == nil {
		r.seen, r.causes = map[site]bool{}, map[causeKey]int{}
	}
	key, at := causeKey{Verdict: f.Verdict, Kind: f.Kind}, site{addr: f.Addr}
	if f.Image == nil {
		at.name = f.Kernel + f.Reason()
	} else {
		in, _ := f.Image.Fetch(f.Addr)
		key.Mnemonic, at.addr = mnemonic(in), p.inputAddr(f.Place)
	}
	cause, known := r.causes[key]
	if !known {
		cause, r.causes[key] = len(r.Causes), len(r.Causes)
		r.Causes = append(r.Causes, Cause{causeKey: key, Example: p.word(f)})
	}
	if at.cause = cause; r.seen[at] {
		return
	}
	r.seen[at] = true
	r.Count++
	r.Causes[cause].Sites++
	if len(r.Worded[f.Verdict]) < MaxFindings {
		r.Worded[f.Verdict] = append(r.Worded[f.Verdict], p.word(f))
	}
}

// mnemonic names an instruction whatever its encoding, and a dual one by its first half.
func mnemonic(in isa.Inst) string {
	if x, _, dual := in.Halves(); dual {
		in = x
	}
	if in.Size == 0 {
		return ""
	}
	return cmp.Or(in.Mnemonic(), "unknown")
}

// inputAddr returns the address in the input that an instruction of either object stands for.
func (p *Pass) inputAddr(at finding.Place) isa.Addr {
	if at.Image == p.Out && p.Alignment != nil {
		if origin, ok := p.Alignment.Origin(at.Addr); ok {
			return origin.Start
		}
	}
	return at.Addr
}

func (p *Pass) word(f finding.Finding) Worded {
	w := Worded{Verdict: f.Verdict, Addr: f.Addr, Kernel: f.Kernel, Reason: f.Reason()}
	if f.Image != nil {
		w.Kernel, w.Instruction = cmp.Or(p.In.Name(p.inputAddr(f.Place)), f.Image.Name(f.Addr)), f.Image.Text(f.Addr)
	}
	return w
}
