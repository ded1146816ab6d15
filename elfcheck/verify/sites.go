package verify

import (
	"cmp"
	"slices"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A Site is an instruction that needs a patch.
type Site struct {
	// Kernel is the kernel or function, if there is one.
	Kernel  string `json:"kernel"`
	Address uint64 `json:"address"`
	// Patch is a name such as ds-two-address, or "declared" for one of Options.Triggers.
	Patch       string `json:"patch"`
	Instruction string `json:"instruction"`
}

// Sites lists, by address, the reachable instructions of an object that the
// rewrite which opts describes has to patch.
func Sites(in []byte, opts Options) ([]Site, error) {
	p, err := newPass(in, opts)
	if err != nil {
		return nil, err
	}
	m, sites := p.in, []Site{}
	add := func(addr isa.Addr, kind patch) {
		sites = append(sites, Site{m.name(addr), uint64(addr), patches[kind].name, m.text(addr)})
	}
	for _, k := range m.Kernels {
		if p.entry && m.lacksPrefix(k.Entry) != OK {
			add(k.Entry, entryPatch)
		}
	}
	for in := range m.marked(p.candidates()) {
		if kind, v := p.needs(m, in); v != OK && kind != addPC {
			add(in.Addr, kind)
		}
		if in.Op.IsMatrix() && slotsAfter(in.Op) == integerSlots && p.owesA0(m.name(in.Addr)) {
			m.hazards(in, func(valu *isa.Inst, _ int, _ Verdict) { add(valu.Addr, hazardPatch) })
		}
	}
	slices.SortFunc(sites, func(a, b Site) int { return cmp.Or(cmp.Compare(a.Address, b.Address), cmp.Compare(a.Patch, b.Patch)) })
	return slices.Compact(sites), nil
}
