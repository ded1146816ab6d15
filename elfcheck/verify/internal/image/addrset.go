package image

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

// An AddrSet is a set of addresses in an image's code. It takes a bit for each dword, once it has any.
type AddrSet struct {
	image *Image
	bits  []uint64
}

// NewAddrSet returns an empty set.
func (m *Image) NewAddrSet() *AddrSet { return &AddrSet{image: m} }

// Add adds an address, unless no instruction could start there.
func (s *AddrSet) Add(addr isa.Addr) {
	if s.bits == nil {
		s.bits = make([]uint64, s.image.CodeSize()/dword/64+1)
	}
	if i, isCode := s.image.IndexOf(addr); isCode {
		s.bits[i/64] |= 1 << (i % 64)
	}
}

// Has reports whether an address has been added.
func (s *AddrSet) Has(addr isa.Addr) bool {
	if s.bits == nil {
		return false
	}
	i, isCode := s.image.IndexOf(addr)
	return isCode && s.bits[i/64]>>(i%64)&1 != 0
}
