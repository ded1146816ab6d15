package hazard_test

import (
	"flag"
	"testing"

	"github.com/hotlit/hotlit/elfcheck/verify"
	"github.com/hotlit/hotlit/elfcheck/verify/internal/hazard"
	"github.com/hotlit/hotlit/internal/test/space"
)

var generated = flag.Uint64("generated", 400, "how many of the fuzzer's kernels to search for hazards")

// A hazard of the input would excuse the same one in the output.
func TestGeneratedKernelsHaveNoHazard(t *testing.T) {
	tested, err := space.New(verify.Errata{}, []string{"global_atomic_add_u32", "flat_load_b32", "s_load_b64", "v_sqrt_f32"})
	if err != nil {
		t.Fatal(err)
	}
	kernels, err := tested.Sequence(1)
	if err != nil {
		t.Fatal(err)
	}
	for number := range *generated {
		scene, _ := kernels.Scene(number)
		scene.Far = false
		if found := hazard.OwnHazards(t, scene.Program().Object()); len(found) > 0 {
			t.Fatalf("kernel %d: %s", number, found[0])
		}
	}
}
