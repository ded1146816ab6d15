package image

import (
	"slices"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// Append appends to a list that gains items as a walk goes through an image, and has come to an address.
// A long list grows at once to what the whole walk is likely to need, judging by the share
// of the code that is done. To grow it step by step would leave several copies behind.
func Append[T any](list []T, item T, m *Image, at isa.Addr) []T {
	const long, mostGrowth, margin = 1 << 10, 512, 1.1
	if n := len(list); n == cap(list) && n >= long {
		done, _ := m.IndexOf(at)
		growth := min(mostGrowth, float64(m.CodeSize()/dword)/(float64(done)+1))
		list = slices.Grow(list, int(float64(n)*(growth*margin-1)))
	}
	return append(list, item)
}
