package errata

import "math"

// By rocjitsu's account the conversions ignore the sign, and with it neg and abs, and MODE says what an overflow gives.
var e5m3Magnitude = Erratum{
	Name:    e5m3.Name,
	Why:     e5m3.Why,
	Ops:     e5m3.Ops,
	Where:   e5m3.Where,
	Meaning: e5m3Meaning(e5m3Rules{nearest: nearestMagnitude, stochastic: stochasticMagnitude}),
	Remains: e5m3.Remains,
}

// smallestNormal is 2^-14, as the bits of an f32.
const smallestNormal = 0x38800000

// overflowCode is what a magnitude past the largest code gives, by FP16_OVFL.
func overflowCode(saturates bool) float64 {
	if saturates {
		return e5m3Largest
	}
	return e5m3NaN
}

// nearestMagnitude rounds to nearest even. rocjitsu means that among the subnormals too, but may round ties upward there.
func nearestMagnitude(bits uint32, saturates bool) codes {
	bits = min(bits&^f32Sign, f32Infinity-1)
	code := e5m3Code(bits)
	other := math.RoundToEven(code)
	if bits < smallestNormal {
		other = math.Floor(code + 0.5)
	}
	return limited(overflowCode(saturates), math.RoundToEven(code), other, other)
}

// stochasticMagnitude adds as many of the noise's top bits as are dropped, and truncates.
func stochasticMagnitude(bits, noise uint32, saturates bool) codes {
	const (
		// Below 2^-18 the result is zero, whatever the noise.
		smallestRounded = 0x36800000
		// A subnormal drops this many bits of its significand, less its biased exponent.
		subnormalShift = 133
		hiddenBit      = 1 << 23
	)
	var code float64
	switch bits &^= f32Sign; {
	case bits >= smallestNormal:
		code = math.Floor(e5m3Code(min(bits+noise>>(32-droppedBits), f32Infinity-1)))
	case bits >= smallestRounded:
		dropped, significand := subnormalShift-bits>>23, bits%hiddenBit+hiddenBit
		code = float64((significand + noise>>(32-dropped)) >> dropped)
	}
	return limited(overflowCode(saturates), code, code, code)
}
