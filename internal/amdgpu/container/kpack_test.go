package container_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hotlit/hotlit/internal/amdgpu/container"
	"github.com/hotlit/hotlit/internal/testkit"
)

func kpackOf(compressed bool, objects ...[]byte) testkit.Kpack {
	return testkit.Kpack{Binary: "lib/libk.so", Target: "gfx1250", Objects: objects, Compressed: compressed}
}

func TestKpackGivesBackItsObjects(t *testing.T) {
	t.Parallel()
	// Past ten, the order of the names differs from that of the objects. The zeros make several blocks.
	want := [][]byte{append(object(0), make([]byte, 300<<10)...)}
	for n := range byte(11) {
		want = append(want, object(n+1))
	}
	for _, compressed := range []bool{false, true} {
		path := testkit.Write(t, t.TempDir(), "f", kpackOf(compressed, want...).Bytes())
		lines, got := members(t, path)
		if !slices.EqualFunc(want, got, bytes.Equal) || lines[10] != "lib/libk.so#10: gfx1250" {
			t.Errorf("compressed %v: the members are not those that went in: %q", compressed, lines)
		}
		var places []container.Location
		container.Scan(t.Context(), path, func(m container.Member) bool {
			at, _ := m.Locate()
			places = append(places, at)
			return true
		})
		for i, at := range places {
			if later, err := at.Read(); !bytes.Equal(later, want[i]) {
				t.Errorf("compressed %v: object %d cannot be read after the scan: %v", compressed, i, err)
			}
		}
	}
}

func damagedKpacks() map[string][]byte {
	const raw, compressed = false, true
	edited := func(compressed bool, edit func(table map[string]any)) []byte {
		k := kpackOf(compressed, object(0))
		k.Edit = edit
		return k.Bytes()
	}
	with := func(compressed bool, key string, value any) []byte {
		return edited(compressed, func(table map[string]any) { table[key] = value })
	}
	withEntry := func(compressed bool, target string, ordinal, size any) []byte {
		entry := map[string]any{"ordinal": ordinal, "original_size": size}
		return with(compressed, "toc", map[string]any{"b#0": map[string]any{target: entry}})
	}
	size := len(object(0))
	plain, packed := kpackOf(raw, object(0)).Bytes(), kpackOf(compressed, object(0)).Bytes()
	blob := map[string]any{"offset": 64, "size": size}
	return map[string][]byte{
		"kpack archive: it ends inside a header":      plain[:10],
		"kpack archive: its version is 2":             changed(plain, 4, uint32(2)),
		"kpack archive: it is truncated":              plain[:100],
		"kpack archive: its table at offset":          plain[:len(plain)-1],
		"kpack archive: it lies inside another":       compress(3, 1, plain),
		"its table's version is 2":                    with(raw, "format_version", 2),
		`its compression scheme, "lz4", is neither`:   with(raw, "compression_scheme", "lz4"),
		"its table has no map of binaries":            with(raw, "toc", 1),
		"no map of targets for b":                     with(raw, "toc", map[string]any{"b": 1}),
		"object 0 is in no entry":                     with(raw, "toc", map[string]any{}),
		"object 0: the table lacks its offset":        with(raw, "blobs", []any{1}),
		"kpack archive: its parts overlap":            with(raw, "blobs", slices.Repeat([]any{blob}, 20)),
		"its compressed objects: it claims 99999":     with(compressed, "zstd_size", 99999),
		"it claims 1048577 objects; the limit is":     changed(packed, 64, uint32(1<<20+1)),
		"object 1: it ends inside a header":           changed(packed, 64, uint32(2)),
		"object 0: it claims 99999 bytes":             changed(packed, 68, uint32(99999)),
		"libk.so#0: error: it cannot be inflated":     changed(packed, 72, uint32(0)),
		"for gfx1250 lacks its ordinal":               withEntry(raw, "gfx1250", "0", size),
		"is object 1, and there are only 1":           withEntry(raw, "gfx1250", 1, size),
		"and the table claims 5":                      withEntry(raw, "gfx1250", 0, 5),
		"the entry for gfx942 holds code for gfx1250": withEntry(raw, "gfx942:xnack-", 0, size),
		"more than the 100 bytes that it claims":      withEntry(compressed, "gfx1250", 0, 100),
		"and claims 1073741824":                       withEntry(compressed, "gfx1250", 0, 1<<30),
		"3221225472 bytes is over the limit":          withEntry(compressed, "gfx1250", 0, int64(3<<30)),
		"inflate to 1099511627776 bytes, over":        withEntry(compressed, "gfx1250", 0, int64(1<<40)),
	}
}

func TestALibraryLeadsToItsArchives(t *testing.T) {
	root := filepath.Join(t.TempDir(), "rocm[7]")
	library := filepath.Join(root, "lib", "libk.so")
	testkit.KpackLibrary(t, library, "lib/libk.so", "../none.kpack", "../.kpack/k_@GFXARCH@.kpack")
	link := filepath.Join(t.TempDir(), "link.so")
	if err := os.Symlink(library, link); err != nil {
		t.Fatal(err)
	}
	expect := func(want ...string) {
		t.Helper()
		got, _ := members(t, link)
		for i := range got {
			got[i] = strings.ReplaceAll(strings.TrimPrefix(got[i], ".rocm_kpack_ref"), root, "ROOT")
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	}
	expect(": error: its device code is in a kpack archive, and there is none at ../none.kpack or ../.kpack/k_@GFXARCH@.kpack")

	k := kpackOf(true, object(0))
	k.Binary = "lib/libk.so.other"
	testkit.Write(t, root, ".kpack/k_gfx1250.kpack", k.Bytes())
	expect(": error: its device code, lib/libk.so, is not in ROOT/.kpack/k_gfx1250.kpack")

	testkit.Write(t, root, ".kpack/k_gfx1250.kpack", kpackOf(true, object(0)).Bytes())
	k = kpackOf(false, changed(object(0), 48, byte(0x4c)))
	k.Target = "gfx942:xnack-"
	testkit.Write(t, root, ".kpack/k_gfx942.kpack", k.Bytes())
	own := ", k_gfx1250.kpack, lib/libk.so#0: gfx1250"
	expect(own, ", k_gfx942.kpack, lib/libk.so#0: gfx942")

	testkit.Write(t, root, ".kpack/k_gfx942.kpack", "a pointer left by Git LFS")
	expect(own, `, k_gfx942.kpack: error: kpack archive: it starts with "a po", not "KPAK"`)

	t.Setenv("ROCM_KPACK_PATH", filepath.Join(root, ".kpack/k_gfx1250.kpack"))
	expect(own)

	tool(t, root, "llvm-objcopy", "--only-keep-debug", library)
	expect()

	testkit.KpackLibrary(t, library, "")
	expect("error: its device code was taken out, and nothing that hotlit can read says where it went")
}

func FuzzKpack(f *testing.F) {
	for _, seed := range damagedKpacks() {
		f.Add(seed)
	}
	f.Add(kpackOf(false, object(0), bundleOf(object(1))).Bytes())
	f.Add(kpackOf(true, object(0), bundleOf(object(1))).Bytes())
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, data []byte) {
		if !bytes.HasPrefix(data, []byte("KPAK")) || bytes.Contains(data, []byte("kpack_search_paths")) {
			return
		}
		container.Scan(t.Context(), testkit.Write(t, dir, "f", data), func(m container.Member) bool {
			at, located := m.Locate()
			if m.Err != nil || !located {
				return true
			}
			now, errNow := m.Read()
			later, errLater := at.Read()
			if (errNow == nil) != (errLater == nil) || errNow == nil && (!bytes.Equal(now, later) || int64(len(now)) != m.Size) {
				t.Fatalf("%s of %d bytes reads as %d (%v), and later as %d (%v)", m.Name, m.Size, len(now), errNow, len(later), errLater)
			}
			return true
		})
	})
}
