package isa

// indexedMoves has the plain move for each opcode that adds M0 to the number of its source, its destination or both.
var indexedMoves = map[Op]struct {
	plain       Op
	source, dst bool
}{
	S_MOVRELS_B32:  {plain: S_MOV_B32, source: true},
	S_MOVRELS_B64:  {plain: S_MOV_B64, source: true},
	S_MOVRELD_B32:  {plain: S_MOV_B32, dst: true},
	S_MOVRELD_B64:  {plain: S_MOV_B64, dst: true},
	V_MOVRELS_B32:  {plain: V_MOV_B32, source: true},
	V_MOVRELD_B32:  {plain: V_MOV_B32, dst: true},
	V_MOVRELSD_B32: {plain: V_MOV_B32, source: true, dst: true},
}

// Unindexed returns the plain move, at the same address, that does what in does when M0 holds index.
// It fails for any other instruction, for one with modifiers, and for a register that no move in mode m can name.
func (in Inst) Unindexed(index uint32, m Mode) (Inst, bool) {
	move, isIndexed := indexedMoves[in.Op.Base()]
	if !isIndexed {
		return Inst{}, false
	}
	source, dst := in.Operand(Src0, m), in.Operand(Dst, m)
	_, isDPP := in.DPP()
	hasModifier := isDPP || source.Neg || source.Abs || in.Clamp() || in.OMod() != 0
	if hasModifier || move.source && !source.advance(index) || move.dst && !dst.advance(index) {
		return Inst{}, false
	}
	plain := Encode(move.plain, dst, source)
	plain.Addr = in.Addr
	return plain, true
}

// advance adds an index to a register's number, unless that would leave its bank or the SGPRs, or misalign a pair.
func (o *Operand) advance(index uint32) bool {
	end := uint64(S0) + NumSGPRs
	if o.IsVGPR() {
		end = uint64(o.Reg/BankSize+1) * BankSize
	}
	if o.Kind != Register || uint64(o.Reg)+uint64(index)+uint64(o.Width) > end || index%uint32(o.Width) != 0 {
		return false
	}
	o.Reg += Reg(index)
	return true
}
