package rules

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"github.com/hotlit/hotlit/elfcheck/verify/internal/errata"
	"github.com/hotlit/hotlit/elfcheck/verify/internal/finding"
	"github.com/hotlit/hotlit/elfcheck/verify/internal/image"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

var residue = Rule{
	Name: "residue",
	Doc:  "no erratum pattern is reachable in the output, inserted code included",
	Object: func(p *Pass) {
		marks := readMarks(p.In, p.ToA0)
		declared := 0
		for in := range p.Out.Reachable() {
			for e := range p.Errata.Required(in) {
				at := finding.At(p.Out, in.Addr)
				if p.Out.Inserted(in.Addr) || !marks.isA0(p.inputAddr(at)) {
					reportFaults(p, e, at, e.Faults(p.Out, in))
				}
			}
			if p.Errata.IsDeclared(in) {
				declared++
			}
		}
		if declared > 0 {
			p.Note(fmt.Sprintf("declared triggers may stay, and the output has %d", declared))
		}
		checkUnreachedTriggers(p, marks)
		checkEntryWorkaround(p)
	},
}

func reportFaults(p *Pass, e *errata.Erratum, at finding.Place, faults []errata.Fault) {
	for _, fault := range faults {
		kind, reason := e.Name, e.Why
		if fault.Form != "" {
			kind += "-" + fault.Form
		}
		if fault.Detail != "" {
			reason += "; " + fault.Detail
		}
		p.Report(finding.New(finding.WrongIf(fault.Certain), finding.Kind(kind), at, "%s", reason))
	}
}

// checkUnreachedTriggers looks at the triggers that only a jump with an unknown target could lead to.
func checkUnreachedTriggers(p *Pass, marks revisionMarks) {
	var searched isa.Addr
	for _, jump := range p.Out.WildJumps() {
		fn := p.Out.Function(jump)
		if fn == nil || fn.Addr == searched || marks.isA0(p.inputAddr(finding.At(p.Out, jump))) {
			continue
		}
		searched = fn.Addr
		for in := range p.Out.Unreached(fn) {
			for e := range p.Errata.Required(in) {
				if !e.Stays {
					p.Unproven("unreached-trigger", finding.At(p.Out, in.Addr), "this trigger is left, and the jump at %v could lead to it", jump)
				}
			}
		}
	}
}

// entryWorkaround is its name in findings and among the sites.
const entryWorkaround = "entry"

func checkEntryWorkaround(p *Pass) {
	for i := range p.Out.Kernels {
		if k := &p.Out.Kernels[i]; p.Entry {
			p.Report(finding.New(finding.WrongIf(lacksWorkaround(p.Out, k.Entry)), entryWorkaround, finding.Place{Kernel: k.Name, Addr: k.Entry},
				"the kernel does not start with the entry workaround's memory instruction and v_nop"))
		}
	}
}

// lacksWorkaround says whether a kernel that starts at addr needs the entry workaround.
func lacksWorkaround(m *image.Image, addr isa.Addr) image.Answer {
	// global_prefetch_b8 v0, s[0:1] scope:SCOPE_SE
	prefetch := isa.FromWords(0xee174000, 0x00040000, 0)
	first, _ := m.Fetch(addr)
	second, _ := m.Fetch(first.End())
	switch {
	case (first.Words == prefetch.Words || first.Op == isa.GLOBAL_WB) && second.Op == isa.V_NOP:
		return image.No
	case isa.Flat <= first.Family && first.Family <= isa.Buffer && !m.Inserted(addr):
		return image.Maybe // Any vector memory instruction may do.
	}
	return image.Yes
}

// revisionMarks says which code an earlier rewrite has marked as fit for A0.
type revisionMarks struct {
	input *image.Image
	// kernels has the marked ones, and all says that there are no others.
	kernels map[string]bool
	all     bool
}

// readMarks finds none unless they count, which they do only for a rewrite to A0.
func readMarks(input *image.Image, count bool) revisionMarks {
	marks := revisionMarks{input: input, kernels: map[string]bool{}}
	for i := range input.Kernels {
		k := &input.Kernels[i]
		if revision, _ := k.Metadata.Get(".gfx1250_revision").Text(); count && revision == "A0" {
			marks.kernels[k.Name] = true
		}
	}
	marks.all = len(marks.kernels) > 0 && len(marks.kernels) == len(input.Kernels)
	return marks
}

func (r revisionMarks) isA0(addr isa.Addr) bool {
	return r.all || len(r.kernels) > 0 && r.kernels[r.input.Name(addr)]
}

// A Site is an instruction to patch, with the name of its erratum.
type Site struct {
	Addr    isa.Addr
	Erratum string
}

// Sites lists, by address, what the request has to patch in an explored image, and the declared triggers.
func (r *Request) Sites(m *image.Image) []Site {
	var sites []Site
	for i := range m.Kernels {
		if entry := m.Kernels[i].Entry; r.Entry && lacksWorkaround(m, entry) != image.No {
			sites = append(sites, Site{entry, entryWorkaround})
		}
	}
	marks := readMarks(m, r.ToA0)
	for in := range m.Reachable() {
		found := len(sites)
		if !marks.isA0(in.Addr) {
			sites = appendSites(sites, m, in, r.Errata.Required(in))
		}
		if len(sites) == found && r.Errata.IsDeclared(in) {
			sites = append(sites, Site{in.Addr, errata.Declared})
		}
	}
	slices.SortFunc(sites, func(a, b Site) int { return cmp.Or(cmp.Compare(a.Addr, b.Addr), cmp.Compare(a.Erratum, b.Erratum)) })
	return slices.Compact(sites)
}

// appendSites appends the sites of the first erratum that applies to an instruction.
func appendSites(sites []Site, m *image.Image, in *isa.Inst, matching iter.Seq[*errata.Erratum]) []Site {
	found := len(sites)
	for e := range matching {
		for _, fault := range e.Faults(m, in) {
			// Where there is doubt and nothing to replace, there is nothing to patch either.
			if fault.Certain == image.Yes || !e.Stays || fault.Site != 0 {
				sites = append(sites, Site{cmp.Or(fault.Site, in.Addr), e.Name})
			}
		}
		if len(sites) > found {
			break
		}
	}
	return sites
}
