package machine

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

const (
	numSources = 3
	maxParts   = 2
)

// An aluStep is a scalar or vector ALU instruction. Most have one part. A dual,
// packed or pairing one has two, which both read before either writes.
type aluStep struct {
	parts  []part
	scalar bool
	// shuffle is nil without DPP.
	shuffle *shuffle
}

// A part is one operation, from its sources to its targets.
type part struct {
	description
	do      operation
	sources [numSources]source
	// dst receives the result, and flagDst a bit from each lane.
	dst, flagDst target
	clamp        bool
	// scale is the output modifier's factor.
	scale float64
}

// A source is a value within an operand.
type source struct {
	operand isa.Operand
	kind    sourceKind
	// shift is the value's lowest bit, and format its type.
	shift  uint8
	format format
	// neg and abs act on the format's top bit.
	neg, abs bool
}

type sourceKind uint8

const (
	absent     sourceKind = iota
	value                 // in its wide form
	valueBits             // as it is
	laneBit               // the lane's bit of a mask
	laneNumber            // with no operand
)

// An outcome is what a part has computed and not yet written.
type outcome struct {
	values column
	flags  laneSet
}

func (s *aluStep) run(m *Machine) {
	lanes := onlyLaneZero
	if !s.scalar {
		lanes = m.exec()
	}
	if s.shuffle != nil {
		lanes = s.shuffle.enabled(lanes)
	}
	for i := range s.parts {
		p := &s.parts[i]
		for n := range p.sources {
			raw := &m.work.sources[n]
			m.read(&p.sources[n].operand, raw)
			if n == 0 && s.shuffle != nil {
				s.shuffle.apply(raw, m.exec())
			}
			p.sources[n].interpret(raw, lanes)
		}
		p.compute(m, lanes, &m.work.results[i])
	}
	for i := range s.parts {
		p, out := &s.parts[i], &m.work.results[i]
		p.dst.write(m, &out.values, lanes)
		p.flagDst.writeScalar(m, uint64(out.flags))
	}
}

// interpret turns an operand's bits into what the operation takes.
func (s *source) interpret(values *column, lanes laneSet) {
	switch s.kind {
	case laneBit:
		for lane := range lanes.all {
			values[lane] = values[lane] >> lane & 1
		}
	case laneNumber:
		for lane := range lanes.all {
			values[lane] = uint64(lane)
		}
	case value, valueBits:
		keep, flip := lowBits(s.format.bits), uint64(0)
		if s.abs {
			keep &^= s.format.signBit()
		}
		if s.neg {
			flip = s.format.signBit()
		}
		for lane := range lanes.all {
			v := values[lane]>>s.shift&keep ^ flip
			if s.kind == value {
				v = s.format.widen(v)
			}
			values[lane] = v
		}
	}
}

func (p *part) compute(m *Machine, lanes laneSet, out *outcome) {
	a, b, c := &m.work.sources[0], &m.work.sources[1], &m.work.sources[2]
	how := p.rounding(m)
	out.flags = 0
	for lane := range lanes.all {
		x := args{a: int64(a[lane]), b: int64(b[lane]), c: int64(c[lane]), of: p.source}
		wide := p.do(x)
		out.values[lane] = p.narrow(wide, how)
		if p.flagDst.bits != 0 && p.flagOf(x, wide) {
			out.flags.add(lane)
		}
	}
}

func (p *part) flagOf(x args, wide int64) bool {
	if p.flag != nil {
		return p.flag(x, wide)
	}
	return uint64(wide)&lowBits(p.result.bits) != 0
}

func (p *part) rounding(m *Machine) rounding {
	switch {
	case p.is(truncates):
		return truncating
	case (p.result == f16 || p.result.isFloat8()) && m.Hardware(isa.HwregMode)>>isa.ModeFP16OverflowShift&1 != 0:
		return nearestFinite
	}
	return nearestEven
}

func (p *part) givesFloat() bool { return p.result.isFloat() && !p.is(rawResult) }

// narrow applies the output modifiers to a result, and returns its bits.
func (p *part) narrow(wide int64, how rounding) uint64 {
	if !p.givesFloat() {
		if p.clamp || p.is(saturates) {
			wide = p.result.saturate(wide)
		}
		return uint64(wide)
	}
	v := toFloat(wide)
	if p.scale != 1 {
		v = p.result.float(p.result.round(v, how)) * p.scale
	}
	if p.clamp {
		v = clampToUnit(v)
	}
	return p.result.round(v, how)
}

// clampToUnit returns the nearest number from 0 to 1. A NaN gives 0.
func clampToUnit(v float64) float64 {
	if v > 0 {
		return min(v, 1)
	}
	return 0
}
