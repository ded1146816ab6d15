package interp

import (
	"cmp"
	"math"
	"strings"
)

// An outcomes is a set of results of a comparison.
type outcomes uint8

const (
	less outcomes = 1 << iota
	equal
	greater
	unordered
)

// comparison returns the operation that the end of a mnemonic names, as in lt_u32.
func comparison(name string) operation {
	relation, kind, _ := strings.Cut(name, "_")
	if name == "class_f32" {
		return func(x args) (uint64, bool) { return 0, x.b>>class(uint32(x.a))&1 != 0 }
	}
	holds, order := relationOutcomes(relation), ordering(kind)
	if holds == 0 || order == nil {
		return nil
	}
	return func(x args) (uint64, bool) { return 0, order(x.a, x.b)&holds != 0 }
}

func relationOutcomes(relation string) outcomes {
	switch relation {
	case "lt":
		return less
	case "eq":
		return equal
	case "gt":
		return greater
	case "le":
		return less | equal
	case "ge":
		return greater | equal
	case "lg", "ne":
		return less | greater
	case "o":
		return less | equal | greater
	case "u":
		return unordered
	case "nlt", "neq", "ngt", "nle", "nge", "nlg":
		return ^relationOutcomes(relation[1:])
	}
	return 0
}

func order[T cmp.Ordered](a, b T) outcomes {
	switch {
	case a < b:
		return less
	case a == b:
		return equal
	case a > b:
		return greater
	}
	return unordered
}

func ordering(kind string) func(a, b uint64) outcomes {
	switch kind {
	case "u16", "u32", "u64":
		return order[uint64]
	case "i16":
		return func(a, b uint64) outcomes { return order(int16(a), int16(b)) }
	case "i32":
		return func(a, b uint64) outcomes { return order(int32(a), int32(b)) }
	case "f16":
		return func(a, b uint64) outcomes { return order(fromF16(a), fromF16(b)) }
	case "f32":
		return func(a, b uint64) outcomes { return order(fromF32(a), fromF32(b)) }
	}
	return nil
}

// class returns the bit of v_cmp_class's mask that stands for a float.
func class(v uint32) uint {
	size := v &^ (1 << 31)
	var away uint // from the zeros, which are bits 5 and 6
	switch {
	case math.IsNaN(fromF32(uint64(v))):
		return uint(v >> 22 & 1)
	case size == 0x7f800000:
		away = 3
	case size >= 0x00800000:
		away = 2
	case size > 0:
		away = 1
	}
	if v == size {
		return 6 + away
	}
	return 5 - away
}
