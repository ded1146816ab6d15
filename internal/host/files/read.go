package files

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"syscall"
)

// Read returns a regular file's contents, unless it is over the limit. Any other
// file is refused, since opening a pipe that nobody writes to would hang.
func Read(path string, limit int64) ([]byte, error) {
	// The flag means nothing for a regular file. It lets a pipe be opened, and spares package os four system calls.
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, Plain(path, err)
	}
	defer func() { _ = f.Close() }()
	size, isRegular := sizeOf(f)
	if !isRegular {
		return nil, fmt.Errorf("%s: not a regular file", path)
	}
	return readSized(path, f, size, limit)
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
	size, _ := sizeOf(r)
	return readSized(name, r, size, limit)
}

// readSized takes the size that r is expected to have, or 0.
func readSized(name string, r io.Reader, size, limit int64) ([]byte, error) {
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
func sizeOf(r io.Reader) (size int64, isRegular bool) {
	if f, ok := r.(*os.File); ok {
		if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
			return info.Size(), true
		}
	}
	return 0, false
}

func sizeText(n int64) string {
	const mebibyte = 1 << 20
	if n < mebibyte {
		return fmt.Sprintf("%d bytes", n)
	}
	return fmt.Sprintf("%d MiB", n/mebibyte)
}
