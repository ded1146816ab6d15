package isa

// A MatrixFormat is the element type of a matrix in an f8f6f4 WMMA.
type MatrixFormat uint8

// The formats.
const (
	FP8 MatrixFormat = iota
	BF8
	FP6
	BF6
	FP4
)

func (f MatrixFormat) width() uint8 {
	switch f {
	case FP6, BF6:
		return 12
	case FP4:
		return 8
	}
	return 16
}

// MatrixFormats returns the formats of A and B in an f8f6f4 WMMA, scaled or not.
func (in *Inst) MatrixFormats() (a, b MatrixFormat) {
	w0, w1 := in.matrixWords()
	return MatrixFormat(w0 >> 11 & 7), MatrixFormat(w0>>12&4 | w1>>27&3)
}

// matrixWords skips the prefix of a scaled WMMA.
func (in *Inst) matrixWords() (w0, w1 uint32) {
	if in.Family == VOP3PX2 {
		return in.Words[2], in.Words[3]
	}
	return in.Words[0], in.Words[1]
}
