package elfcheck_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/hotlit/hotlit/elfcheck"
)

func ExampleObject_Check() {
	object, err := elfcheck.Open("testdata/example.co")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(object.Processor, object.Kernels[0].Name)
	fmt.Println(object.Check("mach=gfx1250", "section:.text=PROGBITS"))

	if m, ok := errors.AsType[*elfcheck.Mismatch](object.Check("kernel:example.vgprs=32")); ok {
		fmt.Println(m.Got)
	}
	// Output:
	// gfx1250 example
	// <nil>
	// map[kernel:example.vgprs:16]
}
