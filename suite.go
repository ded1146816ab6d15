// Package hotlit holds the standard suite of hotswap tests.
package hotlit

import (
	"embed"
	"io/fs"
)

//go:embed testdata/hotswap
var suite embed.FS

// Suite returns the tests, a directory for each family of patches.
func Suite() fs.FS {
	sub, _ := fs.Sub(suite, "testdata/hotswap") // the name is valid
	return sub
}
