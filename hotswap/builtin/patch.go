package builtin

import (
	"fmt"
	"strings"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A patch says what replaces some instructions. Bank switches, waits, the place
// of the replacement and the register counts are the rewriter's job.
type patch struct {
	name string
	// ops stand for every encoding of their mnemonics, halves of dual instructions included.
	ops []isa.Op
	// carries are the modifiers that apply gives their meaning. An instruction with any other is refused.
	carries modifiers
	// apply emits the replacement for s.in, or nothing to leave it as it is.
	apply func(s *site) error
}

var (
	patchesForA0 = []patch{
		dropClause,
		plainBarrier,
		clusterLoad,
		splitDS,
		expandAddTID,
		maskTensor,
		spaceIntegerWMMA,
		splitK,
		splitM,
		scaledWMMA,
		emulateScale16,
		emulateE5M3,
	}
	patchesForStrictB0 = []patch{maskTensorOutsideCluster}
)

// A patchIndex finds a patch by opcode.
type patchIndex []*patch

func indexPatches(patches []patch) (patchIndex, error) {
	var index patchIndex
	for i := range patches {
		for _, op := range patches[i].ops {
			if other := index.of(op); other != nil && other != &patches[i] {
				return nil, fmt.Errorf("the patches %s and %s both replace %s", other.name, patches[i].name, op.Mnemonic())
			}
			index.set(op.Base(), &patches[i])
			if canBeHalf(op) {
				index.set(isa.V_DUAL, &splitDual)
			}
		}
	}
	return index, nil
}

func canBeHalf(op isa.Op) bool {
	name, isVector := strings.CutPrefix(op.Base().Mnemonic(), "v_")
	return isVector && isa.Lookup("v_dual_"+name) != nil
}

func (index *patchIndex) set(op isa.Op, p *patch) {
	for len(*index) <= int(op) {
		*index = append(*index, nil)
	}
	(*index)[op] = p
}

func (index patchIndex) of(op isa.Op) *patch {
	if base := op.Base(); int(base) < len(index) {
		return index[base]
	}
	return nil
}
