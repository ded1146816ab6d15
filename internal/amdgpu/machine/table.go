package machine

import (
	"strings"
	"sync"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// args are the sources of an operation in one lane, in their wide form. One that is absent is zero.
type args struct {
	a, b, c int64
	// of is the format of the sources.
	of format
}

// An operation returns its result in wide form, before that is rounded, saturated or cut to size.
type operation func(x args) int64

// A row says what some ALU opcodes do.
//
// It names them by stem, which is the mnemonic without the types at its end:
// v_min stands for v_min_i16, v_min_u32 and the others. The last type is that
// of the sources, and the first that of the result. A whole mnemonic outranks its stem.
type row struct {
	names string
	do    operation
	// build takes the place of do where the operation depends on the instruction's other bits.
	build func(in isa.Inst) operation
	// flag gives SCC, a carry or a comparison. Without it SCC says whether the result is not zero.
	flag   func(x args, result int64) bool
	traits trait
	// types gives the result's and the sources' types, for a mnemonic whose end does not.
	types string
}

// A trait is a way in which an opcode differs from the usual.
type trait uint32

const (
	// What the sources are.
	rawSources    trait = 1 << iota // their bits, whatever their type
	integerSecond                   // the second is an integer among floats
	wideThird                       // the third has the result's type
	maskThird                       // the third is a lane mask, which gives each lane one bit
	laneThird                       // the third is the lane's number
	sccThird                        // the third is SCC
	oldSecond                       // the second is the destination's old value
	execSecond                      // the second is EXEC, which also receives the result

	// Where the result goes.
	savesExec // the destination receives the old EXEC instead
	rawResult // it is bits, whatever its type
	compares  // there is only the flag
	pairs     // the operation runs on two sources, or two elements of the only one, and fills half the destination each time
	swaps     // source and destination change places

	// What the modifiers mean.
	clamps       // clamp saturates the integer result
	saturates    // the integer result always saturates
	truncates    // the float result is rounded toward zero
	takesSigns   // neg and abs act on sources that are not floats
	ownModifiers // build has read neg, abs and omod
	mixed        // each source is an f32 or either half of a word, as op_sel_hi and op_sel say
	highResult   // a mixed result goes to the high half
	unpacked     // a VOP3P that is one operation, not two

	// unknown marks a row that gives only the shape of an opcode, for Opaque.
	unknown
)

// A description is the row for one mnemonic, with that mnemonic's types.
type description struct {
	*row
	result, source format
}

func (d *description) is(t trait) bool { return d.traits&t != 0 }

// A rowKey finds a row. One stem can have a row for integers and another for floats.
type rowKey struct {
	name                     string
	floatResult, floatSource bool
}

var rows = sync.OnceValue(func() map[rowKey]*row {
	index := map[rowKey]*row{}
	add := func(table []row, floatResult, floatSource bool) {
		for i := range table {
			for name := range strings.FieldsSeq(table[i].names) {
				key := rowKey{name, floatResult, floatSource}
				if table[i].types != "" {
					key = rowKey{name: name}
				}
				index[key] = &table[i]
			}
		}
	}
	add(integerRows, false, false)
	add(bitRows, false, false)
	add(comparisonRows(integerRelations), false, false)
	add(floatRows, true, true)
	add(comparisonRows(floatRelations), true, true)
	add(integerToFloatRows, true, false)
	add(floatToIntegerRows, false, true)
	return index
})

// describe finds the description of an ALU opcode.
func describe(op isa.Op) (description, bool) {
	mnemonic := op.Base().Mnemonic()
	if r := rows()[rowKey{name: mnemonic}]; r != nil && r.types != "" {
		_, result, source := splitTypes("_" + r.types)
		return description{r, result, source}, true
	}
	stem, result, source := splitTypes(mnemonic)
	if source.bits == 0 {
		return description{}, false
	}
	for _, name := range [...]string{mnemonic, stem} {
		if r := rows()[rowKey{name, result.isFloat(), source.isFloat()}]; r != nil {
			return description{r, result, source}, true
		}
	}
	return description{}, false
}

// splitTypes takes one or two types from the end of a mnemonic.
func splitTypes(mnemonic string) (stem string, result, source format) {
	stem, source = cutType(mnemonic)
	if stem, result = cutType(stem); result.bits == 0 {
		result = source
	}
	return stem, result, source
}

// cutType takes a type from the end of a name, if there is one.
func cutType(name string) (string, format) {
	at := strings.LastIndexByte(name, '_')
	if f, ok := formatsByName[name[at+1:]]; ok {
		return name[:at], f
	}
	return name, format{}
}

func choose(condition bool, yes, no int64) int64 {
	if condition {
		return yes
	}
	return no
}
