package isa

import "slices"

// Mnemonics returns every mnemonic that the table has, in order.
func Mnemonics() []string {
	var names []string
	for op := V_DUAL + 1; int(op) < len(rows); op++ {
		names = append(names, op.Mnemonic())
	}
	return slices.Compact(names)
}
