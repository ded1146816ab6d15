package image

import (
	"slices"

	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/host/sorted"
)

// A routine is the blocks that hang together by anything but calls and returns.
// It needs no symbol, and a function that jumps or falls into another shares its routine.
type routine struct {
	// calls and returns are the blocks that call it and that return from it.
	calls, returns stretch
	// writes has the scalar registers that it or its callees write. It is made when first needed.
	writes *isa.Scalars
	// calledFromOutside says that some caller is not known.
	calledFromOutside bool
	// tailCallsUnknown says that it can end by jumping to unknown code.
	tailCallsUnknown bool
	// setsMode says that it or its callees choose a bank mode.
	setsMode bool
}

// A stretch is a part of graph.ends.
type stretch struct{ first, count int32 }

// An owner is the routine of all the blocks from first up to the next owner's.
type owner struct {
	first   BlockID
	routine int32
}

func (m *Image) findRoutines() {
	// A block comes after the first of its routine, whose entry has become the routine's number by then.
	numbers, count := m.connectBlocks(), int32(0)
	for id, parent := range numbers {
		if parent == int32(id) {
			numbers[id] = count
			count++
		} else {
			numbers[id] = numbers[parent]
		}
		if id == 0 || numbers[id] != numbers[id-1] {
			m.owners = append(m.owners, owner{BlockID(id), numbers[id]})
		}
	}
	m.routines = make([]routine, count)
	m.linkRoutines()
}

// connectBlocks is a union-find. It returns an earlier block of the same routine for each, or itself if there is none.
func (m *Image) connectBlocks() []int32 {
	parents := make([]int32, len(m.blocks))
	for id := range parents {
		parents[id] = int32(id)
	}
	root := func(id int32) int32 {
		for parents[id] != id {
			parents[id] = parents[parents[id]]
			id = parents[id]
		}
		return id
	}
	var next []BlockID
	for id := range BlockID(len(m.blocks)) {
		next = append(next[:0], m.After(id))
		if !m.blocks[id].Calls() {
			next = m.Targets(next, id)
		}
		for _, to := range next {
			if to != NoBlock {
				a, b := root(int32(id)), root(int32(to))
				parents[max(a, b)] = min(a, b)
			}
		}
	}
	return parents
}

// routineNumber returns the index in routines of the one that has a block.
func (m *Image) routineNumber(id BlockID) int32 {
	m.recentOwner = sorted.Near(m.recentOwner, len(m.owners), func(i int) bool { return m.owners[i].first > id })
	return m.owners[m.recentOwner-1].routine
}

func (m *Image) routineOf(id BlockID) *routine { return &m.routines[m.routineNumber(id)] }

func (m *Image) callsOf(r *routine) []BlockID { return m.ends[r.calls.first:][:r.calls.count] }

func (m *Image) returnsOf(r *routine) []BlockID { return m.ends[r.returns.first:][:r.returns.count] }

// linkRoutines counts the calls and returns first, so that one list can hold them all.
func (m *Image) linkRoutines() {
	m.eachEnd(func(list *stretch, _ BlockID) { list.count++ })
	total := int32(0)
	for i := range m.routines {
		for _, list := range [...]*stretch{&m.routines[i].calls, &m.routines[i].returns} {
			*list, total = stretch{first: total}, total+list.count
		}
	}
	m.ends = make([]BlockID, total)
	m.eachEnd(func(list *stretch, id BlockID) {
		m.ends[list.first+list.count] = id
		list.count++
	})
}

// eachEnd visits each block that calls a routine or returns from one, with the list that it belongs in.
// On the way it notes which routines are called by unknown code, or end in some.
func (m *Image) eachEnd(visit func(list *stretch, id BlockID)) {
	var callees []BlockID
	for id := range BlockID(len(m.blocks)) {
		if m.blocks[id].isEntry() {
			m.routineOf(id).calledFromOutside = true
		}
		if m.blocks[id].Calls() {
			callees = m.Targets(callees[:0], id)
			for _, callee := range callees {
				visit(&m.routineOf(callee).calls, id)
			}
		} else if jump := m.Indirect(id); jump != nil {
			r := m.routineOf(id)
			r.tailCallsUnknown = r.tailCallsUnknown || jump.Open
			if jump.Returns {
				visit(&r.returns, id)
			}
		}
	}
}

// spreadToCallers calls merge on each routine and each of its callers, until it reports no more change.
func (m *Image) spreadToCallers(merge func(caller, callee *routine) (changed bool)) {
	work := make([]*routine, len(m.routines))
	for i := range work {
		work[i] = &m.routines[i]
	}
	for len(work) > 0 {
		callee := work[len(work)-1]
		work = work[:len(work)-1]
		for _, call := range m.callsOf(callee) {
			if caller := m.routineOf(call); merge(caller, callee) {
				work = append(work, caller)
			}
		}
	}
}

// callWrites says whether the call that ends a block can change a scalar register.
func (m *Image) callWrites(call BlockID, reg isa.Reg) Answer {
	if m.routines[0].writes == nil {
		m.summariseWrites()
	}
	answer := No
	if jump := m.Indirect(call); jump != nil && jump.Open {
		answer = Maybe
	}
	var buf [4]BlockID
	for _, callee := range m.Targets(buf[:0], call) {
		if m.routineOf(callee).writes.Has(reg) {
			answer = Yes
		}
	}
	return answer
}

func (m *Image) summariseWrites() {
	sets := make([]isa.Scalars, len(m.routines))
	for i := range m.routines {
		m.routines[i].writes = &sets[i]
	}
	var in isa.Inst
	for id := range BlockID(len(m.blocks)) {
		b, r := &m.blocks[id], m.routineOf(id)
		if r.calls.count == 0 {
			continue
		}
		if jump := m.Indirect(id); jump != nil && jump.Open {
			*r.writes = isa.Scalars{Lo: ^uint64(0), Hi: ^uint64(0)}
		}
		for addr := b.Addr; addr < b.End(); addr = in.End() {
			m.Decode(&in, addr)
			_, writes := in.Scalars()
			*r.writes = r.writes.Or(writes)
		}
	}
	m.spreadToCallers(func(caller, callee *routine) bool {
		before := *caller.writes
		*caller.writes = before.Or(*callee.writes)
		return *caller.writes != before
	})
}

// CallReturns reports whether the call at addr may return.
func (m *Image) CallReturns(addr isa.Addr) bool {
	id := m.BlockAt(addr)
	if id == NoBlock {
		return true
	}
	if jump := m.Indirect(id); jump != nil && jump.Open {
		return true
	}
	var buf [4]BlockID
	return slices.ContainsFunc(m.Targets(buf[:0], id), func(callee BlockID) bool {
		r := m.routineOf(callee)
		return r.returns.count > 0 || r.tailCallsUnknown
	})
}

// CalledFromOutside reports whether the code at addr may run for a caller that is not known.
func (m *Image) CalledFromOutside(addr isa.Addr) bool {
	id := m.BlockAt(addr)
	return id == NoBlock || m.routineOf(id).calledFromOutside
}

// FirstKernels returns, for each block, the first of some kernels that is known to run it, or nil.
func (m *Image) FirstKernels(kernels []*codeobj.Kernel) []*codeobj.Kernel {
	first := make([]*codeobj.Kernel, len(m.blocks))
	var work []BlockID
	for _, k := range kernels {
		for work = append(work, m.BlockAt(k.Entry)); len(work) > 0; {
			id := work[len(work)-1]
			if work = work[:len(work)-1]; id != NoBlock && first[id] == nil {
				first[id] = k
				work = m.Targets(append(work, m.After(id)), id)
			}
		}
	}
	return first
}
