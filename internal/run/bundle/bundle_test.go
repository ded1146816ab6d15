package bundle

import (
	"archive/zip"
	"bytes"
	"hash/crc32"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/test/evidence"
	"github.com/hotlit/hotlit/internal/test/rewriter"
	"github.com/hotlit/hotlit/internal/testkit"
)

func sample() *Bundle {
	return &Bundle{Version: Version, Name: "dir/t.txtar", Result: result.Fail, Log: []byte("log"), Script: &Script{Repeat: 1, Text: []byte("script")},
		Evidence: evidence.Evidence{Step: "filecheck", Signature: "check", Input: []byte("in\x00\xff"), Output: []byte("out"), Checks: []byte("CHECK: x")}}
}

func TestRoundTrip(t *testing.T) {
	var entry result.Entry
	sample().Save(t.TempDir(), &entry)
	got, err := Read(entry.Bundle)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(sample(), got, cmpopts.EquateComparable(rewriter.Errata{})); diff != "" {
		t.Error(diff)
	}
}

func TestAnUnwrittenBundleIsANote(t *testing.T) {
	var entry result.Entry
	sample().Save(filepath.Join(t.TempDir(), "absent"), &entry)
	if entry.Bundle != "" || len(entry.Notes) != 1 {
		t.Errorf("bundle %q, notes %q", entry.Bundle, entry.Notes)
	}
}

// The file was written by the first release, and must never be renewed.
func TestVersion1StillOpens(t *testing.T) {
	b, err := Read("testdata/version1.zip")
	if err != nil {
		t.Fatal(err)
	}
	e := b.Evidence
	if b.Result != result.Crash || e.Step != "driver" || e.Signature != "crash: SIGSEGV" || e.Task.To != "amdgcn-amd-amdhsa--gfx1250" ||
		!bytes.HasPrefix(e.Input, []byte("\x7fELF")) || !bytes.HasPrefix(b.Script.Text, []byte("compile")) {
		t.Errorf("read %s, %s, %q, %+v", b.Result, e.Step, e.Signature, e.Task)
	}
}

// An entry is stored as it is; size, if not 0, is what its header claims.
type entry struct {
	name, text string
	size       uint64
	mode       fs.FileMode
}

func archiveOf(t testing.TB, entries ...entry) []byte {
	var b bytes.Buffer
	w := zip.NewWriter(&b)
	for _, e := range entries {
		header := &zip.FileHeader{Name: e.name, CRC32: crc32.ChecksumIEEE([]byte(e.text)), CompressedSize64: uint64(len(e.text)), UncompressedSize64: uint64(len(e.text))}
		if header.SetMode(e.mode | 0o644); e.size != 0 {
			header.UncompressedSize64 = e.size
		}
		f, err := w.CreateRaw(header)
		if err == nil {
			_, err = f.Write([]byte(e.text))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return b.Bytes()
}

const goodManifest = `{"version": 1, "added later": 1, "evidence": {"step": "trial", "signature": "x"}, "members": ["input.co"]}`

func badArchives(t testing.TB) map[string][]byte {
	head, input := entry{name: manifestName, text: goodManifest}, entry{name: "input.co", text: "object"}
	good := archiveOf(t, head, input)
	manifest := func(text string) []byte { return archiveOf(t, entry{name: manifestName, text: text}) }
	return map[string][]byte{
		"not a whole zip archive":          good[:len(good)-10],
		"unpack it first":                  archiveOf(t, entry{name: "t.zip"}),
		"version 2 needs a newer hotlit":   manifest(`{"name": [], "version": 2}`),
		"manifest.json is damaged: unexp":  manifest(`{"version": 1`),
		"gives no version":                 manifest(`{}`),
		"a step to replay and no input":    manifest(strings.Replace(goodManifest, "input.co", "log.txt", 1)),
		"input.co: file does not exist":    archiveOf(t, head, entry{name: "../input.co"}),
		"input.co: not a regular file":     archiveOf(t, head, entry{name: "input.co", text: "/etc/passwd", mode: fs.ModeSymlink}),
		"over the limit of 512 MiB":        archiveOf(t, head, entry{name: "input.co", size: 1 << 40}),
		"over the limit of 4 MiB":          archiveOf(t, entry{name: manifestName, size: 5 << 20}),
		"input.co is damaged: zip: not a ": archiveOf(t, head, entry{name: "input.co", text: "more than it says", size: 1}),
		"input.co is damaged: zip: checks": bytes.Replace(good, []byte("object"), []byte("Object"), 1),
	}
}

func TestBadBundles(t *testing.T) {
	for want, data := range badArchives(t) {
		path := testkit.Write(t, t.TempDir(), "bad.zip", data)
		if _, err := Read(path); err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), path) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestUnknownFieldsAndMembersAreIgnored(t *testing.T) {
	b, err := decode(archiveOf(t, entry{name: "../../escape", size: 1 << 40}, entry{name: manifestName, text: goodManifest}, entry{name: "input.co", text: "object"}))
	if err != nil || string(b.Evidence.Input) != "object" {
		t.Errorf("got %+v, %v", b, err)
	}
}

func TestFileName(t *testing.T) {
	for name, want := range map[string]string{"a/b c.txtar": "b_c.txtar", "..": "test", `..\..\x.s`: "x.s", "-rf": "rf", "lib.so#2": "lib.so_2"} {
		if got := (&Bundle{Name: name}).FileName(); got != want {
			t.Errorf("%q gives %q, want %q", name, got, want)
		}
	}
}

// FuzzRead takes its data as an archive and, since checksums shield that, as a manifest.
func FuzzRead(f *testing.F) {
	whole, err := sample().encode()
	if err != nil {
		f.Fatal(err)
	}
	f.Add(whole)
	f.Add([]byte(goodManifest))
	for _, data := range badArchives(f) {
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, archive := range [][]byte{data, archiveOf(t, entry{name: manifestName, text: string(data)}, entry{name: "input.co", text: "object"})} {
			b, err := decode(archive)
			if err != nil {
				continue
			}
			if name := b.FileName(); !filepath.IsLocal(name) || filepath.Base(name) != name {
				t.Errorf("%q gives the file name %q", b.Name, name)
			}
			if b.Version < 1 || b.Version > Version || b.Evidence.Step != "" && b.Evidence.Input == nil {
				t.Errorf("accepted %+v", b)
			}
		}
	})
}

func TestCausesAreFoundInTheFirstReleasesSignatures(t *testing.T) {
	signatures := map[string]string{
		"wrong: values v_nop differs":           "wrong: residue, values",
		"unproven: values v_nop differs":        "unproven: values",
		"unstable":                              "second rewrite differs",
		"check: elfcheck mach":                  "elfcheck",
		"check: CHECK: a b":                     "check: CHECK: a   b",
		"crash: SIGSEGV":                        "crash: SIGSEGV",
		"check: the rewrite's output differs _": "the rewrite's output differs _",
	}
	for text, own := range signatures {
		cause, err := result.ParseCause(text)
		for _, signature := range signatures {
			b := &Bundle{Evidence: evidence.Evidence{Signature: signature}}
			if got := b.Recorded(cause); got != (signature == own) || err != nil {
				t.Errorf("%q in %q: got %v, %v", text, signature, got, err)
			}
		}
	}
}
