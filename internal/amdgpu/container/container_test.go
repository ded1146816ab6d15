package container_test

import (
	"bytes"
	"compress/zlib"
	"crypto/md5"
	"encoding/binary"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/zstd"

	"github.com/hotlit/hotlit/internal/amdgpu/container"
	"github.com/hotlit/hotlit/internal/amdgpu/tinyelf"
	"github.com/hotlit/hotlit/internal/testkit"
)

const (
	hipSource = `struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);
extern "C" __attribute__((global)) void NAME(float *p) { *p += 1; }
`
	gfx1250ID = "hipv4-amdgcn-amd-amdhsa--gfx1250"
)

var le = binary.LittleEndian

func tool(t testing.TB, dir, name string, args ...string) {
	t.Helper()
	cmd := exec.Command(testkit.Tool(t, name), args...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %v\n%s", cmd, err, out)
	}
}

// members returns a line for each member, and the contents of each.
func members(t testing.TB, path string) (lines []string, contents [][]byte) {
	t.Helper()
	container.Scan(t.Context(), path, func(m container.Member) bool {
		var data []byte
		line := m.Kind
		if m.Err == nil {
			data, m.Err = m.Read()
		}
		if m.Err != nil {
			line = "error: " + m.Err.Error()
		}
		if m.Within != "" {
			line = m.Within + ": " + line
		}
		lines, contents = append(lines, line), append(contents, data)
		return true
	})
	return lines, contents
}

func TestWhatRealToolsMake(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	testkit.Write(t, dir, "k.hip", hipSource)
	for i, flags := range []string{
		"-o plain.o --offload-arch=gfx942:xnack+",
		"-o a-compressed-one-with-a-long-name.o --offload-compress",
		"-o rdc.o -fgpu-rdc --no-offload-new-driver",
		"-o new-rdc.o -fgpu-rdc --offload-new-driver --offload-arch=gfx942",
		"-o new.o --offload-new-driver",
		"-o device.hipfb --cuda-device-only",
		"-o bare.co --cuda-device-only --no-gpu-bundle-output",
	} {
		tool(t, dir, "clang", strings.Fields(fmt.Sprintf("-c k.hip -nogpuinc -nogpulib -O2 -fPIC --offload-arch=gfx1250 -DNAME=k%d %s", i, flags))...)
	}
	const long = "a-compressed-one-with-a-long-name.o"
	tool(t, dir, "ld.lld", "-shared", long, "plain.o", "new.o", "-o", "lib.so")
	tool(t, dir, "llvm-objcopy", "--only-keep-debug", "lib.so", "lib.debug")
	tool(t, dir, "llvm-ar", "rc", "--format=gnu", "gnu.a", "k.hip", long, "bare.co")
	tool(t, dir, "llvm-ar", "rc", "--format=bsd", "bsd.a", "k.hip", long, "bare.co")
	tool(t, dir, "llvm-ar", "rcT", "thin.a", "k.hip", long, "bare.co")
	tool(t, dir, "llvm-ar", "rc", "outer.a", "gnu.a")
	tool(t, dir, "llvm-offload-binary", "-o", "offload.bin", "--image=file=bare.co,triple=amdgcn-amd-amdhsa,arch=gfx1250,kind=hip")
	bundle := func(output, host string, flags ...string) {
		tool(t, dir, "clang-offload-bundler", append(flags, "--type=o", "--targets=host-x86_64-unknown-linux-gnu,"+gfx1250ID, "--input="+host, "--input=bare.co", "--output="+output)...)
	}
	testkit.Write(t, dir, "host.c", "int x;")
	tool(t, dir, "clang", "-c", "host.c")
	bundle("sections.o", "host.o")
	bundle("bundle.bin", os.DevNull)
	bundle("bundle.z", os.DevNull, "--compress")

	bare := testkit.Read(t, filepath.Join(dir, "bare.co"))
	archived := []string{long + ", .hip_fatbin, compressed: gfx1250", "bare.co: gfx1250"}
	for file, c := range map[string]struct {
		want       []string
		lastIsBare bool
	}{
		"bare.co":      {[]string{"gfx1250"}, true},
		"bundle.bin":   {[]string{"gfx1250"}, true},
		"bundle.z":     {[]string{"compressed: gfx1250"}, true},
		"sections.o":   {[]string{"gfx1250"}, true},
		"offload.bin":  {[]string{"gfx1250"}, true},
		"gnu.a":        {archived, true},
		"bsd.a":        {archived, true},
		"thin.a":       {archived, true},
		"outer.a":      {[]string{"gnu.a, " + archived[0], "gnu.a, " + archived[1]}, true},
		"device.hipfb": {want: []string{"gfx1250"}},
		"rdc.o":        {want: []string{"gfx1250 bitcode"}},
		"new-rdc.o":    {want: []string{".llvm.offloading: gfx1250 bitcode", ".llvm.offloading: gfx942 bitcode"}},
		"lib.so":       {want: []string{".hip_fatbin, compressed: gfx1250", ".hip_fatbin: gfx1250", ".hip_fatbin: gfx942", ".hip_fatbin: gfx1250"}},
		"lib.debug":    {},
		"host.o":       {},
		"k.hip":        {},
	} {
		got, contents := members(t, filepath.Join(dir, file))
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s:\n%s", file, diff)
		} else if c.lastIsBare && !bytes.Equal(contents[len(got)-1], bare) {
			t.Errorf("%s: the member is not the object that went in", file)
		}
	}

	library := testkit.Read(t, filepath.Join(dir, "lib.so"))
	if got, _ := members(t, testkit.Write(t, dir, "cut.so", library[:len(library)/2])); len(got) != 1 || !strings.Contains(got[0], "truncated") {
		t.Errorf("half a library gives %q", got)
	}
	if err := os.Remove(filepath.Join(dir, long)); err != nil {
		t.Fatal(err)
	}
	if got, _ := members(t, filepath.Join(dir, "thin.a")); len(got) != 2 || !strings.HasPrefix(got[0], long+": error: ") || got[1] != archived[1] {
		t.Errorf("a thin archive with a member missing gives %q", got)
	}
}

// object is a code object that differs with n.
func object(n byte) []byte { return tinyelf.Build([]byte{n, 0, 0x80, 0xbf, 0, 0, 0xb0, 0xbf}) }

func bundleOf(entries ...[]byte) []byte {
	const id = gfx1250ID
	out := le.AppendUint64([]byte("__CLANG_OFFLOAD_BUNDLE__"), uint64(len(entries)))
	offset := len(out) + len(entries)*(24+len(id))
	for _, entry := range entries {
		out, _ = binary.Append(out, le, []uint64{uint64(offset), uint64(len(entry)), uint64(len(id))})
		out, offset = append(out, id...), offset+len(entry)
	}
	return append(out, slices.Concat(entries...)...)
}

// compress covers what LLVM 22 no longer writes: zlib, and version 1.
func compress(version, method uint16, plain []byte) []byte {
	var stream bytes.Buffer
	if method == 0 {
		w := zlib.NewWriter(&stream)
		_, _ = w.Write(plain)
		_ = w.Close()
	} else {
		w, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))
		stream.Write(w.EncodeAll(plain, nil))
	}
	out, _ := binary.Append([]byte("CCOB"), le, []uint16{version, method})
	out, _ = binary.Append(out, le, map[uint16]any{
		1: uint32(len(plain)),
		2: []uint32{uint32(24 + stream.Len()), uint32(len(plain))},
		3: []uint64{uint64(32 + stream.Len()), uint64(len(plain))},
	}[version])
	sum := md5.Sum(plain)
	return slices.Concat(out, sum[:8], stream.Bytes())
}

func archiveOf(name string, member []byte) []byte {
	return append(fmt.Appendf(nil, "!<arch>\n%-48s%-10d`\n", name, len(member)), member...)
}

func changed(data []byte, offset int, value any) []byte {
	data = slices.Clone(data)
	_, _ = binary.Encode(data[offset:], le, value)
	return data
}

func TestEveryCompressedFormatInARow(t *testing.T) {
	t.Parallel()
	var file []byte
	var want [][]byte
	for _, version := range []uint16{1, 2, 3} {
		for method := range uint16(2) {
			// The zeros make a stream of several blocks.
			want = append(want, append(object(byte(len(want))), make([]byte, 300<<10)...))
			file = slices.Concat(file, compress(version, method, bundleOf(want[len(want)-1])), make([]byte, 5*method))
		}
	}
	lines, got := members(t, testkit.Write(t, t.TempDir(), "f", file))
	if !slices.EqualFunc(want, got, bytes.Equal) {
		t.Errorf("the members are not the %d that went in: %q", len(want), lines)
	}
}

// damaged maps the message that a file must get to the file.
func damaged() map[string][]byte {
	plain := bundleOf(object(0))
	packed, two := compress(3, 1, plain), bundleOf(object(0), object(1))
	deep := object(0)
	for range 9 {
		deep = archiveOf("a/", deep)
	}
	offload, _ := binary.Append([]byte("\x10\xff\x10\xad\x01\x00\x00\x00"), le, []uint64{72, 32, 40, 0, 0, 0, 72, 0})
	files := map[string][]byte{
		"offload bundle at offset 0x0: it ends inside a header": plain[:40],
		"claims 1099511627776 entries":                          changed(plain, 24, uint64(1<<40)),
		"claims a name of 1099511627776 bytes":                  changed(plain, 48, uint64(1<<40)),
		"claims 18446744073709551615 bytes at offset 0x58":      changed(plain, 40, ^uint64(0)),
		"its parts overlap":                                     changed(two, 88, le.Uint64(two[32:])),
		`"junk" starts no offload bundle`:                       append(slices.Clone(plain), "\x00junk"...),
		"neither a code object nor bitcode":                     bundleOf([]byte("junk")),
		"the entry for gfx1250 holds code for gfx942":           bundleOf(changed(object(0), 48, byte(0x4c))),
		"the entry for gfx1250 is an ELF file for EM_X86_64":    bundleOf(changed(object(0), 18, uint16(62))),
		"its version is 4":                                      changed(packed, 4, uint16(4)),
		"its method is 2":                                       changed(packed, 6, uint16(2)),
		"less than its header":                                  changed(packed, 8, uint64(8)),
		"over the limit of 4 GiB":                               changed(packed, 16, uint64(1<<40)),
		"inflates to more than the 100 bytes that it claims":    changed(compress(3, 1, make([]byte, 8<<20)), 16, uint64(100)),
		"and claims 4294967296":                                 changed(packed, 16, uint64(4<<30)),
		"does not match its hash":                               changed(packed, 24, uint64(1)),
		"it cannot be inflated":                                 changed(packed, 32, uint32(1)),
		"and there are only 50 in all":                          packed[:50],
		"its data is damaged":                                   compress(1, 0, plain)[:50],
		"it lies inside another":                                compress(2, 0, packed),
		"nested more than 8 deep":                               deep,
		"a thin archive inside another container":               archiveOf("a/", []byte("!<thin>\n")),
		"at offset 0x8: its header is damaged":                  changed(archiveOf("a/", plain), 56, byte('x')),
		"at offset 0x8: it claims":                              archiveOf("a/", plain)[:100],
		"is not in the table of names":                          archiveOf("/7", plain),
		`its name claims "9999" bytes`:                          archiveOf("#1/9999", plain),
		"ELF file: it ends inside a header":                     object(0)[:20],
		"its version is 3, and only 1 and 2":                    changed(offload, 4, uint32(3)),
		"a table lies past its end":                             changed(offload, 16, uint64(99)),
		"claims 9999 strings":                                   changed(offload, 48, uint64(9999)),
		"its image: it claims 1 bytes":                          changed(offload, 64, uint64(1)),
		"it claims 0 entries":                                   changed(offloadV2(object(0)), 24, uint64(0)),
		"it is a zip file that holds a/b.kpack":                 zipOf("a/b.kpack"),
		"embedded at 0x4: error: it claims":                     append([]byte("text"), object(0)[:100]...),
	}
	maps.Copy(files, damagedKpacks())
	return files
}

func TestDamageIsNamed(t *testing.T) {
	t.Parallel()
	for want, file := range damaged() {
		got, _ := members(t, testkit.Write(t, t.TempDir(), "f", file))
		if len(got) == 0 || !strings.Contains(got[len(got)-1], "error: ") || !strings.Contains(got[len(got)-1], want) {
			t.Errorf("want an error with %q, got %q", want, got)
		}
	}
}

func TestReadObject(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	foreign := changed(object(0), 18, uint16(62))
	for name, data := range map[string][]byte{
		"two": compress(3, 1, bundleOf(object(1), object(2))), "two#7": object(7),
		"foreign": foreign, "cut": foreign[:70], "text": []byte("text"), "bad": bundleOf([]byte("junk")),
	} {
		testkit.Write(t, dir, name, data)
	}
	for name, want := range map[string][]byte{"two#1": object(1), "two#2": object(2), "two#7": object(7), "foreign": foreign, "cut": foreign[:70], "text": []byte("text")} {
		if got, err := container.ReadObject(dir, name); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s: got %d bytes and %v, want its %d", name, len(got), err, len(want))
		}
	}
	for name, want := range map[string]string{
		"two": "two#2  gfx1250, ", "two#3": "has no member #3: it holds 2", "two#0": "no such file", "absent#1": "absent: no such file",
		"bad": "none is a gfx1250 code object", "bad#1": "bad#1: the entry for gfx1250 is neither", ".": "not a regular file",
	} {
		if _, err := container.ReadObject(dir, name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: want an error with %q, got %v", name, want, err)
		}
	}
}

func FuzzScan(f *testing.F) {
	plain := bundleOf(object(0))
	for _, seed := range damaged() {
		f.Add(seed)
	}
	host := changed(tinyelf.Build(plain), 18, uint16(62))
	f.Add(bytes.Replace(host, []byte(".text\x00.symtab"), []byte(".hip_fatbin\x00\x00"), 1))
	f.Add(slices.Concat(compress(1, 0, plain), compress(1, 1, plain), compress(2, 1, archiveOf("#1/1", append([]byte("n"), plain...)))))
	f.Add(offloadV2(object(0), nil, object(1)))
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, data []byte) {
		if bytes.HasPrefix(data, []byte("!<thin>")) || bytes.Contains(data, []byte("kpack_search_paths")) { // it could name any file of the machine
			return
		}
		count := 0
		container.Scan(t.Context(), testkit.Write(t, dir, "f", data), func(m container.Member) bool {
			if count++; m.Number != count || (m.Kind == "") == (m.Err == nil) {
				t.Fatalf("member %d is %+v", count, m)
			}
			// Damage inside a frame shows only when it is inflated.
			if at, _ := m.Locate(); m.Err == nil && m.Size < 1<<20 && !at.Compressed {
				if _, err := m.Read(); err != nil {
					t.Fatalf("%s cannot be read: %v", m.Name, err)
				}
			}
			return true
		})
	})
}
