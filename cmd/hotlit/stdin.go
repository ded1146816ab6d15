package main

import (
	"context"
	"os"
)

// stdin is standard input that Ctrl-C interrupts; a plain read would go on waiting.
type stdin struct{ ctx context.Context }

func (s stdin) Read(p []byte) (int, error) {
	buf := make([]byte, min(len(p), 64<<10)) // the read may outlive this call
	var n int
	done := make(chan error, 1)
	go func() {
		var err error
		n, err = os.Stdin.Read(buf)
		done <- err
	}()
	select {
	case err := <-done:
		return copy(p, buf[:n]), err
	case <-s.ctx.Done():
		return 0, context.Cause(s.ctx)
	}
}
