package verify

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

// ldsHalf returns the opcode of each half of a two-address instruction, and the bytes in a unit of its offsets.
func ldsHalf(op isa.Op) (single isa.Op, unit int) {
	switch op {
	case isa.DS_LOAD_2ADDR_B32:
		return isa.DS_LOAD_B32, 4
	case isa.DS_LOAD_2ADDR_B64:
		return isa.DS_LOAD_B64, 8
	case isa.DS_LOAD_2ADDR_STRIDE64_B32:
		return isa.DS_LOAD_B32, 4 * 64
	case isa.DS_LOAD_2ADDR_STRIDE64_B64:
		return isa.DS_LOAD_B64, 8 * 64
	case isa.DS_STORE_2ADDR_B32:
		return isa.DS_STORE_B32, 4
	case isa.DS_STORE_2ADDR_B64:
		return isa.DS_STORE_B64, 8
	case isa.DS_STORE_2ADDR_STRIDE64_B32:
		return isa.DS_STORE_B32, 4 * 64
	case isa.DS_STORE_2ADDR_STRIDE64_B64:
		return isa.DS_STORE_B64, 8 * 64
	case isa.DS_STOREXCHG_2ADDR_RTN_B32:
		return isa.DS_STOREXCHG_RTN_B32, 4
	case isa.DS_STOREXCHG_2ADDR_RTN_B64:
		return isa.DS_STOREXCHG_RTN_B64, 8
	case isa.DS_STOREXCHG_2ADDR_STRIDE64_RTN_B32:
		return isa.DS_STOREXCHG_RTN_B32, 4 * 64
	case isa.DS_STOREXCHG_2ADDR_STRIDE64_RTN_B64:
		return isa.DS_STOREXCHG_RTN_B64, 8 * 64
	}
	return isa.Unknown, 0
}

// ldsControl has the bits of a DS instruction between its offset and its opcode.
const ldsControl = 3 << 16

func (r *replay) sameLDSOp(s *step, want isa.Op) []finding {
	if s.Op != want || (s.Words[0]^r.site.Words[0])&ldsControl != 0 {
		return []finding{effects.wrong(r.subject(), "%v should be a plain %v", r.describe(s), want)}
	}
	return nil
}

// offerHalf takes a step for whichever half of a two-address instruction it fits best.
func (r *replay) offerHalf(s *step) {
	site := &r.site
	half, best := -1, 0
	var findings []finding
	for h := range 2 {
		if site.parts>>h&1 != 0 {
			continue
		}
		list := r.checkHalf(s, h)
		score := 2 * len(list)
		if dst := part(site.Operand(isa.Dst, r.wantMode), h, 2); dst.Reg != s.Operand(isa.Dst, r.haveMode).Reg {
			score++
		}
		if half < 0 || score < best {
			half, best, findings = h, score, list
		}
	}
	r.add(findings...)
	stores := site.Operand(isa.Data0, 0).Kind != isa.None
	if half == 1 && site.parts == 0 && stores && site.Offset()>>8 == site.Offset()&0xff {
		r.add(effects.unproven(r.subject(), "both halves store to one address, and the second now goes first"))
	}
	r.perform(s, half, loaded)
	if site.parts |= 1 << half; site.parts == 3 {
		r.complete(2)
		r.unwaited = true
	}
}

func (r *replay) checkHalf(s *step, half int) []finding {
	site := &r.site
	single, unit := ldsHalf(site.Op)
	if list := r.sameLDSOp(s, single); list != nil {
		return list
	}
	list := r.sameOperand(nil, s, s.Operand(isa.Data0, r.haveMode), site.Operand(isa.Data0+isa.Role(half), r.wantMode))
	offset := site.Offset() >> (8 * half) & 0xff * unit
	base, address := r.want[site.Operand(isa.VAddr, r.wantMode).Reg], r.have[s.Operand(isa.VAddr, r.haveMode).Reg]
	if r.producer(address) != nil {
		// An offset that does not fit the field can be added beforehand.
		m, err := r.sample(address, func(g *program) uint32 { return g.values[base] + uint32(offset-s.Offset()) }, base)
		if m == nil && err == nil {
			return list
		}
	}
	if s.Offset() != offset {
		list = append(list, effects.wrong(r.subject(), "%v has offset %d, and half %d is at %d", r.describe(s), s.Offset(), half, offset))
	}
	return r.sameRoles(list, s, isa.VAddr)
}

func (r *replay) offerAddTID(s *step) {
	want := isa.DS_LOAD_B32
	if r.site.Op == isa.DS_STORE_ADDTID_B32 {
		want = isa.DS_STORE_B32
	}
	if list := r.sameLDSOp(s, want); list != nil {
		r.add(list...)
	} else {
		r.add(r.sameRoles(nil, s, isa.Data0)...)
		r.checkLaneAddress(s)
	}
	r.perform(s, 0, loaded)
	r.complete(1)
}
