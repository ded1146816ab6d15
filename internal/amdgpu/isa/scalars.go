package isa

// Scalars is a set of scalar registers, for analyses that keep one for every
// block of a large program. Bit n is S0+n, but SCC takes the place of Null.
type Scalars struct{ Lo, Hi uint64 }

// ScalarRun returns the n registers that start at first, or SCC alone.
func ScalarRun(first Reg, n int) Scalars {
	if n > 64 {
		return shortScalarRun(first, 64).Or(ScalarRun(first+64, n-64))
	}
	return shortScalarRun(first, n)
}

// shortScalarRun is ScalarRun for at most 64 registers, and small enough to be inlined.
func shortScalarRun(first Reg, n int) Scalars {
	if first == SCC {
		first = Null
	}
	// A shift by 64 or more, as by a difference that wraps, gives zero.
	at, run := uint(first-S0), uint64(1)<<uint(n)-1
	return Scalars{run << at, run<<(at-64) | run>>(64-at)}
}

// Or returns the union.
func (s Scalars) Or(t Scalars) Scalars { return Scalars{s.Lo | t.Lo, s.Hi | t.Hi} }

// Minus returns s without the registers of t.
func (s Scalars) Minus(t Scalars) Scalars { return Scalars{s.Lo &^ t.Lo, s.Hi &^ t.Hi} }

// Meets reports whether s and t share a register.
func (s Scalars) Meets(t Scalars) bool { return s.Lo&t.Lo|s.Hi&t.Hi != 0 }

// Has reports whether r is in s.
func (s Scalars) Has(r Reg) bool { return s.Meets(shortScalarRun(r, 1)) }

// Scalars returns the scalar registers of Regs, several times faster.
func (in *Inst) Scalars() (reads, writes Scalars) {
	row := &rows[in.Op]
	if in.Op <= V_DUAL || row.traits&indexed != 0 {
		return in.scalarsOfAccesses()
	}
	args := forms[row.form]
	for i := range args {
		a := &args[i]
		if a.class == vectorField {
			continue
		}
		// A field that selects DPP names no scalar, and neither does the word that it stands for.
		code := in.bitsOf(a)
		if a.class != sourceField {
			code = in.code(a)
		}
		if !involvesScalar(code) {
			continue
		}
		// The special registers have special cases, and a matrix's width depends on its format.
		pastVCC, maybeMatrix := code+uint32(a.width) > codeTTMP0, a.width > 2 && in.Family.IsVALU()
		if pastVCC || maybeMatrix {
			return in.scalarsOfAccesses()
		}
		run := shortScalarRun(scalarRegister(code, a.width), int(a.width))
		if a.role > SDst || a.flags&(tied|half) != 0 {
			reads = reads.Or(run)
		}
		if a.role <= SDst || a.flags&tied != 0 {
			writes = writes.Or(run)
		}
	}
	// Each trait is one bit, which a division moves to the bottom.
	implicit := func(t trait, r Reg) uint64 { return uint64(row.traits&t/t) << (r - S0 - 64) }
	reads.Hi |= implicit(readsSCC, Null) | implicit(readsExec, ExecLo) | implicit(wideExec, ExecHi)
	reads.Hi |= implicit(readsVCC, VCCLo) | implicit(readsM0, M0)
	writes.Hi |= implicit(writesSCC, Null) | implicit(writesExec, ExecLo) | implicit(wideExec, ExecHi)
	return reads, writes
}

// involvesScalar reports whether an operand code names a scalar register, or a condition on one.
func involvesScalar(code uint32) bool {
	if code < codeZero {
		return code != codeNull
	}
	return SrcVCCZ <= code && code <= codeSCC
}

func (in *Inst) scalarsOfAccesses() (reads, writes Scalars) {
	var buf [12]Access
	for _, a := range in.AppendAccesses(buf[:0], 0) {
		if a.Reg.IsVGPR() {
			continue
		}
		run := ScalarRun(a.Reg, int(a.Count))
		if a.Reg+Reg(a.Count) > SCC {
			run = run.Or(ScalarRun(SCC, 1))
		}
		if a.Read {
			reads = reads.Or(run)
		}
		if a.Write {
			writes = writes.Or(run)
		}
	}
	return reads, writes
}
