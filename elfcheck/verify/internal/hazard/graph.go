package hazard

import (
	"cmp"
	"maps"
	"slices"

	"github.com/hotlit/hotlit/elfcheck/verify/internal/image"
)

// A graph is an image, with what a walk needs to know of its shape.
type graph struct {
	*image.Image
	// entries has the blocks at which control may start, by part and then by address.
	entries []image.BlockID
	// waysIn counts the ways into each block, up to several.
	waysIn []uint8
	// parent leads from a block to the first of all those that it is connected with, as in a union-find.
	parent []image.BlockID
}

const several = 2

func newGraph(m *image.Image) graph {
	n := image.BlockID(len(m.Blocks()))
	g := graph{Image: m, waysIn: make([]uint8, n), parent: make([]image.BlockID, n)}
	for id := range n {
		g.parent[id] = id
	}
	var next []image.BlockID
	for id := range n {
		next, _ = m.NextBlocks(next[:0], id)
		for _, to := range next {
			g.waysIn[to] = min(g.waysIn[to]+1, several)
			a, b := g.part(id), g.part(to)
			g.parent[max(a, b)] = min(a, b)
		}
	}
	for _, addr := range m.Entries() {
		if id := m.BlockAt(addr); id != image.NoBlock {
			g.entries, g.waysIn[id] = append(g.entries, id), several
		}
	}
	slices.SortStableFunc(g.entries, func(a, b image.BlockID) int { return cmp.Compare(g.part(a), g.part(b)) })
	return g
}

func (g *graph) isJoin(id image.BlockID) bool { return g.waysIn[id] == several }

func (g *graph) returns(id image.BlockID) bool {
	jump := g.Indirect(id)
	return jump != nil && jump.Returns
}

// part returns the block that stands for all those connected with id.
func (g *graph) part(id image.BlockID) image.BlockID {
	for g.parent[id] != id {
		g.parent[id] = g.parent[g.parent[id]]
		id = g.parent[id]
	}
	return id
}

// entriesOf returns the entries of a part.
func (g *graph) entriesOf(part image.BlockID) []image.BlockID {
	firstOf := func(part image.BlockID) int {
		i, _ := slices.BinarySearchFunc(g.entries, part, func(id, part image.BlockID) int { return cmp.Compare(g.part(id), part) })
		return i
	}
	return g.entries[firstOf(part):firstOf(part+1)]
}

// A partSet has some of a graph's parts.
type partSet map[image.BlockID]bool

// inOrder returns the parts by address.
func (s partSet) inOrder() []image.BlockID { return slices.Sorted(maps.Keys(s)) }
