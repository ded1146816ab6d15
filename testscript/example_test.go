package testscript_test

import (
	"testing"

	"github.com/hotlit/hotlit/testscript"
)

// The directory examples/module holds a whole module that does this.
func ExampleRun() {
	_ = func(t *testing.T) { // func TestHotswap(t *testing.T)
		testscript.Run(t, testscript.Params{Dir: "testdata", Rewriter: "/opt/rocm"})
	}
}
