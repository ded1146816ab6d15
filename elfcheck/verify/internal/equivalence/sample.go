package equivalence

import (
	"math/rand/v2"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/amdgpu/machine"
)

const allLanes = 1<<machine.NumLanes - 1

// The first samples are random, and differ in EXEC. They show most faults, and show them plainly.
const (
	oneLaneSample = iota
	allLanesSample
	someLanesSample
	noLaneSample
	numPlainSamples
)

// A sample is the state in which both sides begin. It is a function of the program and its number.
type sample struct {
	number int
	// values has the content of each name. A scalar's is in lane 0.
	values    []machine.Lanes
	inCluster bool
	random    rand.PCG
}

func (s *sample) draw(p *program, number int, plan schedule, known facts) {
	s.number = number
	s.random.Seed(uint64(number), 0)
	s.values = append(s.values[:0], make([]machine.Lanes, len(p.registers))...)
	isPlain, isDirected := number < numPlainSamples, number >= plan.general
	isAtConstants := number < numPlainSamples+plan.atConstants
	for n, reg := range p.registers {
		lanes := s.values[n][:]
		if !reg.IsVGPR() {
			lanes = lanes[:1]
		}
		for lane := range lanes {
			switch bits := s.random.Uint64(); {
			case isPlain || isDirected:
				lanes[lane] = uint32(bits)
			case isAtConstants:
				lanes[lane] = p.atConstant((number-numPlainSamples)*len(lanes)+lane, reg)
			case isExtreme(number, lane):
				lanes[lane] = extremeWords[bits%uint64(len(extremeWords))]
			default:
				lanes[lane] = s.edgeValue(p, bits, n, lane)
			}
		}
	}
	exec := s.exec(p)
	if plan.thin && !isAtConstants && exec&(exec-1) != 0 {
		bits := s.random.Uint64()
		exec &= uint32(bits & (bits >> 32))
	}
	if isDirected {
		exec = allLanes
		s.direct(p, number-plan.general, plan.stride)
	}
	for _, m := range p.matrices {
		exec = allLanes // A WMMA is defined only then.
		m.drawAddend(p, s)
	}
	if p.names[isa.ExecLo] != 0 {
		s.values[p.nameOf(isa.ExecLo)][0] = exec
	}
	if p.names[isa.SCC] != 0 {
		s.values[p.nameOf(isa.SCC)][0] &= 1
	}
	for _, k := range known.bits {
		value := &s.values[k.name][0]
		*value = *value&^k.mask | k.value
	}
	s.inCluster = !known.outsideCluster && number%2 != 0
}

// isExtreme picks the lanes in which every register has one of the extremeWords. A scalar goes with lane 0.
func isExtreme(number, lane int) bool {
	const period = 7
	return (number+lane)%period == 0
}

// exec returns one of several kinds of mask in turn. The first ones are those of the plain samples.
func (s *sample) exec(p *program) uint32 {
	const period = 16
	const (
		randomLanes = numPlainSamples + 2*(iota+1)
		fewLanes
		firstLanes
		lastLanes
		lanesOfConstant
	)
	bits := s.random.Uint64()
	switch s.number % period {
	case oneLaneSample:
		return 1 << ((bits + 5) % machine.NumLanes)
	case someLanesSample:
		return uint32(bits) &^ 1 // Without lane 0, which v_readlane and v_writelane like to use.
	case noLaneSample:
		return 0
	case randomLanes:
		return uint32(bits)
	case fewLanes:
		return uint32(bits & (bits >> 32))
	case firstLanes:
		return allLanes >> (bits % machine.NumLanes)
	case lastLanes:
		return uint32(uint64(allLanes) << (bits % machine.NumLanes))
	case lanesOfConstant:
		if d := dice(bits); len(p.constants) > 0 {
			return d.nearConstant(p)
		}
	}
	return allLanes
}

// direct gives the sources of each conversion the nth set of its edges.
func (s *sample) direct(p *program, n, stride int) {
	for _, c := range p.conversions {
		for lane := range machine.NumLanes {
			edge := (n*machine.NumLanes+lane)*stride + int(s.random.Uint64()%uint64(stride))
			if !c.sources[0].IsVGPR() && lane == 0 {
				edge = int(s.random.Uint64() >> 1) // A scalar would else meet only every 32nd.
			}
			sources := c.Edge(edge%c.NumEdges(), s.random.Uint64())
			for i, o := range c.sources {
				if o.Kind == isa.Register && p.names[o.Reg] != 0 {
					s.values[p.nameOf(o.Reg)][lane] = sources[i]
				}
			}
		}
	}
}

// load starts a machine from the sample.
func (s *sample) load(m *machine.Machine, p *program) {
	memory := machine.Random
	if s.number >= numPlainSamples {
		memory = machine.Edges
	}
	m.Reset(uint64(s.number), memory)
	for n, reg := range p.registers {
		if reg.IsVGPR() {
			m.SetVector(reg, &s.values[n])
		} else {
			m.SetScalar(reg, s.values[n][0])
		}
	}
	status := m.Hardware(ClusterID.Reg)
	if !s.inCluster {
		status &^= clusterIDBits()
	}
	m.SetHardware(ClusterID.Reg, status)
}

// example returns the values of some names in one lane.
func (s *sample) example(p *program, names []name, lane int) Example {
	e := Example{Lane: lane}
	for _, n := range names {
		value := Value{n, s.values[n][0]}
		if reg := p.registers[n]; reg.IsVGPR() {
			e.Lane = max(lane, 0)
			value.Bits = s.values[n][e.Lane]
		} else if reg == isa.ExecLo && !s.mayBlameExec(value.Bits, lane) {
			continue
		}
		e.Values = append(e.Values, value)
	}
	return e
}

// mayBlameExec reports whether EXEC may be the reason for a difference in a lane, and so is worth naming.
func (s *sample) mayBlameExec(exec uint32, lane int) bool {
	isTheOneLane := s.number == oneLaneSample && exec>>max(lane, 0)&1 != 0
	return exec != allLanes && !isTheOneLane
}
