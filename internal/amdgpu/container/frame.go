package container

import (
	"bytes"
	"errors"
	"fmt"
	"io"
)

// inflating returns the extent of the size bytes that a zstd frame stands for.
func inflating(frame Extent, size int64) Extent {
	return Extent{Size: size, source: &inflater{frame: frame, size: size}}
}

// wholeFrame returns the inflater of an extent that is all of what one frame stands for.
func (e Extent) wholeFrame() (*inflater, bool) {
	f, isInflated := e.source.(*inflater)
	return f, isInflated && e.Size == f.size
}

// An inflater inflates a zstd frame into memory when its bytes are first wanted.
// An object for another processor is known by its start, and is never inflated whole.
type inflater struct {
	frame Extent
	size  int64
	plain []byte
}

func (f *inflater) ReadAt(p []byte, offset int64) (int, error) {
	if end := min(offset+int64(len(p)), f.size); end > int64(len(f.plain)) {
		want := f.size
		if end <= headSize {
			want = min(headSize, f.size)
		}
		if err := f.inflate(want); err != nil {
			return 0, err
		}
	}
	return bytes.NewReader(f.plain).ReadAt(p, offset)
}

// inflate takes memory as the bytes arrive, so that a false claim of size costs none.
func (f *inflater) inflate(want int64) error {
	r, err := openZstd(f.frame.Open(), uint64(f.size))
	if err != nil {
		return fmt.Errorf("it cannot be inflated: %w", err)
	}
	defer func() { _ = r.Close() }()
	plain, err := io.ReadAll(io.LimitReader(r, want))
	switch {
	case err != nil:
		return fmt.Errorf("it cannot be inflated: %w", err)
	case int64(len(plain)) < want:
		return fmt.Errorf("it inflates to %d bytes, and claims %d", len(plain), f.size)
	}
	if want == f.size {
		if extra, err := r.Read(make([]byte, 1)); extra > 0 {
			return fmt.Errorf("it inflates to more than the %d bytes that it claims", f.size)
		} else if !errors.Is(err, io.EOF) {
			return fmt.Errorf("it cannot be inflated: %w", err)
		}
	}
	f.plain = plain
	return nil
}
