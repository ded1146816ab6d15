package errata

import (
	"slices"

	"github.com/hotlit/hotlit/elfcheck/verify/internal/image"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A position is an instruction on some path after another.
type position struct {
	addr isa.Addr
	// slots counts the VALU instructions in between.
	slots int
	// pastBranch says that control flow of the program's own lies in between.
	pastBranch bool
}

// walkAfter visits what can run after an instruction, along each path until visit returns false.
// It reports whether every path could be followed that far.
func walkAfter(m *image.Image, first *isa.Inst, visit func(*isa.Inst, position) bool) (complete bool) {
	const mostSteps, mostTargets = 1 << 16, 1 << 10
	complete = true
	todo := []position{{addr: first.End()}}
	var seen []position
	var next []isa.Addr
	for steps := 0; len(todo) > 0; steps++ {
		if steps == mostSteps || len(seen) == mostTargets {
			return false
		}
		at := todo[len(todo)-1]
		todo = todo[:len(todo)-1]
		if m.IsTarget(at.addr) {
			if slices.Contains(seen, at) {
				continue
			}
			seen = append(seen, at)
		}
		in, ok := m.Fetch(at.addr)
		if !ok || !visit(&in, at) {
			continue
		}
		if in.Family.IsVALU() {
			at.slots++
		}
		at.pastBranch = at.pastBranch || in.Flow() != isa.Next && !m.Inserted(in.Addr)
		var open bool
		next, open = m.Successors(next[:0], &in)
		complete = complete && !open
		for _, at.addr = range next {
			todo = append(todo, at)
		}
	}
	return complete
}

// unseen is the fault of an instruction after which the code cannot be followed far enough.
var unseen = Fault{Certain: image.Maybe, Form: "unseen", Detail: "the code that follows cannot be seen for that long"}
