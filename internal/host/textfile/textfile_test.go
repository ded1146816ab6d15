package textfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestDecode(t *testing.T) {
	for data, want := range map[string]string{
		"":                                     "",
		"a\r\nb":                               "a\r\nb",
		"\xef\xbb\xbfé\n":                      "é\n",
		"\xff\xfe\xe9\x00\r\x00\n\x00":         "é\r\n",
		"\xfe\xff\x00\xe9\xd8\x3d\xde\x00":     "é\U0001F600",
		"\x7fELF\x02\x01\x00\x00\x00\x00@\x00": "\x7fELF\x02\x01\x00\x00\x00\x00@\x00",
		"Latin-1 \xe9":                         "Latin-1 \xe9",
	} {
		if got, err := Decode([]byte(data)); string(got) != want || err != nil {
			t.Errorf("%q: got %q, %v, want %q", data, got, err, want)
		}
	}
}

func TestDecodeRefuses(t *testing.T) {
	for data, want := range map[string]string{
		"a\x00b\x00\n\x00":              "UTF-16 without a byte-order mark",
		"\x00a\x00b\x00\n":              "UTF-16 without a byte-order mark",
		"\xff\xfea\x00b":                "middle of a character",
		"\xff\xfe\x00\x00a\x00\x00\x00": "UTF-32",
	} {
		if _, err := Decode([]byte(data)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", data, err, want)
		}
	}
}

func TestRead(t *testing.T) {
	dir := t.TempDir()
	good, wide := filepath.Join(dir, "good"), filepath.Join(dir, "wide")
	for path, data := range map[string]string{good: "\xef\xbb\xbfab", wide: "a\x00"} {
		if err := os.WriteFile(path, []byte(data), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := Read(good, 5); string(got) != "ab" || err != nil {
		t.Errorf("at the limit: got %q, %v", got, err)
	}
	for path, want := range map[string]string{
		good:                       "limit of 4 bytes",
		"/dev/zero":                "limit of 4 bytes",
		wide:                       "UTF-16",
		dir:                        "directory",
		filepath.Join(dir, "none"): "no such file",
	} {
		if _, err := Read(path, 4); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path) {
			t.Errorf("%s: got %v, want its name and %q", path, err, want)
		}
	}
}
