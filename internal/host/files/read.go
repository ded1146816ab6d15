package files

import (
	"bytes"
	"fmt"
	"io"
	"os"
)

// Read returns a regular file's contents, unless it is over the limit. Any other
// file is refused, since opening a pipe that nobody writes to would hang.
func Read(path string, limit int64) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s: not a regular file", path)
	}
	return ReadAny(path, limit)
}

// ReadAny is Read for a name that may also be a pipe or a device, such as /dev/stdin.
func ReadAny(path string, limit int64) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, Plain(path, err)
	}
	defer func() { _ = f.Close() }()
	return ReadAll(path, f, limit)
}

// ReadAll returns what is left of r, unless that is over the limit. Errors call it name.
func ReadAll(name string, r io.Reader, limit int64) ([]byte, error) {
	size := sizeOf(r)
	if size > limit {
		return nil, fmt.Errorf("%s: %d bytes is over the limit of %s", name, size, sizeText(limit))
	}
	var data []byte
	var err error
	// One byte more tells a stream that ends at the limit from one that goes on.
	bounded := io.LimitReader(r, limit+1)
	if size > 0 {
		buf := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
		_, err = buf.ReadFrom(bounded)
		data = buf.Bytes()
	} else {
		data, err = io.ReadAll(bounded)
	}
	switch {
	case err != nil:
		return nil, Plain(name, err)
	case int64(len(data)) > limit:
		return nil, fmt.Errorf("%s is over the limit of %s", name, sizeText(limit))
	}
	return data, nil
}

// sizeOf returns 0 unless r is a regular file.
func sizeOf(r io.Reader) int64 {
	if f, ok := r.(*os.File); ok {
		if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
			return info.Size()
		}
	}
	return 0
}

func sizeText(n int64) string {
	const mebibyte = 1 << 20
	if n < mebibyte {
		return fmt.Sprintf("%d bytes", n)
	}
	return fmt.Sprintf("%d MiB", n/mebibyte)
}
