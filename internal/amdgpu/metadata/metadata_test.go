package metadata

import (
	"bytes"
	"strings"
	"testing"
)

// sample spells 5 the long way, so an encoder that normalises would change it.
const sample = "\x83\xa1z\xcd\x00\x05\xa1a\x93\xc3\xff\xa2hi\xa1m\x81\xa1k\xc0"

func parse(t testing.TB, data string) Value {
	t.Helper()
	v, err := Parse([]byte(data))
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestRead(t *testing.T) {
	v := parse(t, sample+"\x00\x00")
	if got, want := v.String(), "{z: 5, a: [true, -1, hi], m: {k: null}}"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if string(v.Bytes()) != sample {
		t.Errorf("Bytes() = %q, want the input without its padding", v.Bytes())
	}
	if n, ok := v.Get("a").Items()[1].Uint(); ok {
		t.Errorf("-1 reads as the unsigned %d", n)
	}
	if missing := v.Get("q").Get("r"); missing.Exists() || len(missing.Items()) > 0 {
		t.Errorf("a missing key gives %v", missing)
	}
}

func TestEditsKeepOtherBytes(t *testing.T) {
	v := parse(t, sample)
	for _, c := range []struct {
		name string
		got  Value
		want string
	}{
		{"same value", v.With("a", Array(v.Get("a").Items()...)), sample},
		{"longer value", v.With("m", v.Get("m").With("k", Uint(200))), strings.Replace(sample, "\xc0", "\xcc\xc8", 1)},
		{"new key", v.With("b", Text("A0")), "\x84" + sample[1:] + "\xa1b\xa2A0"},
		{"new map", Value{}.With("b", Uint(1)), "\x81\xa1b\x01"},
	} {
		if string(c.got.Bytes()) != c.want {
			t.Errorf("%s: got %q, want %q", c.name, c.got.Bytes(), c.want)
		}
	}
	if string(v.Bytes()) != sample {
		t.Errorf("the edits changed the original to %q", v.Bytes())
	}
}

func TestMalformed(t *testing.T) {
	for data, want := range map[string]string{
		"":                                  "byte 0: the data ends",
		"\x91\xc1":                          "byte 1: 0xc1 starts no value",
		"\xdd\xff\xff\xff\xff":              "claims 4294967295 items",
		"\xdc\x00":                          "cut short",
		"\xa5ab":                            "cut short",
		"\x81\x01\x02":                      "byte 1: a map's key is not",
		"\x83\xa1a\x01\xa1b\x02\xa1a\x03":   `repeats key "a"`,
		"\x01\x02":                          "1 bytes follow",
		strings.Repeat("\x91", 99) + "\x01": "byte 32: nested more than",
	} {
		if _, err := Parse([]byte(data)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%q) = %v, want an error with %q", data, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(sample))
	f.Fuzz(func(t *testing.T, data []byte) {
		v, err := Parse(data)
		if err != nil {
			return
		}
		text := v.String()
		for key, value := range v.Fields() {
			if same := v.With(key, value); !bytes.Equal(same.Bytes(), v.Bytes()) {
				t.Fatalf("setting %q to itself changed %s to %s", key, text, same)
			}
		}
		if got := parse(t, string(v.With("new", Uint(300)).Bytes())).Get("new").String(); got != "300" {
			t.Fatalf("a key added to %s reads back as %s", text, got)
		}
	})
}
