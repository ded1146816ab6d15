package patches

import (
	"os"
	"testing"

	"github.com/hotlit/hotlit/elfcheck"
	"github.com/hotlit/hotlit/hotswap"
	"github.com/hotlit/hotlit/hotswap/builtin"
	"github.com/hotlit/hotlit/testscript"
)

// HOTLIT_REWRITER names the rewriter.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata"})
}

func TestAHostProgramIsNoCodeObject(t *testing.T) {
	program, err := os.ReadFile(os.Args[0])
	if err != nil {
		t.Fatal(err)
	}
	if _, err := elfcheck.Parse(program); err == nil {
		t.Error("elfcheck accepts it")
	}
	res, err := builtin.New().Rewrite(t.Context(), hotswap.Request{Object: program, Source: hotswap.GFX1250, Target: hotswap.GFX1250})
	if err != nil || res.Status == hotswap.Success {
		t.Errorf("the rewriter gave %v, %v", res.Status, err)
	}
}
