package command

import (
	"context"
	"strings"

	"github.com/hotlit/hotlit/internal/test/session"
)

var compileCommand = Command{Name: "compile", Usage: "SRC OUT [FLAG...]", Run: compile}

func compile(ctx context.Context, c *session.Call) error {
	if len(c.Args) < 2 || strings.HasPrefix(c.Args[0], "-") || strings.HasPrefix(c.Args[1], "-") {
		return ErrUsage
	}
	_, err := c.Compile(ctx, c.Args[0], c.Args[1], c.Args[2:])
	return err
}
