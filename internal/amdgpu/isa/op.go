package isa

import (
	"sort"
	"strings"
)

// An Op is an opcode in one encoding: V_ADD_F32 and V_ADD_F32_E64 differ.
type Op uint16

// NumOps is one more than the last Op.
const NumOps = len(rows)

// A row describes an Op.
type row struct {
	name        string // as llvm-objdump prints it
	mnemonicLen uint8
	family      Family
	opcode      uint16
	base        Op
	form        uint16 // index into forms
	traits      trait
}

type trait uint16

const (
	readsSCC trait = 1 << iota
	writesSCC
	readsExec
	writesExec
	wideExec // exec_hi too
	readsVCC
	readsM0
	indexed // M0 is added to a register number
	matrix
	hasFormats // the widths of A and B depend on format fields
	atomic     // returns a value only when asked to
	signedLiteral
	doubleLiteral // a 32-bit literal is the high half of a 64-bit operand
	hexImmediate
	noImmediate
)

func (op Op) is(t trait) bool { return rows[op].traits&t != 0 }

func (op Op) args() []arg { return forms[rows[op].form] }

// String returns the name that llvm-objdump prints, such as v_add_f32_e32.
func (op Op) String() string {
	if op == Unknown {
		return "unknown"
	}
	return rows[op].name
}

// Mnemonic returns the name without _e32 or _e64, or "" for Unknown.
func (op Op) Mnemonic() string { return rows[op].name[:rows[op].mnemonicLen] }

// Base returns the Op that stands for all encodings of one operation:
// V_ADD_F32 for itself, for V_ADD_F32_E64 and for a half v_dual_add_f32.
func (op Op) Base() Op { return rows[op].base }

func (op Op) hasTruthTable() bool { return strings.Contains(op.Mnemonic(), "_bitop") }

// IsMatrix reports whether op is a WMMA or SWMMAC, scaled or not.
func (op Op) IsMatrix() bool { return op.is(matrix) }

// Lookup returns every encoding of a mnemonic, or only one if the name ends in
// _e32 or _e64. It returns nil for a name that the table lacks.
func Lookup(name string) []Op {
	mnemonic := strings.TrimSuffix(strings.TrimSuffix(name, "_e32"), "_e64")
	const first = V_DUAL + 1
	op := first + Op(sort.Search(len(rows)-int(first), func(i int) bool { return (first + Op(i)).Mnemonic() >= mnemonic }))
	var ops []Op
	for ; int(op) < len(rows) && op.Mnemonic() == mnemonic; op++ {
		if name == mnemonic || name == rows[op].name {
			ops = append(ops, op)
		}
	}
	return ops
}
