package errata

import (
	"github.com/hotlit/hotlit/elfcheck/verify/internal/equivalence"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/amdgpu/machine"
)

var dsAddTID = Erratum{
	Name:    "ds-addtid",
	Why:     "A0 reads only 16 bits of m0",
	Ops:     []isa.Op{isa.DS_LOAD_ADDTID_B32, isa.DS_STORE_ADDTID_B32},
	Meaning: &equivalence.Meaning{Defined: staysWithin20Bits},
	Remains: whyDeclined,
}

// staysWithin20Bits leaves out the addresses near the end of M0's 20 bits.
// Whether a sum wraps there is not known, and no LDS is that large.
func staysWithin20Bits(m *machine.Machine) bool {
	const m0Bits, largestOffset, bytesPerLane = 1<<20 - 1, 0xffff, 4
	return m.Scalar(isa.M0)&m0Bits <= m0Bits-largestOffset-bytesPerLane*machine.NumLanes
}
