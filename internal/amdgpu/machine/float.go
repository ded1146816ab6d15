package machine

import (
	"math"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// FromF16 returns the number that the bits of an f16 stand for.
func FromF16(bits uint16) float64 { return f16.float(uint64(bits)) }

// ToF16 returns the bits of the nearest f16, or of the even one in a tie.
func ToF16(v float64) uint16 { return uint16(f16.round(v, nearestEven)) }

// A Float is a place where a step leaves the result of float arithmetic. The
// machine makes every NaN there the default one, where hardware may keep a payload.
type Float struct {
	// Reg is the register, or the first of a pair. The result has Bits bits, from bit Shift.
	Reg         isa.Reg
	Shift, Bits uint8

	format format
}

// Floats returns the places where s leaves floats that it has computed or converted.
func (s Step) Floats() []Float { return s.floats }

// IsNaN reports whether the place holds a NaN. The lane matters only in a VGPR.
func (f Float) IsNaN(m *Machine, lane int) bool {
	bits := uint64(m.Lane(f.Reg, lane))
	if f.Bits == 64 {
		bits |= uint64(m.Lane(f.Reg+1, lane)) << 32
	}
	return math.IsNaN(f.format.float(bits >> f.Shift))
}
