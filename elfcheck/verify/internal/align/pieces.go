package align

import (
	"cmp"
	"slices"

	"github.com/hotlit/hotlit/elfcheck/verify/internal/image"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/host/sorted"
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

// A pieceList has the pieces of one run of the output's code.
type pieceList struct {
	// all is ordered by the output's address up to sorted.
	all    []piece
	sorted int
	// recent is where the last look-up ended.
	recent int
}

// addPiece records that size bytes of the output are a copy, or belong to a region of inSize dwords.
func (a *Alignment) addPiece(at pair, size isa.Addr, inSize image.Index) {
	in, _ := a.in.IndexOf(at.in)
	out, span, isCode := a.out.Locate(at.out)
	if !isCode {
		return
	}
	list := &a.pieces[span]
	a.lastAdded = list
	if n := len(list.all); n > list.sorted {
		last := &list.all[n-1]
		nextIn := last.in
		if inSize == copied {
			nextIn += last.size
		}
		if last.inSize == inSize && in == nextIn && out == last.out+last.size {
			last.size += image.Index(size / dword)
			return
		}
	}
	list.all = image.Append(list.all, piece{in, out, image.Index(size / dword), inSize}, a.in, at.in)
}

// takeBack cuts some bytes from the end of the latest piece.
func (a *Alignment) takeBack(size isa.Addr) {
	all := a.lastAdded.all
	all[len(all)-1].size -= image.Index(size / dword)
}

func (a *Alignment) sort() {
	for i := range a.pieces {
		a.pieces[i].sort()
	}
}

// sort orders the pieces, and cuts from each what an earlier one has: a gateway serves many regions.
func (l *pieceList) sort() {
	if len(l.all) == l.sorted {
		return
	}
	slices.SortFunc(l.all, func(x, y piece) int {
		if x.out != y.out {
			return cmp.Compare(x.out, y.out)
		}
		return cmp.Or(cmp.Compare(y.inSize, x.inSize), cmp.Compare(x.in, y.in))
	})
	kept, end := l.all[:0], image.Index(0)
	for _, p := range l.all {
		shared := min(max(end, p.out)-p.out, p.size)
		p.out, p.size = p.out+shared, p.size-shared
		if p.inSize == copied {
			p.in += shared
		}
		if p.size > 0 {
			kept, end = append(kept, p), p.out+p.size
		}
	}
	l.all, l.sorted = kept, len(kept)
}

// find returns the sorted piece that has a dword of the output, or nil.
func (l *pieceList) find(at image.Index) *piece {
	l.recent = sorted.Near(l.recent, l.sorted, func(i int) bool { return l.all[i].out > at })
	if i := l.recent - 1; i >= 0 && at < l.all[i].out+l.all[i].size {
		return &l.all[i]
	}
	return nil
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
	at, span, isCode := a.out.Locate(addr)
	if !isCode {
		return Origin{}, false
	}
	p := a.pieces[span].find(at)
	if p == nil {
		return Origin{}, false
	}
	if p.inSize == copied {
		return Origin{Start: a.in.AddrOf(p.in + at - p.out), Kept: true}, true
	}
	start := a.in.AddrOf(p.in)
	return Origin{Start: start, End: start + dword*isa.Addr(p.inSize)}, true
}
