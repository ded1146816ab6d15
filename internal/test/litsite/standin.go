package litsite

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/internal/host/files"
)

// programNames are the names that lit goes by.
var programNames = []string{"llvm-lit", "lit"}

// StartedAsLit reports whether this program was started under one of lit's names.
func StartedAsLit() bool {
	return slices.Contains(programNames, strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe"))
}

// HoldsStandIn reports whether dir holds this program under one of lit's names.
func HoldsStandIn(dir string) bool {
	self, _ := os.Executable()
	isSelf := func(name string) bool { return files.Same(self, filepath.Join(dir, name)) }
	return dir != "" && slices.ContainsFunc(programNames, isSelf)
}
