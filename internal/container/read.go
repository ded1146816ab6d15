// Package container finds gfx1250 code objects in the files that carry them.
package container

import (
	"github.com/hotlit/hotlit/elfcheck"
	"github.com/hotlit/hotlit/internal/files"
	"github.com/hotlit/hotlit/internal/proc"
)

// ReadObject returns the bytes of the code object that name, relative to dir, stands for.
func ReadObject(dir, name string) ([]byte, error) {
	if dir != "" {
		name = proc.Abs(dir, name)
	}
	return files.Read(name, elfcheck.MaxSize)
}
