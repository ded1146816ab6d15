package image

import (
	"encoding/binary"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// The encoding of s_get_pc_i64 s[0:1], and the fields of a scalar instruction.
const (
	getPCWord = 0xbe804700
	dstShift  = 16
	dstField  = 0x7f << dstShift
	srcField  = 0xff
)

// isGetPC reports whether some code starts with an s_get_pc_i64.
func isGetPC(code []byte) bool {
	return binary.LittleEndian.Uint32(code)&^(dstField|srcField) == getPCWord
}

// A LongJump is a jump or call to a constant address, which is made from an s_get_pc_i64.
// It has no more fields than the compiler keeps in registers, unlike isa.PCRel.
type LongJump struct {
	// To is the address, and End follows the jump.
	To, End isa.Addr
	// Pair is the first of the two registers that hold To.
	Pair isa.Reg
	// Flow is isa.IndirectJump or isa.IndirectCall, or isa.Next if there is no such jump.
	Flow isa.Flow
}

// LongTransfer returns the jump or call that starts with the s_get_pc_i64 at an address.
func (m *Image) LongTransfer(getPC isa.Addr) LongJump { return longTransfer(m.Code(getPC), getPC) }

func longTransfer(code []byte, getPC isa.Addr) LongJump {
	if jump, ok := usualLongTransfer(code, getPC); ok {
		return jump
	}
	rel, _ := isa.MatchPCRel(code, getPC)
	return LongJump{rel.Value, rel.End, rel.Pair, rel.Flow}
}

// usualLongTransfer knows the three instructions that LLVM and the rewriters use by their words, since a large object has millions.
func usualLongTransfer(code []byte, getPC isa.Addr) (LongJump, bool) {
	const (
		addWord    = 0xa980ff00 // s_add_nc_u64 s[0:1], s[0:1], and a literal of 32 bits
		add64Word  = 0xa980fe00 // the same with one of 64
		setPCWord  = 0xbe804800 // s_set_pc_i64 s[0:1]
		swapPCWord = 0xbe804900 // s_swap_pc_i64 s[0:1], s[0:1]
	)
	if len(code) < 5*dword {
		return LongJump{}, false
	}
	le := binary.LittleEndian
	pair := le.Uint32(code) & dstField >> dstShift
	if le.Uint32(code)&^dstField != getPCWord || pair%2 != 0 || pair >= isa.NumSGPRs {
		return LongJump{}, false
	}
	jump := LongJump{Pair: isa.S0 + isa.Reg(pair), To: getPC + dword}
	switch add, literal := le.Uint32(code[dword:])^(pair<<dstShift|pair), code[2*dword:]; {
	case add == addWord && int32(le.Uint32(literal)) >= 0:
		jump.To, jump.End = jump.To+isa.Addr(le.Uint32(literal)), getPC+4*dword
	case add == add64Word:
		jump.To, jump.End = jump.To+isa.Addr(le.Uint64(literal)), getPC+5*dword
	default:
		return jump, false
	}
	switch last := le.Uint32(code[jump.End-getPC-dword:]) ^ pair; {
	case last == setPCWord:
		jump.Flow = isa.IndirectJump
	case last&^dstField == swapPCWord:
		jump.Flow = isa.IndirectCall
	}
	return jump, jump.Flow != isa.Next
}

// Transfer is in's flow and target. A long jump or call whose address is computed
// just before it counts as a Branch or a Call, and so does the start of a route.
// An abort counts as a Stop if nothing of its function follows it.
func (m *Image) Transfer(in *isa.Inst) (flow isa.Flow, to isa.Addr, direct bool) {
	if len(m.routes) > 0 && (in.Op == isa.S_GET_PC_I64 || in.Op == isa.S_CALL_I64) {
		if to, ok := m.routes[in.Addr]; ok {
			return isa.Branch, to, true
		}
	}
	if IsAbort(in) && (m.stops[in.Addr] || m.EndsFunction(in)) {
		return isa.Stop, 0, false
	}
	switch flow = in.Flow(); flow {
	case isa.Next, isa.Stop:
		return flow, 0, false
	case isa.IndirectJump:
		if to, ok := m.computedTarget(in); ok {
			return isa.Branch, to, true
		}
	case isa.IndirectCall:
		if to, ok := m.computedTarget(in); ok {
			return isa.Call, to, true
		}
	}
	to, direct = in.Target()
	return flow, to, direct
}

// computedTarget returns where an indirect jump goes, if the instructions just before it say.
func (m *Image) computedTarget(jump *isa.Inst) (isa.Addr, bool) {
	const reach = 96 // bytes
	if m.Relocatable() {
		return 0, false // the linker has yet to fill in the offset
	}
	s := m.span(jump.Addr)
	for addr := jump.Addr; addr > s.addr && jump.Addr-addr < reach; {
		addr -= dword
		if *s.mark(addr)&reached != 0 && isGetPC(s.code[addr-s.addr:]) {
			long := longTransfer(s.code[addr-s.addr:], addr)
			return long.To, long.Flow != isa.Next && long.End == jump.End()
		}
	}
	return 0, false
}
