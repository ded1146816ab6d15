package equivalence

import (
	"slices"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/amdgpu/machine"
)

// A program is a listing that is ready to run.
type program struct {
	*listing
	in, out code
	// constants has the literals and offsets of both sides. One of 64 bits is there whole, and so is its high word.
	constants   []uint64
	conversions []*conversionLine
	matrices    []*matrixLine
	// computes says that some line does more than move data, and usesLanes that some line has a VGPR.
	computes, usesLanes bool
	// hasOpaque says that a line which is not only moved has no description.
	hasOpaque bool
}

// code is one side of a program.
type code struct {
	side       Side
	operations []operation
	// writer has, for each name, the last line that writes it or None, and writers counts those lines.
	writer, writers []int
}

// An operation is a line that is ready to run.
type operation struct {
	*line
	plain   machine.Step
	meaning *Meaning
	// At most one of these two stands in for plain.
	conversion *conversionLine
	matrix     *matrixLine
	// opaque says that the instruction has no description, and runs as an unknown function.
	opaque bool
	// after has the lines whose results it reads.
	after []int
	// overwritten has the names that it reads, and that an earlier line has written.
	overwritten []name
}

// changesExec reports whether the output writes EXEC.
func (p *program) changesExec() bool {
	return p.names[isa.ExecLo] != 0 && p.out.writer[p.nameOf(isa.ExecLo)] != None
}

func compile(l *listing, meaningOf func(*isa.Inst) *Meaning) *program {
	p := &program{listing: l}
	p.in = p.compileColumn(Input, &l.input, meaningOf)
	p.out = p.compileColumn(Output, &l.output, meaningOf)
	p.usesLanes = slices.ContainsFunc(l.registers, isa.Reg.IsVGPR)
	return p
}

func (p *program) compileColumn(side Side, col *column, meaningOf func(*isa.Inst) *Meaning) code {
	names := len(p.registers)
	c := code{side, make([]operation, len(col.lines)), slices.Repeat([]int{None}, names), make([]int, names)}
	for i := range col.lines {
		op := &c.operations[i]
		op.line = &col.lines[i]
		if op.role == own || op.role == moved {
			p.prepare(op, side, meaningOf(op.inst))
		}
		p.computes = p.computes || op.role >= forkTaken
		for reg := range op.reads() {
			if n := p.nameOf(reg); c.writer[n] != None {
				op.after = append(op.after, c.writer[n])
				op.overwritten = append(op.overwritten, n)
			}
		}
		for reg := range op.writes() {
			c.writer[p.nameOf(reg)] = i
			c.writers[p.nameOf(reg)]++
		}
	}
	return c
}

func (p *program) prepare(op *operation, side Side, meaning *Meaning) {
	op.meaning = meaning
	p.computes = p.computes || !onlyMoves(op.inst)
	p.noteConstants(op.inst)
	if meaning != nil && meaning.Conversion != nil {
		op.conversion = newConversionLine(meaning.Conversion, op.inst, op.mode)
	}
	op.matrix = newMatrixLine(op.inst, op.mode)
	switch {
	case op.conversion != nil && side == Input:
		p.conversions = append(p.conversions, op.conversion)
	case op.matrix != nil && side == Input:
		p.matrices = append(p.matrices, op.matrix)
	case op.conversion == nil && op.matrix == nil:
		var err error
		if op.plain, err = machine.Compile(*op.inst, op.mode); err != nil {
			op.plain, op.opaque = machine.Opaque(*op.inst, op.mode), true
			p.hasOpaque = p.hasOpaque || op.role == own
		}
	}
}

// onlyMoves reports whether an instruction treats all values alike, so that a few random samples show all that it does.
func onlyMoves(in *isa.Inst) bool {
	switch in.Op.Base() {
	case isa.S_MOV_B32, isa.S_MOV_B64, isa.V_MOV_B32, isa.V_MOV_B64:
		return true
	}
	return in.Op.IsMatrix() || AccessesMemory(in)
}

// AccessesMemory reports whether an instruction is of a memory family.
func AccessesMemory(in *isa.Inst) bool { return in.Family == isa.SMEM || in.Family >= isa.DS }

func (p *program) noteConstants(in *isa.Inst) {
	note := func(value uint64) {
		if !slices.Contains(p.constants, value) {
			p.constants = append(p.constants, value)
		}
	}
	x, y, isDual := in.Halves()
	if isDual {
		in = &x
	}
	for role := isa.Src0; role <= isa.Src2; role++ {
		for _, o := range [...]isa.Operand{in.Operand(role, 0), y.Operand(role, 0)} {
			if o.Kind == isa.Constant || o.Kind == isa.Literal {
				note(o.Value)
			}
			if high := o.Value >> 32; high != 0 {
				note(high)
			}
		}
	}
	if in.Family == isa.SOPK {
		note(uint64(int16(in.Imm())))
	}
	if offset := in.Offset(); offset != 0 {
		note(uint64(offset))
	}
}

// sourcesOf returns the names on whose first values a line of the input or one of the output depends.
func (p *program) sourcesOf(inLine, outLine int) (names []name) {
	collect := func(c *code, last int) {
		for _, i := range c.ancestors(last) {
			op := &c.operations[i]
			for reg := range op.reads() {
				if n := p.nameOf(reg); !slices.Contains(op.overwritten, n) && !slices.Contains(names, n) {
					names = append(names, n)
				}
			}
		}
	}
	collect(&p.in, inLine)
	collect(&p.out, outLine)
	return names
}

// ancestors returns a line and all whose results it depends on, in order. None has no ancestors.
func (c *code) ancestors(last int) []int {
	if last == None {
		return nil
	}
	needed := make([]bool, last+1)
	needed[last] = true
	var list []int
	for i := last; i >= 0; i-- {
		if needed[i] {
			list = append(list, i)
			for _, earlier := range c.operations[i].after {
				needed[earlier] = true
			}
		}
	}
	slices.Reverse(list)
	return list
}
