package hazard

import (
	"github.com/hotlit/hotlit/elfcheck/verify/internal/image"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// changes says which instructions of an output are part of a change.
type changes struct {
	Rewrite
	// inBlock is true for each block that has one. In other blocks, only the neighbour of a change can be one too.
	inBlock []bool
	// afterRemoval has the instructions that stand for a change which has only removed something.
	afterRemoval *image.AddrSet
}

func changesOf(r Rewrite) *changes {
	c := &changes{r, r.Out.BlocksWithInsertions(), r.Out.NewAddrSet()}
	for addr := range r.Alignment.AfterRemovals() {
		c.afterRemoval.Add(addr)
		if id := r.Out.BlockAt(addr); id != image.NoBlock {
			c.inBlock[id] = true
		}
	}
	return c
}

// has reports whether an instruction is part of a change. nearChange says that one of its neighbours before it on the path is.
func (c *changes) has(addr isa.Addr, nearChange bool) bool {
	return c.Out.Inserted(addr) || c.afterRemoval.Has(addr) || nearChange && c.isMoved(addr)
}

// isMoved reports whether one of the input's instructions runs within a replacement, where it may have lost a neighbour.
func (c *changes) isMoved(addr isa.Addr) bool {
	origin, isAligned := c.Alignment.Origin(addr)
	return isAligned && !origin.Kept
}

// parts returns the parts of the output's graph that have a change.
func (c *changes) parts(g *graph) partSet {
	parts := partSet{}
	for id, hasChange := range c.inBlock {
		if hasChange {
			parts[g.part(image.BlockID(id))] = true
		}
	}
	return parts
}
