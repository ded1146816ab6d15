package hazard

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

// The hardware confuses the halves of the flat scratch base with these two registers.
const (
	s102 = isa.S0 + 102
	s103 = isa.S0 + 103
)

// scratchBaseClass returns the classes with which these hazards start, for an instruction of class c.
func scratchBaseClass(in *isa.Inst, c class, writes []run) (more class) {
	if c&(salu|valu|smem) != 0 && overlap(writes, []run{{s102, 2}}) {
		more |= writesS102OrS103
	}
	// The two source fields of a scalar instruction are its low bytes.
	if word := in.Words[0]; c&salu != 0 && (uint8(word) == isa.SrcFlatScratchBaseHi || uint8(word>>8) == isa.SrcFlatScratchBaseHi) {
		more |= mayReadScratchBaseHi
	}
	return more
}

// The marks age with each ALU instruction that writes a scalar register.
var scratchBaseRead = Hazard{
	Kind:     "flat-scratch-base-read-early",
	Problem:  "reads the flat scratch base too soon after {first} has written {reg}",
	Remedy:   "s_wait_alu 0xf19e, or another register",
	starts:   writesS102OrS103,
	lifetime: 10,
	step: func(p *pending, in *inst) {
		if p.anyMarks() {
			p.followScratchBase(in)
		}
		for _, written := range in.writes {
			for reg := s102; reg <= s103; reg++ {
				if written.has(reg) {
					p.mark(one(reg))
				}
			}
		}
	},
}

func (p *pending) followScratchBase(in *inst) {
	if in.Drains(isa.SaSdst) && in.Drains(isa.VaSdst) {
		p.dropAll()
	}
	if !in.is(salu | valu) {
		return
	}
	if in.is(getRegister) {
		switch in.HwregField().Reg {
		case hwregScratchBaseLo:
			p.forbid(Certain, one(s102))
		case hwregScratchBaseHi:
			p.forbid(Certain, one(s103))
		}
	}
	x, y, isDual := in.Halves()
	if isDual {
		p.forbidScratchBase(x)
		p.forbidScratchBase(y)
	} else {
		p.forbidScratchBase(in.Inst)
	}
	for _, written := range in.writes {
		if !written.first.IsVGPR() {
			p.tick()
			break
		}
	}
}

func (p *pending) forbidScratchBase(in isa.Inst) {
	for role := isa.Src0; role <= isa.Src2; role++ {
		source := in.Operand(role, 0)
		isBase := source.Value == isa.SrcFlatScratchBaseLo || source.Value == isa.SrcFlatScratchBaseHi
		switch {
		case source.Kind != isa.Special || !isBase:
		case source.Width > 1:
			p.forbid(Certain, run{s102, 2})
		case source.Value == isa.SrcFlatScratchBaseLo:
			p.forbid(Certain, one(s102))
		default:
			p.forbid(Certain, one(s103))
		}
	}
}

var scratchBaseHighHalf = Hazard{
	Kind:    "flat-scratch-base-hi-in-64-bit-operation",
	Problem: "makes a 64-bit scalar result from src_flat_scratch_base_hi",
	Remedy:  "a copy of it in an SGPR",
	starts:  mayReadScratchBaseHi,
	step: func(p *pending, in *inst) {
		for role := isa.Src0; role <= isa.Src1; role++ {
			source := in.Operand(role, 0)
			if source.Kind == isa.Special && source.Value == isa.SrcFlatScratchBaseHi && in.operand(isa.Dst).count == 2 {
				p.reportAt(in.Addr, Certain)
			}
		}
	},
}
