// Package textfile reads text as editors and shells on any system save it.
package textfile

import (
	"bytes"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/hotlit/hotlit/internal/host/files"
)

// Decode returns UTF-8 text without a byte-order mark. Only that mark makes a
// text UTF-16. Line endings are kept, unless they are all a bare CR, which
// would make the text one line.
func Decode(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if bytes.IndexByte(text, '\n') < 0 {
		text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	}
	return text, err
}

// Read returns the decoded text of a file or a pipe of at most limit bytes.
func Read(path string, limit int64) ([]byte, error) {
	data, err := files.ReadAny(path, limit)
	if err != nil {
		return nil, err
	}
	return Decode(data)
}

// ReadAll is Read for a stream, which errors call name.
func ReadAll(name string, r io.Reader, limit int64) ([]byte, error) {
	data, err := files.ReadAll(name, r, limit)
	if err != nil {
		return nil, err
	}
	return Decode(data)
}
