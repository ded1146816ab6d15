package align

import "github.com/hotlit/hotlit/elfcheck/verify/internal/image"

// A visit is how far the walk has got with a pair at which a jump, a call or a symbol can arrive.
type visit uint8

const (
	unseen visit = iota
	queued
	walked
)

// visits has the visit of every pair. Nearly each is the only one at the start
// of a block of the input, and a place for each block is quicker and smaller than a map.
type visits struct {
	in, out *image.Image
	// outs has, by block, the output's side of the pair whose visit is in states.
	outs   []image.Index
	states []visit
	others map[pair]visit
}

func newVisits(in, out *image.Image) visits {
	blocks := len(in.Blocks())
	return visits{in, out, make([]image.Index, blocks), make([]visit, blocks), map[pair]visit{}}
}

// blockFor returns the block whose place a pair has or can take, or image.NoBlock.
func (v *visits) blockFor(at pair) (image.BlockID, image.Index) {
	id := v.in.BlockAt(at.in)
	out, isCode := v.out.IndexOf(at.out)
	if id == image.NoBlock || !isCode || v.in.Blocks()[id].Addr != at.in || v.states[id] != unseen && v.outs[id] != out {
		return image.NoBlock, 0
	}
	return id, out
}

func (v *visits) of(at pair) visit {
	if id, _ := v.blockFor(at); id != image.NoBlock {
		return v.states[id]
	}
	return v.others[at]
}

// set takes any visit but unseen, and returns the one before.
func (v *visits) set(at pair, to visit) (before visit) {
	if id, out := v.blockFor(at); id != image.NoBlock {
		before, v.states[id], v.outs[id] = v.states[id], to, out
	} else {
		before, v.others[at] = v.others[at], to
	}
	return before
}
