// Package rewrite is hotlit rewrite.
package rewrite

import (
	"bytes"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/hotlit/hotlit/hotswap"
	"github.com/hotlit/hotlit/internal/amdgpu/container"
	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/report/terminal"
	"github.com/hotlit/hotlit/internal/test/rewriter"
	"github.com/hotlit/hotlit/internal/test/session"
)

// File rewrites one code object into another file. An empty out is derived from in.
func File(ctx context.Context, c *session.Call, in, out string, task rewriter.Task) error {
	file, member := container.Split(in)
	if out == "" && member > 0 {
		out = fmt.Sprintf("%s.%d.rewritten.co", file, member)
	} else if out == "" {
		out = strings.TrimSuffix(in, filepath.Ext(in)) + ".rewritten" + filepath.Ext(in)
	}
	if files.Same(file, out) {
		return fmt.Errorf("%s is the input, and is never overwritten", out)
	}
	if _, _, err := hotswap.ParsePair(task.From, task.To); err != nil {
		return err
	}
	object, err := container.ReadObject("", in)
	if err != nil {
		return err
	}
	if err := files.Writable(out); err != nil {
		return err
	}
	res, err := c.Patch(ctx, object, task)
	if err != nil {
		return fmt.Errorf("%s (rewriter: %v): %w", in, c.Rewriter, err)
	}
	if err := files.Replace(out, res.Object); err != nil {
		return err
	}
	outcome := "patched"
	if bytes.Equal(object, res.Object) {
		outcome = "unchanged"
	}
	fmt.Fprintln(c.Stdout, terminal.Name(fmt.Sprintf("SUCCESS: %s, wrote %s (%d bytes from %d); rewriter: %v", outcome, out, len(res.Object), len(object), c.Rewriter)))
	return nil
}
