package verify_test

import (
	"testing"

	"github.com/hotlit/hotlit/elfcheck/verify"
)

// Both halves of the first load are of the address that the second starts with. Neither may be taken for a part of the second.
func TestAWaitAfterALoadOfOneAddressTwice(t *testing.T) {
	const (
		wait   = " | s_wait_dscnt 0"
		first  = "ds_load_b32 v0, v4 | ds_load_b32 v1, v4"
		second = " | ds_load_b32 v0, v4 offset:8 | ds_load_b32 v1, v4"
	)
	checkPatches(t, []patch{{
		original: "ds_load_2addr_b32 v[0:1], v4" + wait + " | ds_load_2addr_b32 v[0:1], v4 offset0:2",
		right:    first + wait + second + wait,
		bugs:     []bug{{wait + second, second, "waits wait-lost"}},
	}}, func(*patch) verify.Options { return verify.Options{} })
}
