package hotswap_test

import (
	"context"
	"fmt"
	"log"

	"github.com/hotlit/hotlit/hotswap"
	"github.com/hotlit/hotlit/hotswap/builtin"
)

func ExampleRewriter() {
	// For comgr, use hotswap.Library("libamd_comgr.so").
	rewriter := builtin.New()
	res, err := rewriter.Rewrite(context.Background(), hotswap.Request{
		Object: []byte("not a code object"),
		Source: hotswap.GFX1250,
		Target: hotswap.GFX1250,
	})
	if err != nil {
		log.Fatal(err) // a crash, not a refusal
	}
	fmt.Println(res.Status)
	// Output: INVALID_ARGUMENT
}

func ExampleParsePair() {
	from, to, _ := hotswap.ParsePair(hotswap.GFX1250, hotswap.GFX1250+":xnack-")
	fmt.Println(from.Stepping == hotswap.B0, to.Stepping == hotswap.A0)
	_, _, err := hotswap.ParsePair(hotswap.GFX1250, "amdgcn-amd-amdhsa--gfx1251")
	fmt.Println(err)
	// Output:
	// true true
	// cannot rewrite from gfx1250 to gfx1251: the processors differ
}
