package machine

// An ordering is a set of the ways in which two values can compare.
type ordering uint8

const (
	below ordering = 1 << iota
	equal
	above
	unordered
)

// A relation holds in some orderings. Its name is the one in mnemonics.
type relation struct {
	name  string
	holds ordering
}

var (
	integerRelations = []relation{
		{"lt", below}, {"le", below | equal}, {"eq", equal}, {"ge", above | equal}, {"gt", above},
		{"lg", below | above}, {"ne", below | above},
	}
	floatRelations = []relation{
		{"lt", below}, {"le", below | equal}, {"eq", equal}, {"ge", above | equal}, {"gt", above},
		{"nlt", ^below}, {"nle", ^(below | equal)}, {"neq", ^equal}, {"nge", ^(above | equal)}, {"ngt", ^above},
		{"lg", below | above}, {"nlg", ^(below | above)}, {"o", ^unordered}, {"u", unordered},
	}
)

// comparisonRows has a row for each relation.
func comparisonRows(relations []relation) []row {
	table := make([]row, len(relations))
	for i, r := range relations {
		table[i] = row{
			names:  "s_cmp_" + r.name + " v_cmp_" + r.name + " v_cmpx_" + r.name,
			do:     func(x args) int64 { return int64(order(x) & r.holds) },
			traits: compares | rawResult,
		}
	}
	return table
}

func order(x args) ordering {
	isBelow, isEqual, isAbove := x.of.less(x.a, x.b), x.a == x.b, x.of.less(x.b, x.a)
	if x.of.isFloat() {
		a, b := toFloat(x.a), toFloat(x.b)
		isBelow, isEqual, isAbove = a < b, a == b, a > b
	}
	switch {
	case isBelow:
		return below
	case isEqual:
		return equal
	case isAbove:
		return above
	}
	return unordered
}

// inClass tests the bit of the second source that stands for the first one's class of float.
func inClass(x args) int64 {
	// The classes of numbers run from -infinity, in bit 2, to +infinity, in bit 9.
	const signalingNaN, quietNaN, minusZero, plusZero = 0, 1, 5, 6
	f := x.of
	size := uint64(x.a) &^ f.signBit()
	var fromZero uint
	switch {
	case size >= f.infinity()|f.quietBit():
		return x.b >> quietNaN & 1
	case size > f.infinity():
		return x.b >> signalingNaN & 1
	case size == f.infinity():
		fromZero = 3
	case size&f.infinity() != 0: // normal
		fromZero = 2
	case size != 0: // denormal
		fromZero = 1
	}
	if size != uint64(x.a) {
		return x.b >> (minusZero - fromZero) & 1
	}
	return x.b >> (plusZero + fromZero) & 1
}
