// Command hotswap-rewrite is comgr's test driver on any rewriter that hotlit
// has, so that llvm-lit can use it. HOTLIT_REWRITER names the rewriter; the
// default is the built-in reference, which is not comgr.
package main

import (
	"os"

	"github.com/hotlit/hotlit/internal/test/command"
)

func main() { os.Exit(command.DriverMain(os.Args[1:])) }
