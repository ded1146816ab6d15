package verify

import (
	"slices"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A replay runs a window twice, on symbols in place of values: once as the
// input means it and once as the output does it.
//
// Each step of the output is one of three things. It is the input's next
// instruction, moved (keep); or it does part of what the trigger under way must
// do (offer); or else it is the rewriter's own, and may only shuffle registers (insert).
type replay struct {
	p *pass
	terms
	// The input's instructions from next to end have not been accounted for.
	start, next, end   isa.Addr
	wantMode, haveMode isa.Mode
	path               *path
	stub, inline       bool
	site               site
	outputs            []output
	// own has the registers that the rewriter's instructions write, and named those that the input's use.
	own, named isa.RegSet
	progress
	findings []finding
}

// progress is what has happened in a window so far.
type progress struct {
	patched, detoured bool
	padded, afterWMMA bool
	// lenient is set by a declared trigger: its replacement may do anything.
	lenient bool
	// doubt is an assumption on which the findings from now on rest.
	doubt string
	// unwaited says that a split has added an LDS operation, and no full wait has followed.
	unwaited bool
	// drained has the counters that the window has waited down to zero.
	drained counters
	// waited is the first term that was made after the last wait for LDS.
	waited term
}

// A site is the trigger that the replay has come to.
type site struct {
	isa.Inst
	patch patch
	// parts has a bit for each piece of the work that is done.
	parts uint8
	// results has the first term of what each half has made, and made its first register.
	results [2]term
	made    [2]isa.Reg
	// firstOp is where the site's arithmetic starts in terms.ops.
	firstOp int
	// trial is what sampling said of the last value in the destination of an emulation.
	trial *trial
}

func (s *site) open() bool { return s.patch != noPatch }

// replayPath judges a path. If the bank mode is unknown it tries several, and
// calls the replacement wrong only if it is wrong in all.
func (p *pass) replayPath(w *window, t *path) []finding {
	if mode := p.in.mode(w.start); mode != isa.UnknownMode {
		return p.replay.run(w, t, mode)
	}
	modes := []isa.Mode{0, 0xe4, 0x1b}
	if i := slices.IndexFunc(t.steps, func(s step) bool { return s.Op == isa.S_SET_VGPR_MSB }); i >= 0 {
		modes = append(modes, isa.Mode(t.steps[i].Imm()>>8))
	}
	var all []finding
	always := true
	for _, mode := range modes {
		list := p.replay.run(w, t, mode)
		always = always && countWrong(list) > 0
		if countWrong(all) == 0 {
			all = append(all, list...)
		}
	}
	if !always {
		soften(all, "the bank mode is not known here, and in one that it could be")
	}
	return all
}

// run returns findings that are good until it is called again.
func (r *replay) run(w *window, t *path, mode isa.Mode) []finding {
	r.reset(w, t, mode)
	for i := range t.steps {
		r.feed(&t.steps[i])
	}
	list := r.finish()
	for i := range list {
		if f := &list[i]; t.onExec && f.rule != flow || t.forks > 0 && len(r.ops) > 0 && (f.rule == state || f.rule == values) {
			soften(list[i:i+1], "on a path that may not matter")
		}
	}
	return list
}

func (r *replay) reset(w *window, t *path, mode isa.Mode) {
	r.terms.reset()
	r.start, r.next, r.end, r.path, r.stub, r.inline = w.start, w.start, t.end, t, w.stub, false
	r.wantMode, r.haveMode = mode, mode
	r.site, r.progress, r.own, r.named = site{}, progress{}, isa.RegSet{}, isa.RegSet{}
	r.outputs, r.findings = r.outputs[:0], r.findings[:0]
}

func (r *replay) add(list ...finding) {
	if r.doubt != "" {
		soften(list, r.doubt)
	}
	r.findings = append(r.findings, list...)
}

// subject is the place for findings: the latest trigger, or else the window's start.
func (r *replay) subject() place {
	if r.site.Size > 0 {
		return r.p.in.at(r.site.Addr)
	}
	return r.p.in.at(r.start)
}

// describe returns a step's text for a finding.
func (r *replay) describe(s *step) stepText { return stepText{s.Inst, r.haveMode} }

type stepText struct {
	in   isa.Inst
	mode isa.Mode
}

func (s stepText) String() string { return s.in.Text(s.mode) + " at " + s.in.Addr.String() }

func (r *replay) feed(s *step) {
	s.own = true
	for {
		if !r.site.open() && r.next < r.end {
			in, _ := r.p.in.fetch(r.next)
			kind := r.p.patchFor(&in)
			if r.isMoved(&in, s) && (kind == noPatch || kind == addPC) {
				r.advance(&in)
				r.patched = r.patched || kind == addPC
				r.keep(&in, s)
				return
			}
			if kind == noPatch && r.editsMask(&in, s) {
				return
			}
			if kind != noPatch && kind != addPC {
				r.begin(&in, kind)
				continue
			}
		}
		if !r.site.open() || s.jump || s.route {
			break
		}
		if r.offer(s) {
			return
		}
		if r.site.open() {
			break
		}
	}
	r.insert(s)
	if r.site.patch == e5m3Patch {
		r.tryConversion()
	}
}

func (r *replay) isMoved(in *isa.Inst, s *step) bool {
	if s.jump || s.route {
		return false
	}
	// The tracer has checked where control flow leads.
	return in.Op == s.Op && (in.Flow() != isa.Next && !r.inline || r.p.matches(in, &s.Inst))
}

// advance accounts for the input's next instruction.
func (r *replay) advance(in *isa.Inst) {
	r.next = in.End()
	r.afterWMMA = r.afterWMMA || r.p.in.has(in.Addr, afterWMMA)
	if in.Op != isa.Unknown {
		reads, writes := in.Regs(r.wantMode)
		r.named.Union(&reads)
		r.named.Union(&writes)
	}
}

func (r *replay) begin(in *isa.Inst, kind patch) {
	r.advance(in)
	r.releaseOutputs()
	r.site, r.patched = site{Inst: *in, patch: kind, firstOp: len(r.ops)}, true
	switch kind {
	case clausePatch: // it does nothing
		r.site.patch = noPatch
	case declared:
		r.beginDeclared()
	}
}

// keep runs an instruction that the input and the output share.
func (r *replay) keep(in *isa.Inst, s *step) {
	s.own = false
	reads, writes := in.Regs(r.wantMode)
	if in.Flow() != isa.Next || writes.Has(isa.ExecLo) && in.Op != isa.Unknown {
		r.settle(in.Addr)
	} else {
		r.checkReads(in, &reads)
	}
	for reg := range writes.All() {
		if in.Op != isa.Unknown || r.want[reg] == r.have[reg] {
			r.agree(reg)
		}
	}
	r.wantMode, r.haveMode = in.NextMode(r.wantMode), in.NextMode(r.haveMode)
	r.noteWait(in, false)
	if in.Op == isa.S_GET_PC_I64 && s.Addr != r.p.where(in.Addr) {
		r.p.carried[in.Addr] = s.Addr
	}
}

// insert runs an instruction that is the rewriter's own.
func (r *replay) insert(s *step) {
	r.detoured = r.detoured || s.jump
	switch {
	case s.Op == isa.S_ADD_PC_I64:
		r.rejectAddPC(s)
	case s.jump && s.Operand(isa.Dst, 0).Kind == isa.None:
		r.checkOperands(s)
	case s.Op == isa.S_SET_VGPR_MSB:
		r.switchMode(s)
	case s.Op.Base() == isa.V_NOP:
		r.padded = true
	case isIdle(s.Op):
		r.noteWait(&s.Inst, true)
	case s.Op == isa.Unknown:
		r.insertUnknown(s)
	case s.jump || isPure(&s.Inst):
		r.compute(s)
	default:
		r.insertEffect(s)
		r.compute(s)
	}
}

// compute gives the registers that a step writes new terms.
func (r *replay) compute(s *step) {
	var buf [16]isa.Access
	accesses := s.AppendAccesses(buf[:0], r.haveMode)
	for _, a := range accesses {
		for reg := a.Reg; a.Write && reg < a.Reg+isa.Reg(a.Count); reg++ {
			if !r.own.Has(reg) && !r.named.Has(reg) {
				r.checkInFlight(reg)
			}
			r.own.Add(reg, 1)
		}
	}
	r.checkLoaded(s, accesses)
	r.checkOperands(s)
	switch {
	case readsClusterID(&s.Inst):
		r.set(&r.have, s.Operand(isa.Dst, 0).Reg, r.constant(r.path.clusterID))
	case s.Family.IsVALU() && r.have[isa.ExecLo] != r.want[isa.ExecLo]:
		r.add(state.unproven(r.subject(), "%v runs with another EXEC, which is not modelled", r.describe(s)))
		r.doubt = "EXEC was changed"
		fallthrough
	default:
		r.apply(&r.have, &s.Inst, r.haveMode, accesses)
	}
}

// finish returns the findings, once the output has come back.
func (r *replay) finish() []finding {
	for r.site.open() || r.next < r.end {
		if r.site.open() {
			if r.abandon() && r.next < r.end {
				// The rest of the window was taken for part of the site.
				r.add(unjudged(r.subject(), "the end of this replacement was not found, so the rest of its window is not judged", state, effects, values)...)
				return r.findings
			}
			continue
		}
		in, _ := r.p.in.fetch(r.next)
		if kind := r.p.patchFor(&in); kind == noPatch || kind == addPC || r.p.unchanged(&in) {
			r.drop(&in)
			return r.findings
		} else {
			r.begin(&in, kind)
		}
	}
	r.checkExcuse()
	r.settle(r.end)
	r.checkLaterWait()
	r.own.Subtract(&r.named)
	for reg := range r.own.All() {
		r.checkScratch(reg)
	}
	return r.findings
}

// isIdle reports whether op only waits or gives a hint.
func isIdle(op isa.Op) bool {
	return op == isa.S_NOP || op == isa.S_DELAY_ALU || op == isa.S_CLAUSE || isWait(op)
}

// isPure reports whether in does nothing but set registers.
func isPure(in *isa.Inst) bool {
	switch in.Op {
	case isa.Unknown, isa.S_SETREG_B32, isa.S_SETREG_IMM32_B32, isa.S_SENDMSG_RTN_B32, isa.S_SENDMSG_RTN_B64, isa.S_ALLOC_VGPR,
		isa.S_BARRIER_SIGNAL, isa.S_BARRIER_SIGNAL_ISFIRST, isa.S_BARRIER_INIT, isa.S_BARRIER_JOIN, isa.S_WAKEUP_BARRIER, isa.S_SLEEP_VAR,
		isa.V_WMMA_LD_SCALE_PAIRED_B32, isa.V_WMMA_LD_SCALE16_PAIRED_B64:
		return false
	}
	return in.Flow() == isa.Next && (isa.SOP1 <= in.Family && in.Family <= isa.SOPC || in.Family.IsVALU() && !in.Op.IsMatrix())
}
