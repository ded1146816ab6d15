package isa

// An Access is a run of registers that an instruction reads, writes, or both.
type Access struct {
	Reg         Reg
	Count       uint16
	Read, Write bool
}

// Regs returns the physical registers that in reads and writes in mode m.
//
// Whatever may keep part of its old value is in both sets: a partial,
// conditional or accumulating write, every bank in UnknownMode, and all that an
// unknown or M0-indexed opcode could reach. So the registers in writes but not
// in reads are surely overwritten, a VGPR in the lanes that EXEC enables.
// A call's sets leave out the callee.
func (in *Inst) Regs(m Mode) (reads, writes RegSet) {
	in.AddRegs(&reads, &writes, m)
	return reads, writes
}

// AddRegs adds the registers of Regs to two sets, and so spares a copy of them.
func (in *Inst) AddRegs(reads, writes *RegSet, m Mode) {
	var buf [12]Access
	for _, a := range in.AppendAccesses(buf[:0], m) {
		if a.Read {
			reads.Add(a.Reg, int(a.Count))
		}
		if a.Write {
			writes.Add(a.Reg, int(a.Count))
		}
	}
}

// AppendAccesses appends the runs that make up Regs, which may overlap.
// It is the faster of the two.
func (in *Inst) AppendAccesses(list []Access, m Mode) []Access {
	switch {
	case in.Op == V_DUAL:
		x, y, _ := in.halfOps()
		return in.appendKnown(in.appendKnown(list, x, m), y, m)
	case in.Op == Unknown:
		return in.appendPossible(list)
	case in.Op.is(indexed) && in.Family.IsScalar():
		return append(in.appendKnown(list, in.Op, m), Access{S0, uint16(Null - S0), true, true})
	case in.Op.is(indexed):
		return append(in.appendKnown(list, in.Op, m), Access{V0, NumVGPRs, true, true})
	}
	return in.appendKnown(list, in.Op, m)
}

// scalarFields lists where a vector instruction can name an SGPR.
var scalarFields = [numFamilies][]struct{ word, shift, bits uint8 }{
	VOP1:    {{0, 0, 9}, {0, 17, 8}},
	VOP2:    {{0, 0, 9}},
	VOPC:    {{0, 0, 9}},
	VOP3:    {{0, 0, 8}, {0, 8, 7}, {1, 0, 9}, {1, 9, 9}, {1, 18, 9}},
	VOP3P:   {{1, 0, 9}, {1, 9, 9}, {1, 18, 9}},
	VOPD:    {{0, 0, 9}, {1, 0, 9}},
	VOPD3:   {{0, 0, 9}, {1, 0, 9}, {1, 24, 8}, {2, 16, 8}},
	Flat:    {{0, 0, 7}},
	Scratch: {{0, 0, 7}},
	Global:  {{0, 0, 7}},
	Buffer:  {{0, 0, 7}, {1, 9, 7}},
}

// appendPossible appends all that an unknown opcode of in's family could touch. The
// vector families cannot index SGPRs, so they reach only those that a field names.
func (in *Inst) appendPossible(list []Access) []Access {
	list = append(list, Access{VCCLo, 2, true, true}, Access{M0, uint16(SCC - M0 + 1), true, true})
	if !in.Family.IsScalar() {
		list = append(list, Access{V0, NumVGPRs, true, true})
	}
	if in.Family.IsScalar() || in.Family == NoFamily || in.Family == Tensor {
		return append(list, Access{S0, uint16(Null - S0), true, true})
	}
	// A field may name a tuple of up to four, which is aligned or else starts at that pair.
	const widest = 4
	for _, f := range scalarFields[in.Family] {
		if code := in.Words[f.word] >> f.shift & (1<<f.bits - 1); code < codeNull {
			list = appendScalars(list, Access{S0 + Reg(code&^(widest-1)), uint16(widest + code&2), true, true})
		}
	}
	return list
}

func (in *Inst) appendKnown(list []Access, op Op, m Mode) []Access {
	row := &rows[op]
	args := forms[row.form]
	fixedWidths := in.Family <= DS && row.traits&hasFormats == 0
	isUsual := m != UnknownMode && !isDPP(in.firstSourceCode())
	for i := range args {
		a := &args[i]
		if !isUsual || a.class > vectorField || a.flags&half != 0 {
			list = in.appendArg(list, a, m)
			continue
		}
		// Nearly every operand needs only this much of appendArg.
		code, width := in.bitsOf(a), a.width
		if a.class == vectorField {
			code += codeV0
		}
		if !fixedWidths {
			width = in.variableWidth(a, code)
		}
		isOutput, isTied := a.role <= SDst, a.flags&tied != 0
		access := Access{Count: uint16(width), Read: !isOutput || isTied, Write: isOutput || isTied}
		switch {
		case width == 0:
		case code >= codeV0:
			access.Reg = Reg(int(code-codeV0) + m.Bank(a.slot)*BankSize)
			list = appendVectors(list, access)
		case code < codeZero:
			access.Reg = scalarRegister(code, width)
			list = appendScalars(list, access)
		case code >= SrcVCCZ:
			list = in.appendArg(list, a, m)
		}
	}
	return appendImplicit(list, row.traits)
}

// appendArg appends the registers of one operand.
func (in *Inst) appendArg(list []Access, a *arg, m Mode) []Access {
	code, width := in.place(a)
	if width == 0 {
		return list
	}
	reg, ok := in.register(a, code, width, m)
	if !ok {
		return appendSpecial(list, code)
	}
	output := a.role <= SDst
	read := !output || a.flags&(tied|half) != 0
	write := output || a.flags&tied != 0
	if !reg.IsVGPR() {
		return appendScalars(list, Access{reg, uint16(width), read, write})
	}
	// DPP leaves alone the lanes that it masks off.
	access := Access{reg, uint16(width), read || isDPP(in.firstSourceCode()), write}
	list = appendVectors(list, access)
	if m == UnknownMode && a.slot != NoSlot {
		list[len(list)-1].Read, access.Read = true, true
		for access.Reg += BankSize; access.Reg < NumVGPRs; access.Reg += BankSize {
			list = appendVectors(list, access)
		}
	}
	return list
}

// appendImplicit appends the registers that an opcode uses with no field to name them.
func appendImplicit(list []Access, t trait) []Access {
	if t&(readsSCC|writesSCC) != 0 {
		list = append(list, Access{SCC, 1, t&readsSCC != 0, t&writesSCC != 0})
	}
	if t&(readsExec|writesExec) != 0 {
		exec := Access{ExecLo, 1, t&readsExec != 0, t&writesExec != 0}
		if t&wideExec != 0 {
			exec.Count = 2
		}
		list = append(list, exec)
	}
	if t&readsVCC != 0 {
		list = append(list, Access{VCCLo, 1, true, false})
	}
	if t&readsM0 != 0 {
		list = append(list, Access{M0, 1, true, false})
	}
	return list
}

func appendSpecial(list []Access, code uint32) []Access {
	switch code {
	case SrcVCCZ:
		return append(list, Access{VCCLo, 1, true, false})
	case SrcExecZ:
		return append(list, Access{ExecLo, 1, true, false})
	}
	return list
}

// appendScalars cuts a tuple short where its kind of register ends.
func appendScalars(list []Access, a Access) []Access {
	switch {
	case a.Reg == Null:
		return list
	case a.Reg < Null:
		a.Count = min(a.Count, uint16(Null-a.Reg))
	default:
		a.Count = max(1, min(a.Count, uint16(SCC-a.Reg)))
	}
	return append(list, a)
}

func appendVectors(list []Access, a Access) []Access {
	a.Count = min(a.Count, uint16(NumVGPRs-a.Reg))
	return append(list, a)
}
