package builtin

import (
	"cmp"
	"slices"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A relay is one gateway for many sites. Each site calls it, which leaves the site's address in
// the pair. The relay adds a constant to that and jumps into a table in the pool. The table
// mirrors the sites: it has an s_branch to the body of each, as far apart as they are.
const (
	relaySize = 12 // s_add_nc_u64 and s_set_pc_i64
	// relayReach bounds both the span of a relay's sites and the size of their bodies, so that s_branch covers the two.
	relayReach = 48 << 10
)

// callEnd is the address that a window's call leaves in the pair.
func (w *window) callEnd() isa.Addr { return w.start + isa.Addr(w.out.waitSize()) + branchSize }

// routeByRelays returns the cramped windows that it has not routed.
func (r *router) routeByRelays(cramped []window) (rest []window, err error) {
	if !r.relays {
		return cramped, nil
	}
	windows := cramped[:0]
	for _, w := range cramped {
		if w.callEnd() > w.end {
			rest = append(rest, w)
			continue
		}
		windows = append(windows, w)
		r.room.add(extent{w.callEnd(), w.end})
	}
	slices.SortStableFunc(windows, func(a, b window) int { return cmp.Compare(a.out.first, b.out.first) })
	for len(windows) > 0 {
		group := windows[:r.relayGroupSize(windows)]
		if !r.routeByRelay(group) {
			return nil, r.refuse(firstDetour(r.editsIn(group[0].extent)), errNoGateway)
		}
		windows = windows[len(group):]
	}
	return rest, nil
}

// relayGroupSize returns how many of the first windows can share a relay.
func (r *router) relayGroupSize(windows []window) int {
	first, bodies := windows[0], 0
	for n, w := range windows {
		bodies += r.patchedSize(w.extent) + w.back.waitSize() + farReturnSize
		if n > 0 && (w.out.first != first.out.first || w.end-first.start > relayReach || bodies > relayReach) {
			return n
		}
	}
	return len(windows)
}

func (r *router) routeByRelay(group []window) bool {
	first, last := group[0].callEnd(), group[len(group)-1].callEnd()
	// Every site of the group must reach what lies between these two.
	lowest, highest := last-branchRange, first+branchRange
	gateway, direct := r.takeRoom(relaySize, lowest, highest)
	entry := gateway
	if !direct {
		var ok bool
		if gateway, ok = r.landingArea.take(relaySize); !ok {
			return false
		}
		if entry, ok = r.takeRoom(branchSize, highest, lowest); !ok || !r.branchByIslands(entry, gateway) {
			return false
		}
	}
	shift := r.takePool(int(last-first)+branchSize) - first
	r.jumps = append(r.jumps, jump{kind: relay, from: gateway, to: gateway + shift, pair: group[0].out.first})
	for _, w := range group {
		r.addJump(relayCall, w.start, entry, w.out)
		r.addBranch(w.callEnd()+shift, r.moveFar(w))
	}
	return true
}

// resolveRelays finds the relays of an earlier rewrite, so that a second one follows the code as the first did.
func (p *program) resolveRelays(calls []isa.Addr) {
	// Many calls share one chain of islands.
	relays := map[isa.Addr]isa.Addr{}
	for _, addr := range calls {
		call := p.inst(addr)
		entry, _ := call.Target()
		if _, known := relays[entry]; !known {
			relays[entry] = p.skipIslands(entry)
		}
		if shift, ok := p.matchRelay(relays[entry], call.Operand(isa.Dst, 0).Reg); ok {
			p.resolved[addr] = call.End() + shift
			p.mark(call.End()+shift, isTarget)
			p.mark(addr, isRelayed)
			p.mark(relays[entry]+relaySize-branchSize, isRelayed)
		}
	}
}

func (p *program) skipIslands(addr isa.Addr) isa.Addr {
	const mostIslands = 1 << 14 // for 2 GiB
	for range mostIslands {
		if !p.has(addr, isInst) || p.inst(addr).Op != isa.S_BRANCH {
			break
		}
		in := p.inst(addr)
		addr, _ = in.Target()
	}
	return addr
}

func (p *program) matchRelay(addr isa.Addr, pair isa.Reg) (shift isa.Addr, ok bool) {
	if !p.has(addr, isInst) || !p.has(addr+relaySize-branchSize, isInst) {
		return 0, false
	}
	add := p.inst(addr)
	isPair := func(o isa.Operand) bool { return o.Kind == isa.Register && o.Reg == pair }
	distance := add.Operand(isa.Src1, 0)
	if add.Op != isa.S_ADD_NC_U64 || !isPair(add.Operand(isa.Dst, 0)) || !isPair(add.Operand(isa.Src0, 0)) || distance.Kind != isa.Literal {
		return 0, false
	}
	jump := p.inst(addr + relaySize - branchSize)
	return isa.Addr(distance.Value), jump.Op == isa.S_SET_PC_I64 && isPair(jump.Operand(isa.Src0, 0))
}
