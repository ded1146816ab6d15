package isa

// A CachePolicy holds the cache and scope bits of a memory instruction.
type CachePolicy struct {
	// Hint is the th field. In an atomic its lowest bit asks for the old value.
	Hint uint8
	// Scope is 0 for the compute unit, 1 for SE, 2 for DEV and 3 for SYS.
	Scope       uint8
	NonVolatile bool
}

// CachePolicy returns the policy of a scalar or vector memory instruction. DS has none.
func (in Inst) CachePolicy() CachePolicy {
	switch in.Family {
	case SMEM:
		return CachePolicy{Hint: in.field(0, 23, 2), Scope: in.field(0, 21, 2), NonVolatile: in.flag(0, 20)}
	case Flat, Scratch, Global, Buffer, Tensor:
		return CachePolicy{Hint: in.field(1, 20, 3), Scope: in.field(1, 18, 2), NonVolatile: in.flag(0, 7)}
	}
	return CachePolicy{}
}

// ScaleOffset reports whether the offset in a register counts elements of the access's size, not bytes.
func (in Inst) ScaleOffset() bool {
	switch in.Family {
	case SMEM:
		return in.flag(1, 24)
	case Flat, Scratch, Global:
		return in.flag(1, 16)
	}
	return false
}

// BufferFlags says how a buffer instruction uses its VGPRs.
type BufferFlags struct {
	// Index is idxen and Offset is offen. With both, VAddr holds the index and then the offset.
	Index, Offset bool
	// Status is tfe: a register after the data receives the status of the fetch.
	Status bool
}

// BufferFlags returns the flags of an instruction of the Buffer family.
func (in *Inst) BufferFlags() BufferFlags {
	return BufferFlags{Index: in.flag(1, 31), Offset: in.flag(1, 30), Status: in.flag(0, 22)}
}

// atomicReturns tests the lowest bit of the hint.
func (in *Inst) atomicReturns() bool { return in.flag(1, 20) }

// scratchHasVAddr tests the sve bit.
func (in *Inst) scratchHasVAddr() bool { return in.flag(1, 17) }

// hasScalarBase reports whether the saddr field of a flat or global instruction names registers.
func (in *Inst) hasScalarBase() bool { return uint32(in.field(0, 0, 7)) != codeNull }

// field returns at most eight bits of a word.
func (in *Inst) field(word, shift, bits uint8) uint8 {
	return uint8(in.Words[word] >> shift & (1<<bits - 1))
}

func (in *Inst) flag(word, shift uint8) bool { return in.field(word, shift, 1) != 0 }
