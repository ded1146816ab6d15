package verify

import (
	"math/bits"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

var stateRule = rule{
	name: "state",
	doc: "a replacement reads the original's inputs before it overwrites them, writes its outputs, " +
		"and leaves every other live register, SCC, EXEC, M0 and the bank mode as they were",
}

// An output is a result of a trigger. It is owed even if nothing reads it.
type output struct {
	site isa.Addr
	binding
	// made is the register in which the replacement made it.
	made isa.Reg
}

// owe notes that the input has n results from reg on, which the output has made as the terms from first on.
func (r *replay) owe(reg isa.Reg, n uint8, first term, made isa.Reg) {
	for i := range isa.Reg(n) {
		r.set(&r.want, reg+i, first+term(i))
		r.outputs = append(r.outputs, output{r.site.Addr, binding{reg + i, first + term(i)}, made + i})
	}
}

// releaseOutputs lets a later patch in the window treat delivered results like any other register.
func (r *replay) releaseOutputs() {
	r.outputs = slices.DeleteFunc(r.outputs, func(o output) bool { return r.have[o.reg] == o.term })
}

// differs says whether two terms have different values: Wrong if so.
func (r *replay) differs(got, want term) Verdict {
	if got == want {
		return OK
	}
	op := r.producer(got)
	if op == nil || op.Op == isa.V_WRITELANE_B32 || !slices.Contains(r.programFor(got).leaves, want) {
		return Wrong
	}
	switch m, err := r.sample(got, func(g *program) uint32 { return g.values[want] }, want); {
	case m != nil:
		return Wrong
	case err != nil: // of what is not interpreted, only a move could bring a value back
		return wrongUnless(strings.Contains(op.Mnemonic(), "swap") || strings.Contains(op.Mnemonic(), "lane") || strings.Contains(op.Mnemonic(), "mov"))
	case r.nodes[want].reg == isa.SCC: // both its values have been tried
		return OK
	}
	return Unproven
}

// checkReads checks that a shared instruction finds in the output what it does in the input.
func (r *replay) checkReads(in *isa.Inst, reads *isa.RegSet) {
	at := r.p.in.at(in.Addr)
	if r.haveMode != r.wantMode && !slices.Equal(in.AppendAccesses(nil, r.wantMode), in.AppendAccesses(nil, r.haveMode)) {
		r.add(state.wrong(at, "it ran in bank mode %v and now runs in %v", r.wantMode, r.haveMode))
	}
	suspects := *reads
	suspects.Intersect(&r.touched)
	for reg := range suspects.All() {
		v := r.differs(r.have[reg], r.want[reg])
		if v != OK && in.Op == isa.Unknown {
			v = min(Unproven, r.p.live.at(in.Addr, reg))
		}
		if v != OK {
			r.add(state.finding(v, at, "it reads %v, which the replacement has changed", reg))
		}
	}
}

// settle checks that the registers are as they should be before the input's instruction at addr.
func (r *replay) settle(addr isa.Addr) {
	next, _ := r.p.in.fetch(addr)
	if r.haveMode != r.wantMode && next.Op != isa.S_SET_VGPR_MSB {
		r.add(state.wrong(r.subject(), "the bank mode was %v, and the replacement leaves it %v", r.wantMode, r.haveMode))
	}
	r.haveMode = r.wantMode
	for _, o := range r.outputs {
		if v := r.differs(r.have[o.reg], o.term); v != OK && r.want[o.reg] == o.term {
			r.add(state.finding(v, r.p.in.at(o.site), "the replacement does not leave the result in %v", o.reg))
			if o.made != o.reg {
				r.add(effects.finding(v, r.p.in.at(o.site), "what belongs in %v goes to %v", o.reg, o.made))
			}
			r.have[o.reg] = o.term
		}
	}
	r.outputs = r.outputs[:0]
	for reg := range r.touched.All() {
		if r.have[reg] != r.want[reg] && int(reg) < isa.NumRegs {
			r.checkClobber(reg, addr)
		}
		r.have[reg] = r.want[reg]
	}
}

func (r *replay) checkClobber(reg isa.Reg, addr isa.Addr) {
	if r.stub && (reg == isa.SCC || reg == isa.VCCLo || reg == isa.VCCHi) {
		return // a kernel starts with nothing in them
	}
	always := reg == isa.ExecLo || reg == isa.ExecHi || reg == isa.M0
	live := Wrong
	if !always {
		live = r.p.live.at(addr, reg)
	}
	if live == OK {
		return
	}
	switch v, at := r.differs(r.have[reg], r.want[reg]), r.subject(); {
	case v == OK:
	case always:
		r.add(state.finding(v, at, "the replacement changes %v and does not restore it", reg))
	case r.stub && reg.IsSGPR() && !r.p.in.setAtLaunch(addr, reg):
		if live == Wrong {
			r.add(state.unproven(at, "the stub overwrites %v, which nothing sets at launch, but which the kernel may read first", reg))
		}
	case reg.IsSGPR() && r.p.toA0 && r.maskVerdict(r.have[reg], r.want[reg]) == OK:
		r.add(r.p.followMask(at, addr, reg)...)
	case live == Wrong:
		r.add(state.finding(v, at, "the replacement overwrites %v, which is read later", reg))
	default:
		r.add(state.unproven(at, "the replacement overwrites %v, which a call, a return, an unknown instruction or another EXEC may let later code read", reg))
	}
}

// setAtLaunch reports whether the kernel at addr finds a user or system value in an SGPR.
func (m *image) setAtLaunch(addr isa.Addr, reg isa.Reg) bool {
	const systemSGPRs = 0xf << 7 // in rsrc2: the workgroup's ids and its size
	k := m.kernel(addr)
	return k == nil || int(reg-isa.S0) < int(k.Descriptor.Get(codeobj.UserSGPRs))+bits.OnesCount64(k.Descriptor.Get(codeobj.Rsrc2)&systemSGPRs)
}

func (r *replay) switchMode(s *step) {
	if recorded := isa.Mode(s.Imm() >> 8); recorded != r.haveMode {
		r.add(state.unproven(r.subject(), "%v records %v as the previous mode, which is %v", r.describe(s), recorded, r.haveMode))
	}
	r.haveMode = s.NextMode(r.haveMode)
}

// checkOverwrittenInputs explains a wrong emulation that reads a source register after writing to it.
func (r *replay) checkOverwrittenInputs() {
	for _, op := range r.ops[r.site.firstOp:] {
		for role := isa.Src0; role <= isa.Src1; role++ {
			source := r.site.Operand(role, r.wantMode)
			if t, ok := op.read(source); ok && t != r.want[source.Reg] {
				r.add(state.wrong(r.subject(), "%v reads %v after the replacement has overwritten it", stepText{op.Inst, op.mode}, source.Reg))
				return
			}
		}
	}
}
