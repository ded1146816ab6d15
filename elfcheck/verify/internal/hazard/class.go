package hazard

import (
	"slices"
	"strings"
	atomics "sync/atomic"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A class is a set of the sorts of instruction that hazards tell apart.
type class uint32

const (
	// valu is any v_ instruction, v_nop and matrix instructions included.
	valu class = 1 << iota
	matrix
	transcendental
	cmpx
	permlane
	// transfer moves data between memory and LDS with no VGPR between. It takes a VALU's slot.
	transfer
	salu
	smem
	lds
	// vmem is a global, flat, scratch, buffer or cluster access that can be replayed.
	vmem
	flat
	atomic
	// cacheControl is a prefetch, a write-back or an invalidation.
	cacheControl
	// lateScalar is a scalar ALU instruction whose result comes as a load's does.
	lateScalar
	wait
	branch
	// laterDrain ends replay in the LLVM versions after 22. Calls and returns do too.
	laterDrain
	setRegister
	getRegister
	clauseStart
	asyncArrive
	firstSignal
	unknownRegisters
	// These two go by the operands.
	writesS102OrS103
	mayReadScratchBaseHi
	// classified only tells a class that has been worked out from zero.
	classified
)

// slot is an instruction that spaces a matrix or transcendental instruction from its user.
const slot = valu | transfer

// opcodeClasses has the class of each opcode that has been met, since a small object has few of them.
var opcodeClasses [isa.NumOps]atomics.Uint32

func classOfOp(op isa.Op) class {
	c := class(opcodeClasses[op].Load())
	if c != 0 {
		return c
	}
	c = classified | classOfName(op.Mnemonic())
	switch {
	case op == isa.Unknown:
		c |= unknownRegisters
	case op.IsMatrix():
		c |= matrix
	case op.IsWait():
		c |= wait
	case op.Flow() != isa.Next:
		c |= branch
	}
	opcodeClasses[op].Store(uint32(c))
	return c
}

func classOf(in *isa.Inst) class {
	c := classOfOp(in.Op)
	switch in.Family {
	case isa.SOP1, isa.SOP2, isa.SOPK, isa.SOPC, isa.SOPP:
		return c | salu
	case isa.SMEM:
		return c | smem
	case isa.DS:
		return c | lds
	case isa.Tensor:
		return c | transfer
	case isa.Flat:
		c |= flat
		fallthrough
	case isa.Global, isa.Scratch, isa.Buffer:
		if c&(transfer|cacheControl) == 0 {
			c |= vmem
		}
		return c
	case isa.NoFamily:
		return c
	}
	return c | valu
}

// byPrefix gives the classes that an opcode's family does not.
var byPrefix = []struct {
	class    class
	prefixes []string
}{
	{transcendental, []string{"v_rcp_", "v_rsq_", "v_sqrt_", "v_exp_", "v_log_", "v_sin_", "v_cos_", "v_tanh_", "v_s_"}},
	{cmpx, []string{"v_cmpx_"}},
	{permlane, []string{"v_permlane"}},
	{transfer, []string{"global_load_async_", "global_store_async_", "cluster_load_async_"}},
	{atomic, []string{"global_atomic_", "flat_atomic_", "buffer_atomic_"}},
	{cacheControl, []string{"global_prefetch_", "flat_prefetch_", "global_wb", "global_inv"}},
	{lateScalar, []string{"s_sendmsg_rtn_", "s_get_barrier_state"}},
	{laterDrain, []string{"s_getreg_", "s_setreg_", "s_sendmsg", "s_trap", "s_barrier_signal", "s_barrier_wait", "s_set_vgpr_msb"}},
	{setRegister, []string{"s_setreg_"}},
	{getRegister, []string{"s_getreg_"}},
	{clauseStart, []string{"s_clause"}},
	{asyncArrive, []string{"ds_atomic_async_barrier_arrive_"}},
	{firstSignal, []string{"s_barrier_signal_isfirst"}},
	{unknownRegisters, []string{"v_movrel", "v_swaprel", "s_movrel"}},
}

func classOfName(mnemonic string) (c class) {
	begins := func(prefix string) bool { return strings.HasPrefix(mnemonic, prefix) }
	for _, row := range byPrefix {
		if slices.ContainsFunc(row.prefixes, begins) {
			c |= row.class
		}
	}
	return c
}
