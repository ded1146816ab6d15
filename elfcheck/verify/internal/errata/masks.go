package errata

import (
	"fmt"
	"slices"

	"github.com/hotlit/hotlit/elfcheck/verify/internal/equivalence"
	"github.com/hotlit/hotlit/elfcheck/verify/internal/image"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// maskBits are the bits of M0, or of a tensor descriptor's SGPR, that ask for a multicast.
const maskBits = 0xffff

// maskMayBeSet returns a fault unless the mask in reg is zero on every path to a load.
func maskMayBeSet(m *image.Image, load *isa.Inst, reg isa.Reg) []Fault {
	fault := Fault{Certain: m.MayBeSet(load.Addr, reg, maskBits)}
	if fault.Certain == image.No {
		return nil
	}
	before, _ := m.Predecessors(nil, load.Addr)
	for i := range before {
		if writesZeroMask(&before[i], reg) {
			fault.Form, fault.Detail = "bypassed", fmt.Sprintf("a branch goes past the %s that clears it", before[i].Mnemonic())
		}
	}
	return []Fault{fault}
}

func writesZeroMask(in *isa.Inst, reg isa.Reg) bool {
	source := in.Operand(isa.Src0, 0)
	packsOrMoves := in.Op == isa.S_PACK_HH_B32_B16 || in.Op == isa.S_MOV_B32
	return packsOrMoves && in.Operand(isa.Dst, 0).Reg == reg && image.IsConstant(source) && source.Value == 0
}

// ClearedMasks judges the rewrites that leave a tensor descriptor's mask cleared for good,
// by editing the instruction that makes it or by not restoring it after the load.
type ClearedMasks struct {
	in *image.Image
	// registers has those in which tensor loads find their mask. It is nil until it is needed.
	registers *isa.RegSet
	// harmless has the places from which a mask has been followed to the end.
	harmless map[maskAt]bool
}

type maskAt struct {
	addr isa.Addr
	reg  isa.Reg
}

// holdsMask reports whether some tensor load finds its mask in reg.
func (c *ClearedMasks) holdsMask(reg isa.Reg) bool {
	if c.registers == nil {
		c.registers = new(isa.RegSet)
		for in := range c.in.Reachable() {
			if in.Op == isa.TENSOR_LOAD_TO_LDS {
				c.registers.Add(tensorMaskRegister(in), 1)
			}
		}
	}
	return reg.IsSGPR() && c.registers.Has(reg)
}

// mayEdit reports whether an instruction can be made to clear a mask, by a change of its constant.
func (c *ClearedMasks) mayEdit(in *isa.Inst) bool {
	if in.Op != isa.S_AND_B32 {
		return false
	}
	hasConstant := image.IsConstant(in.Operand(isa.Src0, 0)) || image.IsConstant(in.Operand(isa.Src1, 0))
	return hasConstant && c.holdsMask(in.Operand(isa.Dst, 0).Reg)
}

// Covers reports whether a difference is no more than a cleared mask. It is false for a nil c.
func (c *ClearedMasks) Covers(d *equivalence.RegisterDifference) bool {
	if c == nil {
		return false
	}
	losesOnlyMask := d.Gained == 0 && d.Lost&^maskBits == 0
	return losesOnlyMask && c.holdsMask(d.Reg)
}

// Observer looks from addr on for an instruction that can tell that the mask in reg has been cleared.
// A tensor load that takes it as its mask does not count, as the cure is meant for that.
func (c *ClearedMasks) Observer(addr isa.Addr, reg isa.Reg) (observer isa.Inst, found image.Answer) {
	visited := map[isa.Addr]bool{}
	for todo := []isa.Addr{addr}; len(todo) > 0; {
		in, ok := c.in.Fetch(todo[len(todo)-1])
		todo = todo[:len(todo)-1]
		if !ok || visited[in.Addr] || c.harmless[maskAt{in.Addr, reg}] {
			continue
		}
		if c.in.IsTarget(in.Addr) || in.Family == isa.Tensor {
			visited[in.Addr] = true
		}
		observes, overwrites := c.effectOn(&in, reg)
		if observes == image.Yes {
			return in, observes
		}
		if !overwrites {
			var open bool
			todo, open = c.in.Successors(todo, &in)
			if open {
				observes = image.Maybe
			}
		}
		if observes > found {
			observer, found = in, observes
		}
	}
	if found == image.No {
		for at := range visited {
			c.harmless[maskAt{at, reg}] = true
		}
	}
	return observer, found
}

func (c *ClearedMasks) effectOn(in *isa.Inst, reg isa.Reg) (observes image.Answer, overwrites bool) {
	reads, writes := in.Scalars()
	switch {
	case !reads.Has(reg):
		return image.No, writes.Has(reg)
	case in.Op == isa.Unknown:
		return image.Maybe, false
	case readsOnlyAsMask(in, reg):
		return image.No, false
	case (in.Op == isa.S_AND_B32 || in.Op == isa.S_OR_B32) && writes.Has(reg):
		// The high half of the result does not depend on the mask, but SCC does.
		return c.in.Live(in.End(), isa.SCC), false
	}
	return image.Yes, false
}

func readsOnlyAsMask(in *isa.Inst, reg isa.Reg) bool {
	inOtherGroup := slices.ContainsFunc([]isa.Role{isa.Src0, isa.Src2, isa.Src3}, func(role isa.Role) bool {
		return in.Operand(role, 0).Overlaps(reg.Operand())
	})
	return in.Op == isa.TENSOR_LOAD_TO_LDS && tensorMaskRegister(in) == reg && !inOtherGroup
}
