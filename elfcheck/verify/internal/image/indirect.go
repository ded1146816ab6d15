package image

import (
	"cmp"
	"encoding/binary"
	"maps"
	"slices"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// An Indirect is what is known of a jump or call that takes its address from registers.
type Indirect struct {
	Targets []Target
	// Returns says that it can go back to a caller.
	Returns bool
	// Open says that it can go to places that are not known.
	Open bool
	// Wild says that those need not be functions or other places that the program has a pointer to.
	Wild bool
}

// Most indirect jumps share these values, which nothing may change.
var (
	plainReturn = Indirect{Returns: true}
	unresolved  = Indirect{Open: true, Wild: true}
)

// A Target is a place to which an indirect jump or call can lead.
type Target struct {
	Addr isa.Addr
	// Slot is the entry of a jump table that holds the target's distance from Base,
	// in SlotSize bytes. SlotSize is 0 if the address is made in another way.
	Slot, Base isa.Addr
	SlotSize   uint8
}

// A pointer is the values that the low half of a register pair can have.
type pointer struct {
	addresses []Target
	// offsets were loaded from constant data, and are no addresses yet.
	offsets []Target
	// tables are addresses to which something unknown has been added.
	tables []isa.Addr
	// link says that it can be a return address, and foreign any other value.
	link, foreign bool
}

func (p *pointer) add(q pointer) {
	p.addresses, p.offsets = append(p.addresses, q.addresses...), append(p.offsets, q.offsets...)
	p.tables = append(p.tables, q.tables...)
	p.link, p.foreign = p.link || q.link, p.foreign || q.foreign
}

// A resolver works out pointers from the instructions that define them.
type resolver struct {
	*Image
	// relocated has the address that the loader puts at each place.
	relocated map[isa.Addr]isa.Addr
	// dataEnds has the end of the symbol that starts at each address. It is made when first needed.
	dataEnds map[isa.Addr]isa.Addr
	results  map[resultKey]*pointer
	depth    int
}

type resultKey struct {
	addr isa.Addr
	reg  isa.Reg
}

// returnPair holds the return address in the calling convention.
const returnPair = isa.S0 + 30

// resolveIndirect finds the targets of every indirect jump and call, and queues those that are new.
func (m *Image) resolveIndirect() {
	r := resolver{Image: m, relocated: map[isa.Addr]isa.Addr{}, results: map[resultKey]*pointer{}}
	for _, relocation := range m.LoadedRelocations() {
		addr, inObject := Pointee(relocation)
		if !inObject {
			addr = 0
		}
		r.relocated[relocation.Place] = addr
	}
	// The graph must stay as it is until all are known.
	addrs := slices.Sorted(maps.Keys(m.indirect))
	resolved := make([]*Indirect, len(addrs))
	for i, addr := range addrs {
		resolved[i] = r.resolve(addr)
	}
	for i, jump := range resolved {
		m.indirect[addrs[i]] = jump
		for _, t := range jump.Targets {
			m.push(t.Addr)
		}
	}
}

// HasIndirectTargets reports whether some jump or call, other than a plain return, gets its address from afar.
func (m *Image) HasIndirectTargets() bool { return len(m.indirect) > 0 }

// isPlainReturn reports whether a jump is the return of a function that makes no address but for its long jumps and calls.
func (m *Image) isPlainReturn(in *isa.Inst) bool {
	if in.Op != isa.S_SET_PC_I64 || in.Operand(isa.Src0, 0).Reg != returnPair {
		return false
	}
	fn := m.Function(in.Addr)
	if fn == nil || m.kernelAt[fn.Addr] != nil {
		return false
	}
	// To look at a long function for each of its returns would take too long.
	const short = 1 << 12 // bytes
	if fn.End-fn.Addr > short {
		return false
	}
	code := m.Code(fn.Addr)
	for addr := fn.Addr; addr+dword <= fn.End; addr, code = addr+dword, code[dword:] {
		if !isGetPC(code) {
			continue
		}
		if jump, usual := usualLongTransfer(code, addr); !usual || jump.Pair == returnPair {
			return false
		}
	}
	return true
}

// dataEnd returns the end of the symbol that starts at addr, if there is one.
func (r *resolver) dataEnd(addr isa.Addr) (isa.Addr, bool) {
	if r.dataEnds == nil {
		r.dataEnds = map[isa.Addr]isa.Addr{}
		for s := range r.AllSymbols {
			if s.Defined() {
				r.dataEnds[s.Value] = max(r.dataEnds[s.Value], s.Value+isa.Addr(s.Size))
			}
		}
	}
	end, ok := r.dataEnds[addr]
	return end, ok
}

func (r *resolver) resolve(addr isa.Addr) *Indirect {
	in, _ := r.Fetch(addr)
	source := in.Operand(isa.Src0, 0)
	if in.Op == isa.S_ADD_PC_I64 || source.Kind != isa.Register {
		return &unresolved
	}
	p := r.operand(&in, source)
	jump := &Indirect{Wild: len(p.tables) > 0 || len(p.offsets) > 0}
	for _, t := range p.addresses {
		if r.span(t.Addr) != nil {
			jump.Targets = append(jump.Targets, t)
		} else if t.SlotSize == 0 {
			jump.Open = true
		}
	}
	slices.SortFunc(jump.Targets, func(a, b Target) int { return cmp.Or(cmp.Compare(a.Addr, b.Addr), cmp.Compare(a.Slot, b.Slot)) })
	jump.Targets = slices.Compact(jump.Targets)

	isJump, inKernel := in.Flow() == isa.IndirectJump, r.Kernel(addr) != nil
	holdsLinks := r.links.Has(source.Reg) || source.Reg == returnPair && !inKernel
	jump.Returns = isJump && (p.link || p.foreign && holdsLinks)
	if !jump.Returns && (p.foreign || p.link || len(jump.Targets) == 0) {
		// A function may end by jumping to another. A kernel has nobody to return to.
		jump.Open, jump.Wild = true, jump.Wild || isJump && inKernel
	}
	jump.Open = jump.Open || jump.Wild
	return jump
}

// operand returns the values of an operand of in.
func (r *resolver) operand(in *isa.Inst, o isa.Operand) pointer {
	if o.Kind != isa.Register || o.Reg.IsVGPR() {
		return pointer{foreign: true}
	}
	return r.cell(in.Addr, cell{reg: o.Reg})
}

func (r *resolver) cell(addr isa.Addr, c cell) pointer {
	const maxDepth, maxValues = 32, 1 << 16
	if r.depth == maxDepth {
		return pointer{foreign: true}
	}
	r.depth++
	defer func() { r.depth-- }()
	defs := r.define(addr, c)
	p := pointer{foreign: defs.incoming}
	for _, at := range defs.addrs {
		key := resultKey{at, c.reg}
		if r.results[key] == nil {
			// A definition that depends on itself finds this.
			r.results[key] = &pointer{foreign: true}
			in, _ := r.Fetch(at)
			*r.results[key] = r.result(&in, c.reg)
		}
		if p.add(*r.results[key]); len(p.addresses)+len(p.offsets)+len(p.tables) > maxValues {
			return pointer{foreign: true, tables: []isa.Addr{addr}}
		}
	}
	return p
}

// result returns the values that in leaves in reg.
func (r *resolver) result(in *isa.Inst, reg isa.Reg) pointer {
	a, b := in.Operand(isa.Src0, 0), in.Operand(isa.Src1, 0)
	if in.Operand(isa.Dst, 0).Reg != reg {
		return pointer{foreign: true}
	}
	switch in.Op {
	case isa.S_GET_PC_I64:
		if r.Relocatable() {
			break // the linker has yet to fill in what is added
		}
		r.pointers[in.Addr] = true
		return pointer{addresses: []Target{{Addr: in.End()}}}
	case isa.S_CALL_I64, isa.S_SWAP_PC_I64:
		return pointer{link: true}
	case isa.S_MOV_B32, isa.S_MOV_B64, isa.V_WRITELANE_B32:
		return r.operand(in, a)
	case isa.S_CSELECT_B32, isa.S_CSELECT_B64:
		p := r.operand(in, a)
		p.add(r.operand(in, b))
		return p
	case isa.V_READLANE_B32:
		if IsConstant(b) {
			return r.cell(in.Addr, cell{a.Reg, uint8(b.Value)})
		}
	case isa.S_ADD_NC_U64, isa.S_ADD_CO_U32, isa.S_ADD_CO_I32:
		p := r.offset(in, a, b, 1)
		if len(p.addresses)+len(p.tables) == 0 {
			p = r.offset(in, b, a, 1)
		}
		return p
	case isa.S_SUB_NC_U64, isa.S_SUB_CO_U32:
		return r.offset(in, a, b, -1)
	case isa.S_LOAD_B32, isa.S_LOAD_B64:
		return r.load(in)
	}
	return pointer{foreign: true}
}

// offset returns base plus sign times the other operand.
func (r *resolver) offset(in *isa.Inst, base, other isa.Operand, sign int64) pointer {
	from := r.operand(in, base)
	p := pointer{tables: from.tables, foreign: from.foreign || from.link || len(from.offsets) > 0}
	if len(from.addresses) == 0 {
		return p
	}
	if distance, ok := r.distance(in, other); ok {
		for _, t := range from.addresses {
			p.addresses = append(p.addresses, Target{Addr: t.Addr + isa.Addr(sign*distance)})
		}
		return p
	}
	loaded := r.operand(in, other)
	if len(loaded.offsets) == 0 || loaded.foreign || sign < 0 || len(from.addresses) > 1 {
		for _, t := range from.addresses {
			p.tables = append(p.tables, t.Addr)
		}
		return p
	}
	for _, t := range loaded.offsets {
		t.Base = from.addresses[0].Addr
		t.Addr += t.Base
		p.addresses = append(p.addresses, t)
	}
	return p
}

// distance returns the low half of an operand as a signed number, if it is constant.
// No object is so large that the high half could say more.
func (r *resolver) distance(in *isa.Inst, o isa.Operand) (int64, bool) {
	if IsConstant(o) {
		return int64(int32(o.Value)), true
	}
	if o.Kind != isa.Register {
		return 0, false
	}
	// Handwritten long jumps test the sign of their distance, and subtract its absolute value
	// only if it is negative. So the arm that is never taken has the target of the other.
	if defs := r.define(in.Addr, cell{reg: o.Reg}); len(defs.addrs) == 1 {
		if def, _ := r.Fetch(defs.addrs[0]); def.Op == isa.S_ABS_I32 && !r.sameBlockAsSign(&def) {
			value, ok := r.Constant(def.Addr, def.Operand(isa.Src0, 0).Reg)
			return -int64(int32(value)), ok
		}
	}
	value, ok := r.Constant(in.Addr, o.Reg)
	return int64(int32(value)), ok
}

// sameBlockAsSign reports whether nothing can have tested the operand of an s_abs_i32 since it was made.
func (r *resolver) sameBlockAsSign(abs *isa.Inst) bool {
	source := abs.Operand(isa.Src0, 0)
	if source.Kind != isa.Register {
		return true
	}
	_, found := r.lastWriter(r.BlockAt(abs.Addr), abs.Addr, cell{reg: source.Reg})
	return found
}

// load returns what a scalar load can find in constant data.
func (r *resolver) load(in *isa.Inst) pointer {
	from := r.operand(in, in.Operand(isa.SAddr, 0))
	p := pointer{foreign: from.foreign || from.link || len(from.offsets) > 0}
	size := in.Operand(isa.Dst, 0).Width * dword
	offset := isa.Addr(in.Offset())
	index := in.Operand(isa.SOffset, 0)
	indexed := index.Kind == isa.Register && index.Reg != isa.Null
	for _, t := range from.addresses {
		if indexed {
			r.loadTable(&p, t.Addr+offset, size)
		} else if !r.loadSlot(&p, t.Addr+offset, size) {
			p.foreign = true
		}
	}
	for _, table := range from.tables {
		r.loadTable(&p, table+offset, size)
	}
	return p
}

// loadTable adds every entry of a table. One that has no size ends at the next
// symbol, or at the first entry that is too large to be a distance in this object.
func (r *resolver) loadTable(p *pointer, table isa.Addr, size uint8) {
	end, _ := r.dataEnd(table)
	sized := end > table
	slot := table
	for ; !sized || slot < end; slot += isa.Addr(size) {
		_, atSymbol := r.dataEnd(slot)
		_, isPointer := r.relocated[slot]
		distance, _ := r.SlotValue(slot, size)
		// Addresses span more than the file, since segments start on pages of their own.
		const addressesPerByte = 4
		withinObject := max(distance, -distance) < addressesPerByte*int64(len(r.Data))
		plausible := isPointer || distance%dword == 0 && distance != 0 && withinObject
		seemsToEnd := atSymbol && slot > table || !plausible
		if !sized && seemsToEnd || !r.loadSlot(p, slot, size) {
			break
		}
	}
	p.foreign = p.foreign || slot == table || slot < end
}

func (r *resolver) loadSlot(p *pointer, slot isa.Addr, size uint8) bool {
	distance, ok := r.SlotValue(slot, size)
	if !ok || !r.isConstantData(slot) {
		return false
	}
	if addr, isPointer := r.relocated[slot]; isPointer {
		p.addresses = append(p.addresses, Target{Addr: addr})
	} else {
		p.offsets = append(p.offsets, Target{Addr: isa.Addr(distance), Slot: slot, SlotSize: size})
	}
	return true
}

// SlotValue returns the signed number of 4 or 8 bytes that the file has at addr.
func (m *Image) SlotValue(addr isa.Addr, size uint8) (int64, bool) {
	switch b := m.Bytes(addr, uint64(size)); len(b) {
	case dword:
		return int64(int32(binary.LittleEndian.Uint32(b))), true
	case 2 * dword:
		return int64(binary.LittleEndian.Uint64(b)), true
	}
	return 0, false
}
