package verify

import (
	"strings"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// integerSlots is what A0 needs after an integer WMMA: more than compilers leave.
const integerSlots = 8

// slotsAfter returns how many VALU instructions must lie between a WMMA and one that shares its registers.
func slotsAfter(op isa.Op) int {
	name := op.Mnemonic()
	eightBit := strings.HasSuffix(name, "_fp8") || strings.HasSuffix(name, "_bf8")
	switch {
	case strings.HasSuffix(name, "_iu8") || strings.HasSuffix(name, "_iu4"):
		return integerSlots
	case eightBit && strings.Contains(name, "16x16x128"):
		return 3
	case eightBit || strings.HasSuffix(name, "f8f6f4"):
		return 1
	}
	return 4
}

// walkSlots visits what can run while a WMMA is still at work, with the number of VALU slots
// before it. If visit returns false the path ends. The result is false if some path could not be followed.
func (m *image) walkSlots(wmma *isa.Inst, visit func(in *isa.Inst, slots int) bool) bool {
	const maxSteps = 1 << 12
	type position struct {
		addr  isa.Addr
		slots int
	}
	need, complete := slotsAfter(wmma.Op), true
	var buf [8]position
	var seen map[position]bool
	todo := append(buf[:0], position{wmma.End(), 0})
	var in isa.Inst
	for steps := 0; len(todo) > 0; steps++ {
		at := todo[len(todo)-1]
		todo = todo[:len(todo)-1]
		if steps == maxSteps {
			return false
		}
		if in, _ = m.fetch(at.addr); in.Size == 0 || in.Op.IsMatrix() || !visit(&in, at.slots) {
			continue
		}
		if in.Family.IsVALU() {
			if at.slots++; at.slots == need {
				continue
			}
		}
		to, jumps, falls := m.successors(&in)
		kind := in.Flow()
		if !jumps && isIndirect(&in) {
			complete = false
		}
		if next := (position{to, at.slots}); jumps && !seen[next] {
			if todo = append(todo, next); seen == nil {
				seen = map[position]bool{}
			}
			seen[next] = true
		}
		if falls && kind != isa.Call && kind != isa.IndirectCall {
			todo = append(todo, position{in.End(), at.slots})
		}
	}
	return complete
}

// hazards reports the first VALU on each path that comes too soon after a WMMA, and writes one
// of its registers or reads its result. The verdict is Unproven if the registers are not known.
func (m *image) hazards(wmma *isa.Inst, report func(in *isa.Inst, slots int, v Verdict)) (complete bool) {
	var used, result isa.RegSet
	mode, known := m.mode(wmma.Addr), false
	return m.walkSlots(wmma, func(in *isa.Inst, slots int) bool {
		if !in.Family.IsVALU() || in.Op == isa.V_NOP {
			return true
		}
		if !known {
			used, result = wmma.Regs(mode)
			var vgprs isa.RegSet
			vgprs.Add(isa.V0, isa.NumVGPRs)
			used.Union(&result)
			used.Intersect(&vgprs)
			known = true
		}
		reads, writes := in.Regs(m.mode(in.Addr))
		if !writes.Overlaps(&used) && !reads.Overlaps(&result) {
			return true
		}
		v := wrongUnless(in.Op == isa.Unknown || mode == isa.UnknownMode || m.mode(in.Addr) == isa.UnknownMode)
		report(in, slots, v)
		return v != Wrong
	})
}
