package verify

import (
	"iter"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/amdgpu/isa/interp"
)

// A step is an instruction that the output runs in a window.
type step struct {
	isa.Inst
	// jump marks control flow that only leads through the window, and route the arithmetic of a long jump.
	jump, route bool
	// own marks what the rewriter made, as opposed to moved. The replay sets it.
	own bool
}

// A path is one way through a window.
type path struct {
	steps []step
	// end is the instruction of the input that the path comes back to.
	end isa.Addr
	// fault says why it does not, and halted that it runs to the end of a program instead.
	fault  *finding
	halted bool
	// clusterID is what the path was given for the cluster's id, if readsCluster.
	clusterID    uint32
	readsCluster bool
	// forks counts the branches on program data, and onExec says that one tested EXEC.
	forks  int
	onExec bool
}

func (t *path) fail(v Verdict, format string, args ...any) {
	f := flow.finding(v, place{}, format, args...)
	t.fault = &f
}

// clusterIDField is hwreg(HW_REG_IB_STS2, 6, 4), which is zero outside a cluster.
const clusterIDField = 0x199c

func readsClusterID(in *isa.Inst) bool {
	return in.Op == isa.S_GETREG_B32 && in.Imm() == clusterIDField
}

const (
	maxPaths = 16
	maxSteps = 1 << 16
	// maxJumps is enough for a chain of short branches across the largest object, there and back.
	maxJumps = 1 << 15
)

// A tracer follows the output through a window. It computes with the scalar
// registers whose values are constant, which resolves every kind of long jump.
type tracer struct {
	p *pass
	path
	machine interp.Machine
	known   isa.Scalars
	// opaque says that a scalar result could not be computed, constant or not.
	opaque bool
	// route is the step that starts the long jump under way, or -1. It is
	// computing until it has made its indirect jump, and shared from then on.
	route             int
	computing, shared bool
	// pass is how many more returns to the input's code do not end the path.
	pass      int
	choices   choices
	transfers []isa.Inst
	taken     map[isa.Addr]int
}

// choices says which way to go at a path's first n forks. Later ones fall through.
type choices struct {
	taken uint32
	n     int
}

// paths yields every way through a window. The path is reused.
func (t *tracer) paths(w *window, passed int) iter.Seq[*path] {
	return func(yield func(*path) bool) {
		readsCluster := false
		for _, id := range [...]uint32{0, 1, 8} {
			var buf [maxPaths + 1]choices
			todo := buf[:1]
			for i := 0; i < len(todo); i++ {
				t.path, t.choices, t.pass = path{steps: t.steps[:0], clusterID: id}, todo[i], passed
				t.follow(w)
				for n := todo[i].n; n < t.forks && len(todo) <= maxPaths; n++ {
					todo = append(todo, choices{todo[i].taken | 1<<n, n + 1})
				}
				if len(todo) > maxPaths && t.fault == nil {
					t.fail(Unproven, "the replacement has a loop, or more than %d paths", maxPaths)
				}
				if readsCluster = readsCluster || t.readsCluster; !yield(&t.path) {
					return
				}
			}
			if !readsCluster {
				return
			}
		}
	}
}

func (t *tracer) follow(w *window) {
	p := t.p
	t.known, t.opaque, t.route, t.computing, t.transfers = isa.Scalars{}, false, -1, false, w.transfers
	t.taken = nil
	by := p.where(w.start) - w.start
	for now, jumps := w.from, 0; t.fault == nil; {
		if (len(t.steps) > 0 || w.stub) && t.arrived(w, now, now-by) {
			return
		}
		in, ok := p.out.fetch(now)
		switch {
		case !ok:
			t.fail(Wrong, "the output goes to %v, where there is no code", now)
			return
		case len(t.steps) == maxSteps || jumps == maxJumps:
			t.fail(Unproven, "the output has not come back after %d instructions", len(t.steps))
			return
		}
		t.steps = append(t.steps, step{Inst: in})
		if now = in.End(); in.Flow() == isa.Next {
			t.compute(&in)
			continue
		}
		if t.isTransfer(&in) {
			if t.end = t.transfers[0].End(); !in.Flow().FallsThrough() {
				return
			}
			t.transfers, t.known, t.route = t.transfers[1:], isa.Scalars{}, -1
			continue
		}
		jumps++
		now = t.jump(&in, jumps)
	}
}

// arrived reports whether the path is over because now, which is was in the input, is the input's code.
func (t *tracer) arrived(w *window, now, was isa.Addr) bool {
	p := t.p
	if w.stub && (was == w.start || now == p.translate(w.start)) {
		t.end = w.start
		return true
	}
	if len(t.transfers) > 0 && t.transfers[0].Flow() == isa.Branch && t.steps[len(t.steps)-1].jump {
		// The window has taken in a branch, and the way back is that branch.
		branch := t.transfers[0]
		if to, _ := branch.Target(); now == p.where(to) && (to <= w.start || to > branch.Addr) && !p.unchanged(&branch) {
			moved := branch
			moved.Addr = p.where(branch.Addr)
			t.steps, t.end = append(t.steps, step{Inst: moved}), branch.End()
			return true
		}
	}
	near := w.start < was && was <= w.limit && (was < w.limit || len(t.transfers) == 0 || t.transfers[len(t.transfers)-1].Flow().FallsThrough())
	if !p.in.has(was, start) || was != w.limit && p.where(was) != now {
		t.end = was
		return near && was == w.limit // the end of the code
	}
	in, _ := p.in.fetch(was)
	is, _ := p.out.fetch(now)
	switch same := p.unchanged(&in); {
	case !near:
		if same && p.in.has(was, reached) {
			t.fail(Wrong, "the output goes on at %v (%s), which does not come next", was, p.in.text(was))
		}
		return t.fault != nil
	case !same && (t.computing || is.Op == isa.S_NOP && in.Op != isa.S_CLAUSE): // within a long jump, or the padding after it
		return false
	}
	t.end = was
	t.pass--
	return t.pass < 0
}

// isTransfer reports whether in is the window's next control flow instruction, moved.
func (t *tracer) isTransfer(in *isa.Inst) bool {
	if len(t.transfers) == 0 || in.Flow() == isa.Branch {
		return false
	}
	if _, constant := t.pointer(in); constant && !t.p.in.has(t.transfers[0].Addr, pcOffset) {
		return false
	}
	return t.p.matches(&t.transfers[0], in)
}

// pointer returns the destination of an indirect jump, if it is a constant.
func (t *tracer) pointer(in *isa.Inst) (isa.Addr, bool) {
	o := in.Operand(isa.Src0, 0)
	if in.Op != isa.S_SET_PC_I64 && in.Op != isa.S_SWAP_PC_I64 || o.Kind != isa.Register || o.Reg%2 != 0 || o.Reg >= isa.Null {
		return 0, false
	}
	return isa.Addr(t.machine.Regs[o.Reg+1])<<32 | isa.Addr(t.machine.Regs[o.Reg]), t.known.Has(o.Reg) && t.known.Has(o.Reg+1)
}

func (t *tracer) startRoute() {
	if t.computing = true; t.route < 0 {
		t.route, t.shared = len(t.steps)-1, false
	}
}

// jump returns where control flow that the rewriter made leads.
func (t *tracer) jump(in *isa.Inst, jumps int) isa.Addr {
	t.steps[len(t.steps)-1].jump = true
	to, _ := in.Target()
	switch kind := in.Flow(); kind {
	case isa.Stop:
		t.halted = in.Op == isa.S_ENDPGM && !t.computing
		t.fail(Wrong, "the output runs into %v at %v", *in, in.Addr)
	case isa.CondBranch:
		if !t.decide(in) {
			return in.End()
		}
	case isa.IndirectJump, isa.IndirectCall:
		var constant bool
		if to, constant = t.pointer(in); !constant {
			t.fail(wrongUnless(t.opaque), "%v at %v goes to an address that the output has not computed", *in, in.Addr)
		}
		t.computing, t.shared = false, true
	}
	if link := in.Operand(isa.Dst, 0); link.Kind == isa.Register && link.Reg < isa.Null {
		t.machine.Regs[link.Reg], t.machine.Regs[link.Reg+1] = uint32(in.End()), uint32(in.End()>>32)
		t.known = t.known.Or(isa.ScalarRun(link.Reg, 2))
		if in.Op == isa.S_CALL_I64 {
			t.startRoute()
		}
	}
	if t.route >= 0 && t.shared && t.fault == nil {
		for i := len(t.steps) - 1; i >= t.route && !t.steps[i].route; i-- {
			t.steps[i].route = true
		}
		if t.isPlainJump(in, to) {
			t.route = -1
		} else {
			t.p.out.routes[t.steps[t.route].Addr] = to
		}
	}
	t.countVisit(in.Addr, jumps)
	return to
}

// isPlainJump reports whether the route under way is one straight run, which needs no help to be followed.
func (t *tracer) isPlainJump(in *isa.Inst, to isa.Addr) bool {
	first := t.steps[t.route].Addr
	rel, _ := isa.MatchPCRel(t.p.out.codeAt(first), first)
	return rel.Flow == isa.IndirectJump && rel.End == in.End() && rel.Value == to
}

// countVisit ends a path that goes round in circles. A gateway may rightly be passed once for each site.
func (t *tracer) countVisit(addr isa.Addr, jumps int) {
	const few = 16
	if jumps < few {
		return
	}
	if t.taken == nil {
		t.taken = map[isa.Addr]int{}
	}
	if t.taken[addr]++; t.taken[addr] > few {
		t.fail(wrongUnless(t.forks > 0), "the output loops at %v", addr)
	}
}

// decide reports whether a conditional branch is taken on this path.
func (t *tracer) decide(in *isa.Inst) bool {
	if (in.Op == isa.S_CBRANCH_SCC0 || in.Op == isa.S_CBRANCH_SCC1) && t.known.Has(isa.SCC) {
		t.shared = true
		return (t.machine.Regs[isa.SCC] != 0) == (in.Op == isa.S_CBRANCH_SCC1)
	}
	t.onExec = t.onExec || in.Op == isa.S_CBRANCH_EXECZ || in.Op == isa.S_CBRANCH_EXECNZ
	t.route = -1
	t.forks++
	return t.choices.taken>>(t.forks-1)&1 != 0
}

// compute keeps track of the constants.
func (t *tracer) compute(in *isa.Inst) {
	if in.Op == isa.S_NOP || in.Op == isa.S_DELAY_ALU || in.Op == isa.S_WAIT_ALU {
		return
	}
	isALU := isa.SOP1 <= in.Family && in.Family <= isa.SOPC
	reads, writes := in.Scalars()
	constant := isALU && reads.Minus(t.known) == isa.Scalars{} && t.evaluate(in)
	if t.known = t.known.Minus(writes); constant {
		t.known = t.known.Or(writes)
	}
	t.opaque = t.opaque || in.Family == isa.SMEM || in.Op == isa.V_READLANE_B32 || in.Op == isa.V_READFIRSTLANE_B32
	switch {
	case in.Op == isa.S_GET_PC_I64:
		t.startRoute()
	case readsClusterID(in) || !constant && in.Family != isa.SOPC && in.Op != isa.S_CSELECT_B32: // those two save and restore SCC
		t.route, t.computing = -1, false
	}
}

func (t *tracer) evaluate(in *isa.Inst) bool {
	if readsClusterID(in) {
		t.machine.Regs[in.Operand(isa.Dst, 0).Reg], t.readsCluster = t.clusterID, true
		return true
	}
	s, err := interp.Compile(*in, 0)
	if err != nil {
		t.opaque = true
		return false
	}
	s.Run(&t.machine)
	return true
}
