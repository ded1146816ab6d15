package filecheck

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/hotlit/hotlit/internal/host/files"
)

const (
	maxInput = 1 << 30
	// A stream longer than inMemory waits in a temporary file until its end is seen,
	// so that one which never ends cannot exhaust the memory that other tests share.
	inMemory = 32 << 20
)

// ErrInputTooLarge is wrapped by the error for input past the limit. It is no
// verdict of FileCheck's, so it must not satisfy a test that expects a failure.
var ErrInputTooLarge = fmt.Errorf("FileCheck's input is over the limit of %d MiB", maxInput>>20)

// ReadInput reads the text to be checked from a file or a stream.
func ReadInput(name string, r io.Reader) (Input, error) {
	text, err := readAtMost(r, inMemory, maxInput)
	if errors.Is(err, ErrInputTooLarge) {
		return Input{Name: name}, fmt.Errorf("%s: %w", name, err)
	}
	return Input{Name: name, Text: text}, files.Plain(name, err)
}

func readAtMost(r io.Reader, inMemory, limit int64) ([]byte, error) {
	start, err := io.ReadAll(io.LimitReader(r, inMemory))
	if err != nil || int64(len(start)) < inMemory {
		return start, err
	}
	spool, err := files.Nameless()
	if err != nil {
		return nil, err
	}
	defer func() { _ = spool.Close() }()
	size, err := io.Copy(spool, io.LimitReader(io.MultiReader(bytes.NewReader(start), r), limit+1))
	if err != nil {
		return nil, err
	}
	if size > limit {
		return nil, ErrInputTooLarge
	}
	text := make([]byte, size)
	_, err = spool.ReadAt(text, 0)
	return text, err
}
