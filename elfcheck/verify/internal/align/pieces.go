package align

import (
	"cmp"
	"slices"
	"sort"

	"github.com/hotlit/hotlit/elfcheck/verify/internal/image"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A piece is consecutive instructions of the output: a copy of as much of the input, or part of a region.
// A large object has millions, so they count in dwords.
type piece struct {
	in, out image.Index
	// size is in the output. inSize is that of the region in the input, or copied.
	size, inSize image.Index
}

const (
	copied = ^image.Index(0)
	dword  = 4
)

// addPiece records that size bytes of the output are a copy, or belong to a region of inSize dwords.
func (a *Alignment) addPiece(at pair, size isa.Addr, inSize image.Index) {
	p := piece{size: image.Index(size / dword), inSize: inSize}
	p.in, _ = a.in.IndexOf(at.in)
	p.out, _ = a.out.IndexOf(at.out)
	if n := len(a.pieces); n > 0 {
		last := &a.pieces[n-1]
		nextIn := last.in
		if inSize == copied {
			nextIn += last.size
		}
		if last.inSize == inSize && p.in == nextIn && p.out == last.out+last.size {
			last.size += p.size
			return
		}
	}
	a.makeRoom(p.in)
	a.pieces = append(a.pieces, p)
}

// makeRoom grows a long list of pieces that is full to what the whole walk is likely to need, judging
// by how far into the input it has got. To grow it step by step would leave several copies behind.
func (a *Alignment) makeRoom(done image.Index) {
	const long, mostGrowth, margin = 1 << 14, 512, 1.1
	if n := len(a.pieces); n >= long && n == cap(a.pieces) {
		growth := min(mostGrowth, float64(a.in.CodeSize())/float64(dword*(uint64(done)+1)))
		a.pieces = slices.Grow(a.pieces, int(float64(n)*(growth*margin-1)))
	}
}

// sort orders the pieces, and cuts from each what an earlier one has: a gateway serves many regions.
func (a *Alignment) sort() {
	if len(a.pieces) == a.sorted {
		return
	}
	slices.SortFunc(a.pieces, func(x, y piece) int {
		if x.out != y.out {
			return cmp.Compare(x.out, y.out)
		}
		return cmp.Or(cmp.Compare(y.inSize, x.inSize), cmp.Compare(x.in, y.in))
	})
	kept, end := a.pieces[:0], image.Index(0)
	for _, p := range a.pieces {
		shared := min(max(end, p.out)-p.out, p.size)
		p.out, p.size = p.out+shared, p.size-shared
		if p.inSize == copied {
			p.in += shared
		}
		if p.size > 0 {
			kept, end = append(kept, p), p.out+p.size
		}
	}
	// An empty piece at the end keeps addPiece from extending one that has been sorted.
	a.pieces = append(kept, piece{out: copied})
	a.sorted = len(a.pieces)
}

// An Origin is the part of the input that an instruction of the output stands for.
type Origin struct {
	// Start and End are equal for something that the output only adds.
	Start, End isa.Addr
	// Kept says that the instruction is a plain copy of the one at Start. End is not set then.
	Kept bool
}

// Origin returns what the output's instruction at addr stands for, unless the walk did not come to it.
func (a *Alignment) Origin(addr isa.Addr) (Origin, bool) {
	at, isCode := a.out.IndexOf(addr)
	p := a.pieceAt(at)
	if !isCode || p == nil {
		return Origin{}, false
	}
	if p.inSize == copied {
		return Origin{Start: a.in.AddrOf(p.in + at - p.out), Kept: true}, true
	}
	start := a.in.AddrOf(p.in)
	return Origin{Start: start, End: start + dword*isa.Addr(p.inSize)}, true
}

// pieceAt returns the sorted piece that has a dword of the output, or nil.
func (a *Alignment) pieceAt(at image.Index) *piece {
	has := func(i int) bool { return i >= 0 && i < a.sorted && at-a.pieces[i].out < a.pieces[i].size }
	// Most questions come in the order in which the code runs, and so go on in one of two places.
	for n, i := range a.recent {
		for next := i; next < i+3; next++ {
			if has(next) {
				a.recent = [2]int{next, a.recent[1-n]}
				return &a.pieces[next]
			}
		}
	}
	i := sort.Search(a.sorted, func(i int) bool { return a.pieces[i].out > at }) - 1
	if !has(i) {
		return nil
	}
	a.recent = [2]int{i, a.recent[0]}
	return &a.pieces[i]
}
