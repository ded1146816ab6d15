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
		"a\x00b\x00":                           "a\x00b\x00",
		"Latin-1 \xe9":                         "Latin-1 \xe9",
	} {
		if got, err := Decode([]byte(data)); string(got) != want || err != nil {
			t.Errorf("%q: got %q, %v, want %q", data, got, err, want)
		}
	}
}

func TestRead(t *testing.T) {
	dir := t.TempDir()
	good := filepath.Join(dir, "good")
	if err := os.WriteFile(good, []byte("\xef\xbb\xbfab"), 0o666); err != nil {
		t.Fatal(err)
	}
	if got, err := Read(good, 5); string(got) != "ab" || err != nil {
		t.Errorf("at the limit: got %q, %v", got, err)
	}
	for path, want := range map[string]string{
		good:                       "limit of 4 bytes",
		"/dev/zero":                "limit of 4 bytes",
		dir:                        "directory",
		filepath.Join(dir, "none"): "no such file",
	} {
		if _, err := Read(path, 4); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path) {
			t.Errorf("%s: got %v, want its name and %q", path, err, want)
		}
	}
}
