package verify

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

// A patch is a reason to change an instruction.
type patch uint8

const (
	noPatch patch = iota
	clausePatch
	clusterLoad
	clusterMask
	barrierPatch
	ldsSplit
	ldsAddTID
	tensorMask
	matrixSplit
	scale16Split
	scaleSrc2
	e5m3Patch
	// Rewriters differ on whether these two need a change.
	scaledSplit
	addPC
	declared
	// These two belong to no opcode.
	hazardPatch
	entryPatch
)

// The names that Sites reports, and what goes wrong on A0 without the patch.
var patches = [...]struct{ name, erratum string }{
	clausePatch:  {"s-clause", "no clause may remain on A0"},
	clusterLoad:  {"cluster-load", "A0 must not multicast, so this must be a global load"},
	clusterMask:  {"cluster-mask", "A0 must not multicast, and the mask in m0[15:0] may be set"},
	barrierPatch: {"barrier-isfirst", "its SCC result can be stale on A0"},
	ldsSplit:     {"ds-two-address", "A0 corrupts LDS unless both addresses are aligned"},
	ldsAddTID:    {"ds-addtid", "A0 reads only 16 bits of m0"},
	tensorMask:   {"tensor-mask", "the multicast mask in the descriptor's low 16 bits may be set, which hangs A0"},
	matrixSplit:  {"wmma-split", "A0 lacks this WMMA"},
	scale16Split: {"wmma-scale16", "A0 lacks scales for blocks of 16"},
	scaleSrc2:    {"vop3px2-src2", "A0 takes the prefix's unused src2 field for an SGPR; it must be 0x100"},
	e5m3Patch:    {"e5m3", "A0 ignores clamp, and converts as E4M3"},
	declared:     {"declared", ""},
	hazardPatch:  {"wmma-hazard", ""},
	entryPatch:   {"entry", ""},
}

// The src2 field in the second word of a scaled WMMA, and its harmless value.
const (
	src2Field = 0x1ff << 18
	src2VGPR  = 0x100 << 18
)

// a0Patch returns the patch that an instruction's own bits call for on A0.
func a0Patch(in *isa.Inst) patch {
	switch op := in.Op; in.Family {
	case isa.SOPP, isa.SOP1:
		switch {
		case op == isa.S_CLAUSE:
			return clausePatch
		case op == isa.S_BARRIER_SIGNAL_ISFIRST && in.Operand(isa.Src0, 0).Kind != isa.Register:
			return barrierPatch
		case op == isa.S_ADD_PC_I64:
			return addPC
		}
	case isa.DS:
		if op == isa.DS_LOAD_ADDTID_B32 || op == isa.DS_STORE_ADDTID_B32 {
			return ldsAddTID
		}
		if single, _ := ldsHalf(op); single != isa.Unknown {
			return ldsSplit
		}
	case isa.Global:
		if globalLoad(op) == isa.Unknown {
			return noPatch
		}
		if in.Operand(isa.SAddr, 0).Kind == isa.None {
			return clusterLoad
		}
		return clusterMask
	case isa.Tensor:
		if op == isa.TENSOR_LOAD_TO_LDS {
			return tensorMask
		}
	case isa.VOP3:
		if in.Clamp() && (op == isa.V_CVT_PK_FP8_F32 || op == isa.V_CVT_SR_FP8_F32 || op == isa.V_CVT_F32_FP8_E64) {
			return e5m3Patch
		}
	case isa.VOP3P:
		if splitOf(op).op != isa.Unknown {
			return matrixSplit
		}
	case isa.VOP3PX2:
		switch {
		case splitOf(op).scale16:
			return scale16Split
		case in.Words[1]&src2Field != src2VGPR:
			return scaleSrc2
		case splitOf(op).op != isa.Unknown:
			return scaledSplit
		}
	}
	return noPatch
}

// patchFor returns the patch that the request allows at an instruction.
func (r *request) patchFor(in *isa.Inst) patch {
	if kind := a0Patch(in); kind != noPatch && (r.toA0 || r.strictB0 && (kind == tensorMask || kind == clausePatch)) { // a clause cannot hold a branch
		return kind
	}
	if r.declares(in) {
		return declared
	}
	return noPatch
}
