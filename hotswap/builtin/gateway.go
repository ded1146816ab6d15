package builtin

import (
	"cmp"
	"errors"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A gatewayFinder finds room for far jumps. It is asked in address order, so
// what is full or too far behind stays so, and each list is walked once.
type gatewayFinder struct {
	*plan
	freeHoles []hole
	// The windows from host up to lastHost may have room, and so may new ones around sites.
	host, lastHost int
	sites          []edit
}

// findGateways gives each window that is too short for its far jump a place for it nearby.
func (p *plan) findGateways() error {
	g := gatewayFinder{plan: p, freeHoles: p.holes, lastHost: len(p.windows), sites: p.detours}
	for i, w := range p.windows {
		if w.size() >= farJumpSize {
			continue
		}
		var gateway isa.Addr
		for _, find := range []func(from isa.Addr) isa.Addr{g.inPadding, g.inWindow, g.inNewWindow, g.inDeadCode} {
			if gateway = find(w.start); gateway != 0 {
				break
			}
		}
		if gateway == 0 {
			return p.refuse(p.detoursIn(&w)[0].addr, errors.New("no safe short-branch gateway for far site"))
		}
		p.windows[i].gateway = gateway
	}
	return nil
}

// compareReach returns -1, 0 or 1 as to is behind, in or beyond the range of an s_branch at from.
func compareReach(from, to isa.Addr) int {
	if isa.InBranchRange(from, to) {
		return 0
	}
	return cmp.Compare(to, from)
}

func (g *gatewayFinder) inPadding(from isa.Addr) isa.Addr {
	for ; len(g.freeHoles) > 0 && compareReach(from, g.freeHoles[0].start) <= 0; g.freeHoles = g.freeHoles[1:] {
		if h := &g.freeHoles[0]; h.size() >= farJumpSize && compareReach(from, h.start) == 0 {
			h.start += farJumpSize
			return h.start - farJumpSize
		}
	}
	return 0
}

// inWindow uses what a window has left after its own jump, and grows it if need be.
func (g *gatewayFinder) inWindow(from isa.Addr) isa.Addr {
	for ; g.host < g.lastHost; g.host++ {
		host := &g.windows[g.host]
		spot := host.start + isa.Addr(host.used)
		if reach := compareReach(from, spot); reach > 0 {
			break
		} else if reach < 0 || host.size() < farJumpSize {
			continue
		}
		grown := *host
		if grown.used += farJumpSize; grown.size() < int(grown.used) {
			g.growForward(&grown, int(grown.used))
		}
		if grown.size() >= int(grown.used) {
			g.markRange(host.end, grown.end, isPlaced)
			*host = grown
			return spot
		}
	}
	return 0
}

// inNewWindow gives a site that could do without one a window, just to be a host.
func (g *gatewayFinder) inNewWindow(from isa.Addr) isa.Addr {
	for ; len(g.sites) > 0 && compareReach(from, g.sites[0].addr+farJumpSize) <= 0; g.sites = g.sites[1:] {
		if g.has(g.sites[0].addr, isPlaced) {
			continue
		}
		host, ok := g.windowAround(g.sites[0], 2*farJumpSize)
		if spot := host.start + farJumpSize; ok && host.size() >= 2*farJumpSize && compareReach(from, spot) == 0 {
			host.used += farJumpSize
			g.keep(host)
			return spot
		}
	}
	return 0
}

// inDeadCode overwrites instructions that nothing leads to, just past the end of the site's run.
func (g *gatewayFinder) inDeadCode(from isa.Addr) isa.Addr {
	var last isa.Inst
	for in := range g.straightRun(from, maxSteps) {
		last = *in
	}
	if last.Flow().FallsThrough() || g.function(last.Addr).opaque {
		return 0
	}
	dead := hole{last.End(), last.End()}
	for ; dead.size() < farJumpSize; dead.end = g.inst(dead.end).End() {
		// Padding may hold a sled already.
		if !g.has(dead.end, isInst) || g.has(dead.end, isTarget|isTrigger|isPinned|isPlaced|isPadding) || g.function(dead.end).opaque {
			return 0
		}
	}
	g.markRange(dead.start, dead.end, isPlaced)
	g.erased = append(g.erased, dead)
	return dead.start
}
