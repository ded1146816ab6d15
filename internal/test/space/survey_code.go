package space

import (
	"cmp"
	"slices"

	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A routine is a function of a real object, decoded. It follows direct
// branches only: it describes inputs, and no verdict rests on it.
type routine struct {
	codeobj.Function
	steps []step
	// sites indexes the steps that need a patch.
	sites []int
	// backEdges indexes the branches that lead backwards.
	backEdges []int
	// kernels has its own kernel or, for a device function, all that might call it.
	kernels  []codeobj.Kernel
	isKernel bool
	// hasSled and hasLiveNops tell of runs of s_nop that cannot be reached, and that can.
	hasSled, hasLiveNops bool
}

// A step is an instruction of a routine.
type step struct {
	isa.Inst
	mode isa.Mode
	// patch is the verifier's name for the one that a site needs.
	patch string
	// target indexes the step to which it branches, or is noStep.
	target                    int
	isReached, isBranchTarget bool
}

const noStep = -1

func decodeRoutines(f *codeobj.File) (all []*routine) {
	kernels := map[string][]codeobj.Kernel{}
	for _, k := range f.Kernels {
		kernels[k.Name] = []codeobj.Kernel{k}
	}
	for _, function := range f.Functions {
		r := &routine{Function: function}
		if r.kernels, r.isKernel = kernels[function.Name]; !r.isKernel {
			r.kernels = f.Kernels
		}
		r.decode()
		r.explore()
		r.findNops()
		all = append(all, r)
	}
	return all
}

func (r *routine) decode() {
	code := r.Section.Data[:r.End-r.Section.Addr]
	for addr := r.Addr; addr < r.End; {
		in, _ := isa.Decode(code[addr-r.Section.Addr:], addr)
		if in.Size == 0 { // The function's end cuts it short.
			break
		}
		r.steps = append(r.steps, step{Inst: in, target: noStep})
		addr = in.End()
	}
	for i := range r.steps {
		addr, isDirect := r.steps[i].Target()
		if !isDirect || r.steps[i].Flow() == isa.Call {
			continue
		}
		if to, found := slices.BinarySearchFunc(r.steps, addr, func(s step, addr isa.Addr) int { return cmp.Compare(s.Addr, addr) }); found {
			r.steps[i].target = to
			if to <= i {
				r.backEdges = append(r.backEdges, i)
			}
		}
	}
}

// successors returns the steps that can run directly after one.
func (r *routine) successors(i int) (next []int) {
	if to := r.steps[i].target; to != noStep {
		next = append(next, to)
	}
	if r.steps[i].Flow().FallsThrough() && i+1 < len(r.steps) {
		next = append(next, i+1)
	}
	return next
}

// explore marks what can be reached. A step gets the banks of the first path to it, and bank 0 where those are not known.
func (r *routine) explore() {
	if len(r.steps) == 0 {
		return
	}
	r.steps[0].isReached = true
	for pending := []int{0}; len(pending) > 0; {
		i := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		from := r.steps[i]
		mode := from.NextMode(from.mode)
		if mode == isa.UnknownMode {
			mode = 0
		}
		if from.target != noStep {
			r.steps[from.target].isBranchTarget = true
		}
		for _, next := range r.successors(i) {
			if to := &r.steps[next]; !to.isReached {
				to.isReached, to.mode = true, mode
				pending = append(pending, next)
			}
		}
	}
}

func (r *routine) findNops() {
	for i := 1; i < len(r.steps); i++ {
		if first, second := r.steps[i-1], r.steps[i]; first.Op == isa.S_NOP && second.Op == isa.S_NOP {
			r.hasLiveNops = r.hasLiveNops || first.isReached
			r.hasSled = r.hasSled || !second.isReached
		}
	}
}

// horizon bounds a walk, so that an object's survey takes time in proportion to its sites.
const horizon = 1024

// walk visits the steps that can run after one, each once. Each path carries a value, and ends where visit says so.
func walk[T any](r *routine, from int, start T, visit func(i int, carried *T) (goesOn bool)) {
	type path struct {
		at      int
		carried T
	}
	seen := map[int]bool{}
	for pending := []path{{from, start}}; len(pending) > 0 && len(seen) < horizon; pending = pending[1:] {
		for _, next := range r.successors(pending[0].at) {
			if carried := pending[0].carried; !seen[next] {
				seen[next] = true
				if visit(next, &carried) {
					pending = append(pending, path{next, carried})
				}
			}
		}
	}
}
