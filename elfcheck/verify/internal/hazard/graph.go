package hazard

import (
	"iter"
	"maps"
	"slices"

	"github.com/hotlit/hotlit/elfcheck/verify/internal/image"
)

// A graph is an image, with what a walk needs to know of its shape.
type graph struct {
	*image.Image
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

// parts yields the entries of each connected part of the code that has a wanted block.
func (g *graph) parts(wanted []bool) iter.Seq[[]image.BlockID] {
	entries := map[image.BlockID][]image.BlockID{}
	for id, isWanted := range wanted {
		if isWanted {
			entries[g.part(image.BlockID(id))] = nil
		}
	}
	for _, id := range g.entries {
		if list, isWanted := entries[g.part(id)]; isWanted {
			entries[g.part(id)] = append(list, id)
		}
	}
	return func(yield func([]image.BlockID) bool) {
		for _, part := range slices.Sorted(maps.Keys(entries)) {
			if !yield(entries[part]) {
				return
			}
		}
	}
}
