package hazard

import (
	"cmp"
	"slices"

	"github.com/hotlit/hotlit/elfcheck/verify/internal/image"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A site is a hazard whatever its first instruction. Sites are what the two programs are compared by.
// It has the second instruction, the kind and the register, so that sites sort as numbers.
type site uint64

func siteOf(second image.Index, kind uint8, reg isa.Reg) site {
	return site(second)<<32 | site(kind)<<16 | site(reg)
}

func (s site) second() image.Index { return image.Index(s >> 32) }
func (s site) kind() uint8         { return uint8(s >> 16) }
func (s site) reg() isa.Reg        { return isa.Reg(s) }

// A record is a Finding in little room, since code that never waits has millions.
type record struct {
	site
	first  image.Index
	hazard uint8
	doubt  Doubt
}

// records keeps the least doubtful finding for each site of an image.
type records struct {
	image *image.Image
	list  []record
}

func (r *records) add(f Finding) {
	// A loop shows the same hazards in each of its rounds.
	if len(r.list) == cap(r.list) {
		r.settle()
		r.list = slices.Grow(r.list, len(r.list)/2)
	}
	first, _ := r.image.IndexOf(f.First)
	second, _ := r.image.IndexOf(f.Second)
	r.list = append(r.list, record{siteOf(second, f.kindNumber, f.Reg), first, f.number, f.Doubt})
}

// settle sorts the list, and leaves one record for each site.
func (r *records) settle() {
	slices.SortStableFunc(r.list, func(a, b record) int {
		if a.site != b.site {
			return cmp.Compare(a.site, b.site)
		}
		return cmp.Compare(a.doubt, b.doubt)
	})
	r.list = slices.CompactFunc(r.list, func(a, b record) bool { return a.site == b.site })
}

// doubtAt looks a site up in a list that is settled.
func (r *records) doubtAt(at site) (d Doubt, found bool) {
	i, found := slices.BinarySearchFunc(r.list, at, func(r record, at site) int { return cmp.Compare(r.site, at) })
	if !found {
		return Certain, false
	}
	return r.list[i].doubt, true
}

func (r *records) finding(of record) Finding {
	return Finding{all[of.hazard], r.image.AddrOf(of.first), r.image.AddrOf(of.second()), of.reg(), of.doubt}
}
