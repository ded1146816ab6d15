package machine

import (
	"strings"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A memoryOpcode is what the mnemonic of a load, store or atomic says.
type memoryOpcode struct {
	kind    Kind
	space   Space
	variant string
	traits  memoryTrait
	// size counts the bytes at one address, and element is their type if they are no more than 8.
	size    int
	element format
	atomic  operation
}

type memoryTrait uint16

const (
	d16        memoryTrait = 1 << iota // the register's other half is left alone
	highHalf                           // the data is in bits 31:16
	twoAddress                         // two offsets, which count elements
	stride64                           // or count 64 elements
	addLane                            // the lane's number stands in for the address register
	block                              // a word for each bit of M0
	async                              // the data goes to or comes from LDS
	cluster                            // M0 says which workgroups share the load
	packed                             // an atomic on both halves of a word
	transposed                         // the loaded bytes change lanes, in a pattern that is not described
)

func (o *memoryOpcode) is(t memoryTrait) bool { return o.traits&t != 0 }

var (
	spacesByFamily = map[isa.Family]Space{
		isa.SMEM: Global, isa.Global: Global, isa.Flat: Flat, isa.Buffer: Buffer, isa.Scratch: Scratch, isa.DS: LDS,
	}
	// memoryWords has the words of a mnemonic that give a trait, and those that repeat what the operands say.
	memoryWords = map[string]memoryTrait{
		"d16": d16, "hi": highHalf, "2addr": twoAddress, "stride64": stride64, "addtid": addLane,
		"block": block, "async": async, "cluster": cluster, "pk": packed,
		"tr4": transposed, "tr6": transposed, "tr8": transposed, "tr16": transposed,
		"s": 0, "ds": 0, "flat": 0, "global": 0, "scratch": 0, "atomic": 0, "rtn": 0, "to": 0, "from": 0, "lds": 0,
	}
	wideSizes = map[string]int{"b96": 12, "b128": 16, "b256": 32, "b512": 64}
)

// atomics gives the new value of memory from the old one, in a, and the operands.
var atomics = map[string]operation{
	"swap":      reversed(first),
	"cmpswap":   func(x args) int64 { return choose(x.a == x.c, x.b, x.a) },
	"add":       sum,
	"sub":       difference,
	"rsub":      reversed(difference),
	"cond_sub":  func(x args) int64 { return choose(x.a >= x.b, x.a-x.b, x.a) },
	"sub_clamp": func(x args) int64 { return max(x.a-x.b, 0) },
	"inc":       func(x args) int64 { return choose(x.of.less(x.a, x.b), x.a+1, 0) },
	"dec":       func(x args) int64 { return choose(x.a == 0 || x.of.less(x.b, x.a), x.b, x.a-1) },
	"min":       lesser,
	"max":       greater,
	"and":       and,
	"or":        or,
	"xor":       xor,
	"mskor":     chain(andNot, or),
}

var (
	floatAtomics = map[string]operation{"add": floatSum, "min_num": minNumber, "max_num": maxNumber}
	// dsSynonyms gives the names that the other families have for two DS atomics.
	dsSynonyms = strings.NewReplacer("storexchg", "swap", "cmpstore", "cmpswap")
)

// describeMemory reads a mnemonic word by word. It fails unless it understands them all.
func describeMemory(in isa.Inst) (memoryOpcode, bool) {
	space, ok := spacesByFamily[in.Family]
	if !ok {
		return memoryOpcode{}, false
	}
	o := memoryOpcode{space: space, size: wordSize, element: unsigned(32)}
	var verb []string
	var typeName string
	for word := range strings.SplitSeq(in.Mnemonic(), "_") {
		if trait, ok := memoryWords[word]; ok {
			o.traits |= trait
		} else if f, ok := formatsByName[word]; ok {
			o.size, o.element, typeName = int(f.bits/8), f, word
		} else if size, ok := wideSizes[word]; ok {
			o.size = size
		} else if word == "buffer" {
			o.space = Buffer
		} else {
			verb = append(verb, word)
		}
	}
	switch name := dsSynonyms.Replace(strings.Join(verb, "_")); name {
	case "load":
		if o.is(cluster) {
			o.variant = "cluster"
		}
	case "load_monitor":
		o.variant = "monitor"
	case "store":
		o.kind = Store
	default:
		o.kind, o.variant, o.atomic = Atomic, name+"_"+typeName, atomics[name]
		if o.element.isFloat() {
			o.atomic = floatAtomics[name]
		}
		if o.is(packed) {
			o.variant, o.size = "pk_"+o.variant, wordSize
		}
		return o, o.atomic != nil
	}
	return o, true
}
