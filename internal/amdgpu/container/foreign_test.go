package container_test

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hotlit/hotlit/internal/amdgpu/container"
	"github.com/hotlit/hotlit/internal/testkit"
)

// offloadV2 writes what LLVM 22 cannot: an offload binary of version 2. A nil image is an entry without one.
func offloadV2(images ...[]byte) []byte {
	const text = "triple\x00amdgcn-amd-amdhsa\x00arch\x00gfx1250\x00"
	records := uint64(32 + 40*len(images))
	textAt := records + 2*24
	at := textAt + uint64(len(text))
	var entries []byte
	for _, image := range images {
		kinds := []uint16{1, 4, 0, 0}
		if image == nil {
			kinds[2] = 1
		}
		entries, _ = binary.Append(entries, le, kinds)
		entries, _ = binary.Append(entries, le, []uint64{records, 2, at, uint64(len(image))})
		at += uint64(len(image))
	}
	out, _ := binary.Append([]byte("\x10\xff\x10\xad\x02\x00\x00\x00"), le, []uint64{at, 32, uint64(len(images))})
	out, _ = binary.Append(append(out, entries...), le, []uint64{textAt, textAt + 7, 17, textAt + 25, textAt + 30, 7})
	return slices.Concat(out, []byte(text), slices.Concat(images...))
}

func TestOffloadBinaryOfVersion2(t *testing.T) {
	t.Parallel()
	file := slices.Concat(offloadV2(object(0), nil, object(1)), offloadV2([]byte("BC\xc0\xde")))
	lines, got := members(t, testkit.Write(t, t.TempDir(), "f", file))
	if !slices.Equal(lines, []string{"gfx1250", "gfx1250", "gfx1250 bitcode"}) || !bytes.Equal(got[1], object(1)) {
		t.Errorf("the members are not those that went in: %q", lines)
	}
}

func zipOf(name string) []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	_, _ = w.Create(name)
	_ = w.Close()
	return out.Bytes()
}

func TestEmbeddedObjectsAreFoundAtAnyOffset(t *testing.T) {
	t.Parallel()
	const chunk = 256 << 10
	template := changed(object(0)[:64], 60, uint16(0))
	for _, offset := range []int{1, chunk - 100, chunk - 8, chunk - 7, chunk - 1, chunk} {
		file := slices.Concat(make([]byte, offset), object(1), object(2), template, make([]byte, chunk), object(3))
		lines, got := members(t, testkit.Write(t, t.TempDir(), "f", file))
		if !slices.EqualFunc(got, [][]byte{object(1), object(2), object(3)}, bytes.Equal) {
			t.Errorf("from offset %d: the members are not those that went in: %q", offset, lines)
		}
	}
}

func TestWindowsHost(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	testkit.Write(t, dir, "bundle", compress(3, 1, bundleOf(object(1))))
	testkit.Write(t, dir, "host.s", ".section .hip_fatbin,\"dr\"\n.incbin \"bundle\"\n")
	tool(t, dir, "llvm-mc", "-triple=x86_64-pc-windows-msvc", "-filetype=obj", "host.s", "-o", "host.obj")
	tool(t, dir, "lld-link", "/dll", "/noentry", "host.obj")
	if lines, got := members(t, filepath.Join(dir, "host.dll")); len(got) != 1 || !bytes.Equal(got[0], object(1)) {
		t.Errorf("the members are not the object that went in: %q", lines)
	}
}

func TestFilesWithoutDeviceCode(t *testing.T) {
	t.Parallel()
	for _, file := range [][]byte{zipOf("a/b.py"), []byte("MZ starts this text"), []byte("PK\x03\x04"), nil} {
		if got, _ := members(t, testkit.Write(t, t.TempDir(), "f", file)); len(got) > 0 {
			t.Errorf("%q gives %q", file, got)
		}
	}
	for name, want := range map[string]string{"a.KPACK": "despite its suffix", "a.kpm": "manifest", "a.hsaco.zst": "inflate it", "a.txt.gz": "", "kpack": ""} {
		if err := container.CheckName(name); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", name, err, want)
		}
	}
}
