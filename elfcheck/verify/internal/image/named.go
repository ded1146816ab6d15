package image

import (
	"sort"

	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A naming is the registers of one kind that some code names.
type naming struct {
	regs isa.RegSet
	// possible has those too that an instruction could use whose operands are not known.
	possible isa.RegSet
}

// A namingKey is a function, or nil for all the code, and a kind of register. Scalars need no bank modes.
type namingKey struct {
	fn      *codeobj.Function
	vectors bool
}

// Names reports whether some reachable instruction names a register.
func (m *Image) Names(reg isa.Reg) bool { return m.naming(namingKey{nil, reg.IsVGPR()}).regs.Has(reg) }

// FunctionNames reports whether the function that holds addr names a register.
func (m *Image) FunctionNames(addr isa.Addr, reg isa.Reg) bool {
	return m.naming(namingKey{m.Function(addr), reg.IsVGPR()}).regs.Has(reg)
}

func (m *Image) naming(key namingKey) *naming {
	if found := m.namings[key]; found != nil {
		return found
	}
	blocks := m.blocks
	if key.fn != nil {
		blocks = blocks[:sort.Search(len(blocks), func(i int) bool { return blocks[i].Addr >= key.fn.End })]
		blocks = blocks[sort.Search(len(blocks), func(i int) bool { return blocks[i].Addr >= key.fn.Addr }):]
	}
	if len(m.namings) == 0 {
		m.named = isa.NewMemo[*naming](m.CodeSize())
	}
	found := &naming{}
	for i := range blocks {
		m.addNamed(found, &blocks[i], key.vectors)
	}
	found.possible.Union(&found.regs)
	m.namings[key] = found
	return found
}

func (m *Image) addNamed(found *naming, b *Block, vectors bool) {
	var in isa.Inst
	code, modes := m.Code(b.Addr), OnlyMode(0)
	if vectors {
		modes = m.Modes(b.Addr)
	}
	for addr := b.Addr; addr < b.End(); addr = in.End() {
		in.Read(code[addr-b.Addr:], addr)
		mode := modes.Single()
		if addedTo, known := m.named.Find(&in, mode); !known || *addedTo != found {
			*addedTo = nil
			if m.addRegisters(found, &in, modes) && mode != isa.UnknownMode {
				*addedTo = found
			}
		}
		if vectors {
			modes = nextModes(&in, modes)
		}
	}
}

// addRegisters adds those of one instruction, and reports whether they follow from its encoding and modes alone.
func (m *Image) addRegisters(found *naming, in *isa.Inst, modes Modes) (fromEncoding bool) {
	var buf [16]isa.Access
	isVague := m.liveness.traitsOf(in.Op)&vagueOperands != 0
	if isVague {
		modes = m.Modes(in.Addr)
	}
	for mode := range modes.All() {
		accesses, exact := m.accesses(buf[:0], in, mode)
		set := &found.regs
		if !exact {
			set = &found.possible
		}
		for _, a := range accesses {
			set.Add(a.Reg, int(a.Count))
		}
	}
	return !isVague
}
