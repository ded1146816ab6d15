// Package textfile reads text as editors and shells on any system save it.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
)

// Decode returns UTF-8 text without a byte-order mark. UTF-16 with a mark is
// converted, and UTF-16 without one is an error. Line endings are kept,
// unless they are all a bare CR, which would make the text one line.
func Decode(data []byte) ([]byte, error) {
	text, err := toUTF8(data)
	if bytes.IndexByte(text, '\n') < 0 {
		text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	}
	return text, err
}

func toUTF8(data []byte) ([]byte, error) {
	switch {
	case hasPrefix(data, "\xff\xfe\x00\x00"), hasPrefix(data, "\x00\x00\xfe\xff"):
		return nil, errors.New("the text is UTF-32; save it as UTF-8")
	case hasPrefix(data, "\xff\xfe"), hasPrefix(data, "\xfe\xff"):
		if len(data)%2 != 0 {
			return nil, errors.New("the text is UTF-16 and ends in the middle of a character")
		}
		return unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM).NewDecoder().Bytes(data)
	case looksLikeUTF16(data):
		return nil, errors.New("the text looks like UTF-16 without a byte-order mark; save it as UTF-8")
	}
	return bytes.TrimPrefix(data, []byte("\xef\xbb\xbf")), nil
}

func hasPrefix(data []byte, mark string) bool { return bytes.HasPrefix(data, []byte(mark)) }

// looksLikeUTF16 reports whether most of the first byte pairs are an ASCII
// character and a zero, in the same order.
func looksLikeUTF16(data []byte) bool {
	pairs := min(len(data), 1024) / 2
	var little, big int
	for i := range pairs {
		switch a, b := data[2*i], data[2*i+1]; {
		case isASCIIText(a) && b == 0:
			little++
		case a == 0 && isASCIIText(b):
			big++
		}
	}
	return max(little, big) > pairs/2
}

func isASCIIText(b byte) bool { return ' ' <= b && b <= '~' || '\t' <= b && b <= '\r' }

// Read returns the decoded text of a file of at most limit bytes.
func Read(path string, limit int64) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	tooLarge := fmt.Errorf("%s: larger than the limit of %d bytes", path, limit)
	if info.Mode().IsRegular() && info.Size() > limit {
		return nil, tooLarge
	}
	// A pipe has no size, so the read is bounded too.
	var buf bytes.Buffer
	buf.Grow(int(min(info.Size(), limit)) + bytes.MinRead)
	if _, err := buf.ReadFrom(io.LimitReader(f, limit)); err != nil {
		return nil, err
	}
	if n, _ := f.Read(make([]byte, 1)); n > 0 {
		return nil, tooLarge
	}
	text, err := Decode(buf.Bytes())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}
