package command

import (
	"context"

	"github.com/hotlit/hotlit/internal/test/session"
)

var (
	objdumpCommand = Command{Name: "objdump", Usage: "[FLAG...] FILE", Run: llvmTool("llvm-objdump")}
	readelfCommand = Command{Name: "readelf", Usage: "[FLAG...] FILE", Run: llvmTool("llvm-readelf")}
)

func llvmTool(name string) Func {
	return func(ctx context.Context, c *session.Call) error {
		if len(c.Args) == 0 {
			return ErrUsage
		}
		return c.Tool(ctx, name)
	}
}
