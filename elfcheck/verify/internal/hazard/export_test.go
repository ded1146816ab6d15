package hazard

import (
	"fmt"
	"strings"
	"testing"
)

// OwnHazards describes the hazards of an object that is meant for B0.
// There an integer WMMA needs fewer slots, so what follows one is left out.
func OwnHazards(t *testing.T, object []byte) (descriptions []string) {
	for _, f := range functionsOf(t, object) {
		for _, found := range f.hazards {
			followsInteger := false
			for _, in := range f.insts {
				followsInteger = followsInteger || in.Addr == found.First && strings.HasSuffix(in.Mnemonic(), "_iu8")
			}
			// LLVM starts every kernel with a write of MODE that has no v_nop before it.
			isPrologue := found.Hazard == &modeWrite && found.Second == f.insts[0].Addr
			if !followsInteger && !isPrologue {
				descriptions = append(descriptions, fmt.Sprintf("%s from %v to %v in\n%v", found.Kind, found.First, found.Second, f))
			}
		}
	}
	return descriptions
}
