package builtin

import (
	"fmt"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// vgprs returns n VGPRs that the replacement can overwrite. They may lie anywhere.
func (s *site) vgprs(n int) ([]isa.Operand, error) {
	operands := make([]isa.Operand, n)
	for i := range operands {
		first, ok := s.freeVGPRs(1, isa.NumVGPRs)
		if !ok {
			return nil, fmt.Errorf("it needs %d VGPRs, but there is no room for more and only %d are provably dead", n, i)
		}
		operands[i] = first.Operand()
	}
	return operands, nil
}

// A loan is a live register that serves as scratch while a VGPR keeps its value.
type loan struct{ borrowed, keeper isa.Operand }

// vgprRun returns a tuple of n VGPRs below the register end that the replacement can
// overwrite. If no such run is free it borrows one, which is put back after the replacement.
func (s *site) vgprRun(n, end int) (isa.Operand, error) {
	first, ok := s.freeVGPRs(n, end)
	if !ok {
		var err error
		if first, err = s.borrowVGPRs(n, end); err != nil {
			return isa.Operand{}, err
		}
	}
	run := first.Operand()
	run.Width = uint8(n)
	return run, nil
}

func (s *site) borrowVGPRs(n, end int) (isa.Reg, error) {
	keepers, err := s.vgprs(n)
	if err != nil {
		return 0, err
	}
	room := s.scratch.vectorRoom(s.scratch.scope(s.original.Addr))
	first, ok := s.takeRun(room.allocated, n, end)
	if !ok {
		return 0, fmt.Errorf("it needs %d adjacent VGPRs, and the kernel has none beside the operands", n)
	}
	for i, keeper := range keepers {
		borrowed := (first + isa.Reg(i)).Operand()
		s.op(isa.V_MOV_B32, keeper, borrowed)
		s.loans = append(s.loans, loan{borrowed, keeper})
	}
	return first, nil
}

func (s *site) repayLoans() {
	for _, l := range s.loans {
		if l.borrowed.IsVGPR() {
			s.op(isa.V_MOV_B32, l.borrowed, l.keeper)
		} else {
			s.op(isa.V_READLANE_B32, l.borrowed, l.keeper, imm(parkingLane))
		}
	}
}

// unnamedVGPRs looks above the kernel's allocation if its workgroup still fits, else for
// registers that are unused within it. Unused ones come first if growing would take bank switches.
func (s *site) unnamedVGPRs(n, end int) (isa.Reg, bool) {
	room := s.scratch.vectorRoom(s.scratch.scope(s.original.Addr))
	if first, ok := s.takeRun(room.growth, n, min(end, isa.BankSize)); ok {
		return first, true
	}
	return s.takeRun(room.unnamed(), n, end)
}

// freeVGPRs prefers registers that no code names to dead ones.
func (s *site) freeVGPRs(n, end int) (isa.Reg, bool) {
	if first, ok := s.unnamedVGPRs(n, end); ok {
		return first, true
	}
	room := s.scratch.vectorRoom(s.scratch.scope(s.original.Addr))
	free := room.unnamed()
	for _, t := range [...]trust{wary, trusting} {
		free.Union(without(room.allocated, s.scratch.liveVectors(&s.original, t)))
		if first, ok := s.takeRun(free, n, end); ok {
			return first, true
		}
	}
	return 0, false
}

// takeRun claims the lowest n adjacent candidates below end. A tuple starts on an even register, and stays in one bank.
func (s *site) takeRun(candidates isa.RegSet, n, end int) (isa.Reg, bool) {
	if s.vectorsTaken.IsEmpty() {
		reads, writes := s.original.Regs(s.mode)
		s.vectorsTaken = reads
		s.vectorsTaken.Union(&writes)
	}
	candidates.Subtract(&s.vectorsTaken)
	var first isa.Reg
	length := 0
	for r := range candidates.All() {
		if int(r) >= end {
			break
		}
		if r != first+isa.Reg(length) || r.Bank() != first.Bank() {
			length = 0
		}
		if length == 0 && n > 1 && r%2 != 0 {
			continue
		}
		if length == 0 {
			first = r
		}
		if length++; length == n {
			s.claimVGPRs(first, n)
			return first, true
		}
	}
	return 0, false
}

func (s *site) claimVGPRs(first isa.Reg, n int) {
	s.vectorsTaken.Add(first, n)
	sc := s.scratch.scope(s.original.Addr)
	// The counts of a kernel that has no company cover what its code names.
	if last := first + isa.Reg(n-1); sc.only == nil || !sc.vectors.named.Has(last) {
		sc.needs.vgprs = max(sc.needs.vgprs, int(last)+1)
	}
}
