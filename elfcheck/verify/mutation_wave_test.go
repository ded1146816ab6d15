package verify_test

import (
	"hash/maphash"
	"strings"

	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/amdgpu/machine"
)

// A simulator runs whole kernels, to tell harmful mutants from others without the verifier's help.
type simulator struct {
	machine.Machine
	steps    map[stepKey]machine.Step
	hashSeed maphash.Seed
}

type stepKey struct {
	words [4]uint32
	mode  isa.Mode
}

// An outcome is what can be seen of one run from outside.
type outcome struct {
	// effects sums the hashes of the stores, so their order does not count.
	effects uint64
	ended   bool
}

func newSimulator() *simulator {
	return &simulator{steps: map[stepKey]machine.Step{}, hashSeed: maphash.MakeSeed()}
}

const simulatedRuns = 12

// outcomes runs each kernel on several sets of random registers, arguments and memory.
func (s *simulator) outcomes(f *codeobj.File) (list []outcome) {
	for i := range simulatedRuns * len(f.Kernels) {
		list = append(list, s.outcome(f, i))
	}
	return list
}

// outcome returns one of the outcomes.
func (s *simulator) outcome(f *codeobj.File, i int) outcome {
	kernel, seed := i%len(f.Kernels), i/len(f.Kernels)
	return s.run(f, f.Kernels[kernel].Entry, uint64(seed))
}

// differs reports whether an object has other outcomes than those given.
func (s *simulator) differs(f *codeobj.File, want []outcome) bool {
	for i := range want {
		if s.outcome(f, i) != want[i] {
			return true
		}
	}
	return false
}

func (s *simulator) run(f *codeobj.File, pc isa.Addr, seed uint64) (result outcome) {
	const mostSteps = 1000
	s.start(f, seed)
	mode := isa.Mode(0)
	for range mostSteps {
		in, err := instructionAt(f, pc)
		if err != nil || in.Flow() == isa.Stop {
			result.ended = in.Op == isa.S_ENDPGM
			break
		}
		pc, mode = s.step(in, mode), in.NextMode(mode)
	}
	for _, access := range s.Log() {
		if access.Kind != machine.Load && access.Space != machine.Scratch {
			result.effects += maphash.Comparable(s.hashSeed, access)
		}
	}
	return result
}

// start sets up a wave, and loads the object's data.
func (s *simulator) start(f *codeobj.File, seed uint64) {
	const clusterRegister = 28
	s.Reset(seed, machine.Random)
	s.SetScalar(isa.ExecLo, ^uint32(0))
	s.SetHardware(isa.HwregMode, 0)
	if seed%2 == 0 {
		s.SetHardware(clusterRegister, 0)
	}
	for _, name := range []string{".rodata", ".data"} {
		if section := f.Section(name); section != nil {
			s.Poke(machine.Global, 0, uint64(section.Addr), section.Data)
		}
	}
	for _, r := range f.Relocations {
		s.Poke(machine.Global, 0, uint64(r.Place), le.AppendUint64(nil, uint64(r.Symbol.Value)+uint64(r.Addend)))
	}
}

func instructionAt(f *codeobj.File, addr isa.Addr) (isa.Inst, error) {
	for i := range f.Sections {
		if s := &f.Sections[i]; s.Executable() && s.Holds(addr, 4) && addr%4 == 0 {
			return isa.Decode(s.Data[addr-s.Addr:], addr)
		}
	}
	return isa.Inst{}, isa.ErrTruncated
}

// step runs one instruction, and returns the address of the next.
func (s *simulator) step(in isa.Inst, mode isa.Mode) isa.Addr {
	target, _ := in.Target()
	switch in.Flow() {
	case isa.Branch:
		return target
	case isa.CondBranch:
		if taken, _ := s.Taken(in); taken {
			return target
		}
	case isa.IndirectJump:
		return s.pair(in.Operand(isa.Src0, mode))
	case isa.IndirectCall:
		target = s.pair(in.Operand(isa.Src0, mode))
		fallthrough
	case isa.Call:
		s.setPair(in.Operand(isa.Dst, mode), in.End())
		return target
	default:
		if in.Op == isa.S_GET_PC_I64 {
			s.setPair(in.Operand(isa.Dst, mode), in.End())
		} else if !isOnlyTiming(in) {
			s.Run(s.compile(in, mode))
		}
	}
	return in.End()
}

func isOnlyTiming(in isa.Inst) bool {
	return in.Op == isa.S_NOP || in.Op == isa.S_DELAY_ALU || in.Op == isa.S_CLAUSE || strings.HasPrefix(in.Mnemonic(), "s_wait_")
}

func (s *simulator) compile(in isa.Inst, mode isa.Mode) machine.Step {
	key := stepKey{in.Words, mode}
	step, known := s.steps[key]
	if !known {
		var err error
		if step, err = machine.Compile(in, mode); err != nil {
			step = machine.Opaque(in, mode)
		}
		s.steps[key] = step
	}
	return step
}

func (s *simulator) pair(o isa.Operand) isa.Addr {
	if o.Kind != isa.Register || !o.Reg.IsSGPR() {
		return 0
	}
	return isa.Addr(s.Scalar(o.Reg+1))<<32 | isa.Addr(s.Scalar(o.Reg))
}

func (s *simulator) setPair(o isa.Operand, value isa.Addr) {
	if o.Reg != isa.Null {
		s.SetScalar(o.Reg, uint32(value))
		s.SetScalar(o.Reg+1, uint32(value>>32))
	}
}
