package builtin

import (
	"sort"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// usablePadding returns the padding that nothing can jump into or read, split at the ends of functions.
func (p *plan) usablePadding() (usable []extent) {
	for _, run := range p.padding {
		f := p.function(run.start - 4)
		if f.opaque || f.hasLoosePC {
			continue
		}
		end := run.start
		for end < run.end && !p.has(end, isTarget|isRelocated) {
			end += 4
		}
		if run.start < f.end && f.end < end {
			usable = append(usable, extent{run.start, f.end &^ 3})
			run.start = alignUp(f.end, 4)
		}
		if run.start < end {
			usable = append(usable, extent{run.start, end})
		}
	}
	return usable
}

// takeSled takes room for e's body from the nearest padding in its function.
func (p *plan) takeSled(padding []extent, e edit) (isa.Addr, bool) {
	// Looking no further keeps a function with many short runs linear.
	const neighbours = 8
	f, size := p.function(e.addr), int(e.length)+branchSize
	after := sort.Search(len(padding), func(i int) bool { return padding[i].start > e.addr })
	distance := func(run *extent) isa.Addr { return max(run.start, e.addr) - min(run.start, e.addr) }
	var best *extent
	for i := max(0, after-neighbours); i < min(after+neighbours, len(padding)); i++ {
		run := &padding[i]
		inFunction := f.start <= run.start && run.end <= f.end
		if !inFunction || run.size() < size || !reaches(e, run.start) || p.inst(run.start).Op != isa.S_NOP {
			continue
		}
		if best == nil || distance(run) < distance(best) {
			best = run
		}
	}
	if best == nil {
		return 0, false
	}
	return best.take(size)
}
