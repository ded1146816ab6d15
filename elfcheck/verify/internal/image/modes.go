package image

import (
	"iter"
	"math/bits"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// Modes is the bank modes in which an instruction can run. The zero value stands for any.
type Modes struct {
	// list is in ascending order. Code that has more modes than fit counts as having any.
	list  [7]uint8
	count uint8
}

// OnlyMode returns the set of one mode, or of any for isa.UnknownMode.
func OnlyMode(mode isa.Mode) Modes {
	if mode == isa.UnknownMode {
		return Modes{}
	}
	return Modes{list: [7]uint8{uint8(mode)}, count: 1}
}

// Known reports whether All lists the modes.
func (s Modes) Known() bool { return s.count > 0 }

// Single returns the only mode, or else isa.UnknownMode.
func (s Modes) Single() isa.Mode {
	if s.count != 1 {
		return isa.UnknownMode
	}
	return isa.Mode(s.list[0])
}

// All yields the modes in ascending order, or only isa.UnknownMode if they are not Known.
func (s Modes) All() iter.Seq[isa.Mode] {
	return func(yield func(isa.Mode) bool) {
		if !s.Known() {
			yield(isa.UnknownMode)
		}
		for _, mode := range s.list[:s.count] {
			if !yield(isa.Mode(mode)) {
				return
			}
		}
	}
}

func (s Modes) union(t Modes) Modes {
	if !s.Known() || !t.Known() {
		return Modes{}
	}
	var set [4]uint64
	for _, of := range [...]Modes{s, t} {
		for _, mode := range of.list[:of.count] {
			set[mode/64] |= 1 << (mode % 64)
		}
	}
	var both Modes
	for i, word := range set {
		for ; word != 0; word &= word - 1 {
			if int(both.count) == len(both.list) {
				return Modes{}
			}
			both.list[both.count] = uint8(64*i + bits.TrailingZeros64(word))
			both.count++
		}
	}
	return both
}

// A modesID stands for a Modes in a block, which has no room for one.
type modesID uint16

const (
	noModes  modesID = iota // nothing has led to the block yet
	anyModes                // the first entry of a modeTable after that
)

type modeTable struct {
	sets []Modes
	ids  map[Modes]modesID
}

func (t *modeTable) intern(s Modes) modesID {
	id, known := t.ids[s]
	if !known {
		if id = modesID(len(t.sets)); id == ^modesID(0) {
			return anyModes
		}
		t.sets, t.ids[s] = append(t.sets, s), id
	}
	return id
}

// add adds the modes of more to those of id, and reports whether that changed them.
func (t *modeTable) add(id *modesID, more modesID) bool {
	before := *id
	if before == noModes {
		*id = more
	} else if before != more {
		*id = t.intern(t.sets[before].union(t.sets[more]))
	}
	return *id != before
}

// Mode returns the bank mode before the instruction at addr, or isa.UnknownMode if it has several.
func (m *Image) Mode(addr isa.Addr) isa.Mode {
	if !m.banked {
		return 0
	}
	return m.Modes(addr).Single()
}

// Modes returns the bank modes before the instruction at addr.
func (m *Image) Modes(addr isa.Addr) Modes {
	if !m.banked {
		return OnlyMode(0)
	}
	id := m.BlockAt(addr)
	if id == NoBlock {
		return Modes{}
	}
	b := &m.blocks[id]
	if mode, chosen := m.lastChoice(b.Addr, addr); chosen {
		return OnlyMode(mode)
	}
	return m.modes.sets[b.modes]
}

// lastChoice returns the last mode that an instruction from start up to end chooses.
func (m *Image) lastChoice(start, end isa.Addr) (mode isa.Mode, chosen bool) {
	s := m.span(start)
	for addr := end; addr > start; {
		addr -= dword
		if *s.mark(addr)&setsMode != 0 {
			var in isa.Inst
			s.decode(&in, addr)
			return in.NextMode(0), true
		}
	}
	return 0, false
}

// A modeFlow carries the modes from the entries to every block.
type modeFlow struct {
	*Image
	zero modesID
	// returned has the modes in which each routine returns.
	returned []modesID
	work     []BlockID
	targets  []BlockID
}

func (m *Image) propagateModes() {
	if !m.banked {
		return
	}
	m.modes = modeTable{sets: []Modes{noModes: {}, anyModes: {}}, ids: map[Modes]modesID{{}: anyModes}}
	m.findModeSetters()
	f := modeFlow{Image: m, zero: m.modes.intern(OnlyMode(0)), returned: make([]modesID, len(m.routines))}
	for addr := range m.entries {
		// A kernel starts in mode 0, and the calling convention calls a function in it.
		fn := m.Function(addr)
		if id := m.BlockAt(addr); m.IsEntry(addr) && (fn == nil || fn.Addr == addr || m.startsKernel(addr)) {
			f.arrive(id, f.zero)
		} else if m.IsEntry(addr) {
			f.arrive(id, anyModes)
		}
	}
	f.run()
	// What is left follows a call that never returns, or is a cycle of functions that nothing else calls.
	for id := range BlockID(len(m.blocks)) {
		if m.blocks[id].modes == noModes {
			f.arrive(id, f.zero)
			f.run()
		}
	}
}

func (m *Image) startsKernel(addr isa.Addr) bool {
	k := m.Kernel(addr)
	return k != nil && k.Entry == addr
}

func (m *Image) findModeSetters() {
	for id := range BlockID(len(m.blocks)) {
		b, r := &m.blocks[id], m.routineOf(id)
		if r.calls.count > 0 && !r.setsMode {
			_, r.setsMode = m.lastChoice(b.Addr, b.End())
		}
	}
	m.spreadToCallers(func(caller, callee *routine) bool {
		changed := callee.setsMode && !caller.setsMode
		caller.setsMode = caller.setsMode || changed
		return changed
	})
}

func (f *modeFlow) arrive(id BlockID, modes modesID) {
	if id != NoBlock && modes != noModes && f.modes.add(&f.blocks[id].modes, modes) {
		f.work = append(f.work, id)
	}
}

func (f *modeFlow) run() {
	for len(f.work) > 0 {
		id := f.work[len(f.work)-1]
		f.work = f.work[:len(f.work)-1]
		f.leave(id)
	}
}

func (f *modeFlow) leave(id BlockID) {
	b, jump := &f.blocks[id], f.Indirect(id)
	modes := b.modes
	if mode, chosen := f.lastChoice(b.Addr, b.End()); chosen {
		modes = f.modes.intern(OnlyMode(mode))
	}
	f.targets = f.Targets(f.targets[:0], id)
	for _, to := range f.targets {
		f.arrive(to, modes)
	}
	if !b.Calls() {
		f.arrive(f.After(id), modes)
		if jump != nil && (jump.Returns || jump.Open) {
			f.returnIn(f.routineNumber(id), modes)
		}
		return
	}
	for _, callee := range f.targets {
		if f.routineOf(callee).setsMode {
			f.arrive(f.After(id), f.returned[f.routineNumber(callee)])
		} else {
			f.arrive(f.After(id), modes)
		}
	}
	if jump != nil && jump.Open {
		// A call in mode 0 follows the calling convention, by which the callee returns in it.
		if modes != f.zero {
			modes = anyModes
		}
		f.arrive(f.After(id), modes)
	}
}

func (f *modeFlow) returnIn(routine int32, modes modesID) {
	r := &f.routines[routine]
	if r.setsMode && f.modes.add(&f.returned[routine], modes) {
		for _, call := range f.callsOf(r) {
			f.arrive(f.After(call), f.returned[routine])
		}
	}
}
