package isa

import "strconv"

// Addr is a virtual address in a code object, as opposed to a file offset.
type Addr uint64

// String returns the address in hexadecimal, as in 0x1a00.
func (a Addr) String() string { return "0x" + strconv.FormatUint(uint64(a), 16) }
