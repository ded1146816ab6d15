package builtin

import (
	"math"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

const (
	branchSize = 4
	pageSize   = 4096
)

// A layout says which code moves where, and what leads there and back.
type layout struct {
	moves []movedCode
	jumps []jump
	// erased is the dead code that makes way for others.
	erased            []extent
	poolAddr, poolEnd isa.Addr
}

// movedCode is a run of instructions that is copied, with its edits, to another place.
type movedCode struct {
	extent
	place isa.Addr
}

// A jump is code that the router adds at from, and that leads to to.
type jump struct {
	from, to isa.Addr
	pair     isa.Reg
	kind     jumpKind
	waits    bool
}

type jumpKind uint8

const (
	shortBranch jumpKind = iota
	farJump
	// A relayCall leaves its own end in the pair. The relay adds the distance from from to to, and jumps to the sum.
	relayCall
	relay
)

func (l *layout) takePool(size int) isa.Addr {
	l.poolEnd += isa.Addr(size)
	return l.poolEnd - isa.Addr(size)
}

// patchedSize is the size of some code once its edits are made.
func (p *plan) patchedSize(r extent) int {
	size := r.size()
	for _, e := range p.editsIn(r) {
		size += int(e.length) - int(e.size)
	}
	return size
}

// writeCode makes the edits in out, a copy of the file that ends with the pool.
func (p *plan) writeCode(out, pool []byte) {
	// at returns an empty slice, to which the code for an address can be appended.
	at := func(addr isa.Addr) []byte {
		if addr >= p.poolAddr {
			return pool[addr-p.poolAddr:][:0]
		}
		return p.span(out, extent{addr, p.section(addr).end})[:0]
	}
	for _, e := range p.edits {
		if e.inPlace {
			copy(p.span(out, extent{e.addr, e.end()}), p.body(e))
		} else if !p.toA0 { // which has dropped every clause already
			p.dropClauseOver(out, e.addr)
		}
	}
	// What has been vacated is blanked first, since other code may move into it.
	for _, r := range p.erased {
		fill(p.span(out, r), scalarNop)
	}
	for _, m := range p.moves {
		fill(p.span(out, m.extent), scalarNop)
	}
	for _, m := range p.moves {
		p.appendPatched(at(m.place), m.extent)
	}
	var encoder jumpEncoder
	for _, j := range p.jumps {
		encoder.append(at(j.from), j)
	}
}

func (p *plan) appendPatched(code []byte, r extent) []byte {
	for _, e := range p.editsIn(r) {
		code = append(code, p.span(p.file.Data, extent{r.start, e.addr})...)
		code, r.start = append(code, p.body(e)...), e.end()
	}
	if r.size() > 0 {
		code = append(code, p.span(p.file.Data, r)...)
	}
	return code
}

// A jumpEncoder keeps the far jump of each pair, since they differ only in the distance.
type jumpEncoder [isa.NumSGPRs/2 + 1]struct{ getPC, addForward, addBackward, setPC isa.Inst }

// append relies on the router for the range.
func (e *jumpEncoder) append(code []byte, j jump) []byte {
	if j.waits {
		code, j.from = waitForReplay.Append(code), j.from+isa.Addr(waitForReplay.Size)
	}
	if j.kind == shortBranch || j.kind == relayCall {
		in, _ := isa.BranchTo(j.from, j.to)
		if j.kind == relayCall {
			in = isa.Encode(isa.S_CALL_I64, j.pair.Operand()).WithImm(in.Imm())
		}
		return in.Append(code)
	}
	insts := &e[(j.pair-isa.S0)/2]
	if pair := j.pair.Operand(); insts.getPC.Size == 0 {
		insts.getPC, insts.setPC = isa.Encode(isa.S_GET_PC_I64, pair), isa.Encode(isa.S_SET_PC_I64, pair)
		insts.addForward = isa.Encode(isa.S_ADD_NC_U64, pair, pair, isa.Operand{Kind: isa.Literal})
		insts.addBackward = isa.Encode(isa.S_ADD_NC_U64, pair, pair, isa.Operand{Kind: isa.Literal, Value: math.MaxUint64})
	}
	if j.kind == farJump {
		code, j.from = insts.getPC.Append(code), j.from+isa.Addr(insts.getPC.Size)
	}
	add := insts.addForward
	if j.to < j.from {
		add = insts.addBackward
	}
	add.Words[1] = uint32(j.to - j.from) // within 2 GiB the sign gives the rest
	return insts.setPC.Append(add.Append(code))
}

// fill repeats an instruction of one word all over code.
func fill(code []byte, in isa.Inst) {
	for ; len(code) > 0; code = code[4:] {
		le.PutUint32(code, in.Words[0])
	}
}
