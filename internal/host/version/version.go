// Package version says which hotlit this is.
package version

import (
	"runtime/debug"
	"strings"
)

// release is set by the linker for a packaged build.
var release string

// String returns the release, else the module's version from Go, else "devel".
func String() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version[1:]
	}
	return "devel"
}
