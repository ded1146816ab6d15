package builtin

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

const (
	// stubSize is also the alignment of a kernel's entry.
	stubSize     = 256
	prefetchLine = 128
)

// A stub is a new entry for a kernel: the prefix, then a jump to the old entry.
type stub struct {
	kernel int
	addr   isa.Addr
	pair   isa.Reg
}

// appendEntryPrefix appends a vector memory instruction outside any clause,
// which is how a kernel must begin.
func appendEntryPrefix(code []byte) []byte {
	const scopeSE = 1 << 18
	prefetch := isa.Encode(isa.GLOBAL_PREFETCH_B8, isa.V0.Operand(), isa.S0.Operand())
	prefetch.Words[1] |= scopeSE
	return isa.Encode(isa.V_NOP).Append(prefetch.Append(code))
}

func (p *plan) addStubs() error {
	prefix := appendEntryPrefix(nil)
	for i := range p.file.Kernels {
		entry := p.entry(i)
		refuse := func(cause error) error {
			return fmt.Errorf("entry_stub: cannot patch kernel %s at %v: %w", p.file.Kernels[i].Name, p.file.Kernels[i].Entry, cause)
		}
		if !p.has(entry, isInst) {
			return refuse(errors.New("no instruction starts there"))
		}
		if s := p.section(entry); bytes.HasPrefix(s.code[entry-s.start:], prefix) {
			continue
		}
		if p.file.Relocatable() {
			return refuse(errors.New("the object must be linked first"))
		}
		p.poolEnd = alignUp(p.poolEnd, stubSize)
		p.stubs = append(p.stubs, stub{i, p.takePool(stubSize), p.scratch.entryPair(entry)})
	}
	return nil
}

// entryPair falls back on the last pair even if that may be read: a kernel
// starts with nothing in any but its first few dozen SGPRs.
func (s *scratch) entryPair(entry isa.Addr) isa.Reg {
	sc := s.scope(entry)
	if pair, ok := s.findSGPRs(sc, sgprRequest{addr: entry, count: 2, reserve: aboveCount}); ok {
		pair.claim()
		return pair.first
	}
	sc.needs.sgprs = max(sc.needs.sgprs, isa.NumSGPRs+sc.vccSGPRs())
	return isa.S0 + isa.NumSGPRs - 2
}

func (p *plan) writeStubs(pool []byte) {
	for _, st := range p.stubs {
		low, high := st.pair.Operand(), (st.pair + 1).Operand()
		code := isa.Encode(isa.S_GET_PC_I64, low).Append(appendEntryPrefix(pool[st.addr-p.poolAddr:][:0:stubSize]))
		delta := uint64(p.entry(st.kernel) - st.addr - isa.Addr(len(code)))
		code = isa.Encode(isa.S_ADD_CO_U32, low, low, imm(uint32(delta))).Append(code)
		code = isa.Encode(isa.S_ADD_CO_CI_U32, high, high, imm(uint32(delta>>32))).Append(code)
		code = isa.Encode(isa.S_SET_PC_I64, low).Append(code)
		fill(code[len(code):stubSize], isa.Encode(isa.S_CODE_END))
	}
}
