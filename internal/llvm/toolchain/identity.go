package toolchain

import (
	"os"

	"github.com/hotlit/hotlit/internal/host/files"
)

// Hash identifies LLVM by the contents of the tools that tests use and of the
// libraries that those load.
func (l *LLVM) Hash() (string, error) {
	if _, err := l.dir(); err != nil {
		return "", err
	}
	var parts []string
	hashes := map[string]string{}
	for _, name := range []string{"clang", "ld.lld", "llvm-mc", "llvm-objdump", "llvm-readelf"} {
		tool, err := l.Tool(name)
		if err != nil {
			continue // the test that needs it will say so
		}
		for _, path := range append(l.cache.Libraries(tool, os.Environ()), tool) {
			if hashes[path] == "" {
				if hashes[path], err = l.cache.HashFile(path); err != nil {
					return "", err
				}
			}
			parts = append(parts, hashes[path])
		}
	}
	return files.HashStrings(parts...), nil
}
