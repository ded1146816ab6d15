package errata

import (
	"math"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

var e5m3 = Erratum{
	Name:    "e5m3",
	Why:     "A0 ignores clamp, and converts as E4M3",
	Ops:     []isa.Op{isa.V_CVT_PK_FP8_F32, isa.V_CVT_SR_FP8_F32, isa.V_CVT_F32_FP8_E64},
	Where:   (*isa.Inst).Clamp,
	Meaning: e5m3Meaning(e5m3Rules{nearest: nearestCodes, stochastic: stochasticCodes, modifiers: true}),
	Remains: whyDeclined,
}

// nearestCodes rounds to nearest even. A negative number gives 0, and one that is too large the largest code.
// Nothing public says that B0 does so to the last bit, and comgr rounds through f16, and ties upward above f16's range.
func nearestCodes(bits uint32, _ bool) codes {
	bits = notNegative(bits)
	if bits == f32Infinity {
		return codes{e5m3Largest, e5m3NaN, e5m3NaN}
	}
	code := e5m3Code(bits)
	comgr := math.RoundToEven(viaF16(code))
	if math.Float32frombits(bits) >= pastF16 {
		comgr = math.Floor(code + 0.5)
	}
	return limited(e5m3Largest, math.RoundToEven(code), comgr, comgr)
}

// stochasticCodes adds the noise below the last bit that is kept, and truncates.
// Among the subnormals that bit may be taken as the result's or as the source's.
// comgr rounds the sum to f16 first, and makes 0xfc of a sum that is no longer a number.
func stochasticCodes(bits, noise uint32, _ bool) codes {
	bits, noise = notNegative(bits), noise>>(32-droppedBits)
	sum := bits + noise
	if sum >= f32Infinity {
		return codes{e5m3Largest, e5m3NaN, 0xfc}
	}
	comgr := e5m3Code(sum)
	if math.Float32frombits(sum) < pastF16 {
		comgr = viaF16(comgr)
	}
	byResult := e5m3Code(bits) + float64(noise)/(1<<droppedBits)
	return limited(e5m3Largest, math.Floor(e5m3Code(sum)), math.Floor(byResult), math.Floor(comgr))
}

// pastF16 is the first power of two that f16, which has E5M3's bias, cannot hold.
const pastF16 = 65536

// viaF16 rounds a fractional code to f16's seven more bits.
func viaF16(code float64) float64 { return math.RoundToEven(code*128) / 128 }

func notNegative(bits uint32) uint32 {
	if bits&f32Sign != 0 {
		return 0
	}
	return bits
}
