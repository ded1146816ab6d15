package ere

import "math/bits"

type byteSet [4]uint64

var allBytes = byteSet{}.complement()

func (s *byteSet) has(b byte) bool { return s[b>>6]>>(b&63)&1 != 0 }
func (s *byteSet) add(b byte)      { s[b>>6] |= 1 << (b & 63) }

func (s *byteSet) addRange(lo, hi byte) {
	for b := int(lo); b <= int(hi); b++ {
		s.add(byte(b))
	}
}

func (s *byteSet) addSet(t byteSet) {
	for i := range s {
		s[i] |= t[i]
	}
}

func (s byteSet) complement() byteSet { return byteSet{^s[0], ^s[1], ^s[2], ^s[3]} }

func (s byteSet) complementOnLine() byteSet {
	s.add('\n')
	return s.complement()
}

func (s byteSet) bothCases() byteSet {
	for b := byte('a'); b <= 'z'; b++ {
		if upper := b - 'a' + 'A'; s.has(b) || s.has(upper) {
			s.add(b)
			s.add(upper)
		}
	}
	return s
}

// single returns the set's member, if it has just one.
func (s byteSet) single() (member byte, ok bool) {
	n := 0
	for i, w := range s {
		if w != 0 {
			n += bits.OnesCount64(w)
			member = byte(i*64 + bits.TrailingZeros64(w))
		}
	}
	return member, n == 1
}

// IsWord reports whether b is an ASCII letter, a digit or an underscore.
func IsWord(b byte) bool { return isDigit(b) || isLetter(b) || b == '_' }

func isLetter(b byte) bool {
	const lowerCaseBit = 'a' - 'A'
	lower := b | lowerCaseBit
	return 'a' <= lower && lower <= 'z'
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }
