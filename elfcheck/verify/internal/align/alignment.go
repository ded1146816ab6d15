package align

import (
	"cmp"
	"slices"
	"sort"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// An Alignment says where the parts of the input are in the output.
type Alignment struct {
	// pieces is ordered by the output's address once the walk is over.
	pieces []piece
}

// A piece is consecutive instructions of the output: a copy of as many bytes of the input, or part of a region.
type piece struct {
	in, out isa.Addr
	// size is in the output. inSize is that of the region in the input, unless kept.
	size, inSize uint32
	kept         bool
}

// An Origin is the part of the input that an instruction of the output stands for.
type Origin struct {
	// Start and End are equal for something that the output only adds.
	Start, End isa.Addr
	// Kept says that the instruction is a plain copy of the one at Start. End is not set then.
	Kept bool
}

func (a *Alignment) sortPieces() {
	slices.SortStableFunc(a.pieces, func(x, y piece) int { return cmp.Compare(x.out, y.out) })
}

// Origin returns what the output's instruction at addr stands for, unless the walk did not come to it.
func (a *Alignment) Origin(addr isa.Addr) (Origin, bool) {
	i := sort.Search(len(a.pieces), func(i int) bool { return a.pieces[i].out > addr }) - 1
	if i < 0 || addr >= a.pieces[i].out+isa.Addr(a.pieces[i].size) {
		return Origin{}, false
	}
	p := &a.pieces[i]
	if p.kept {
		return Origin{Start: p.in + addr - p.out, Kept: true}, true
	}
	return Origin{Start: p.in, End: p.in + isa.Addr(p.inSize)}, true
}
