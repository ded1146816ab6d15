package testkit

import (
	"encoding/binary"
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/tinylib/msgp/msgp"
)

// A Kpack describes an archive of ROCm's.
type Kpack struct {
	// The objects are named Binary#0, Binary#1 and so on.
	Binary, Target string
	Objects        [][]byte
	Compressed     bool
	// Edit, if set, may change the table before it is written.
	Edit func(table map[string]any)
}

// Bytes returns the archive.
func (k Kpack) Bytes() []byte {
	const headerSize = 64
	le := binary.LittleEndian
	out := make([]byte, headerSize)
	toc := map[string]any{}
	for i, object := range k.Objects {
		entry := map[string]any{"type": "hsaco", "ordinal": i, "original_size": len(object)}
		toc[fmt.Sprintf("%s#%d", k.Binary, i)] = map[string]any{k.Target: entry}
	}
	table := map[string]any{"format_version": 1, "toc": toc}
	if k.Compressed {
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(false), zstd.WithWindowSize(1<<17))
		out = le.AppendUint32(out, uint32(len(k.Objects)))
		for _, object := range k.Objects {
			frame := encoder.EncodeAll(object, nil)
			out = append(le.AppendUint32(out, uint32(len(frame))), frame...)
		}
		table["compression_scheme"], table["zstd_offset"], table["zstd_size"] = "zstd-per-kernel", headerSize, len(out)-headerSize
	} else {
		var blobs []any
		for _, object := range k.Objects {
			blobs = append(blobs, map[string]any{"offset": len(out), "size": len(object)})
			out = append(out, object...)
		}
		table["compression_scheme"], table["blobs"] = "none", blobs
	}
	if k.Edit != nil {
		k.Edit(table)
	}
	copy(out, le.AppendUint64([]byte("KPAK\x01\x00\x00\x00"), uint64(len(out))))
	out, _ = msgp.AppendIntf(out, table)
	return out
}

// KpackLibrary writes a host library whose device code has moved to the archives at some
// paths, where it is named binary. With no path, the library does not say where the code went.
func KpackLibrary(t testing.TB, path, binary string, searchPaths ...string) {
	t.Helper()
	dir := t.TempDir()
	source := ".section .rodata\n.byte 1\n.section .hip_fatbin,\"a\",@nobits\n.zero 4096\n"
	if len(searchPaths) > 0 {
		reference, _ := msgp.AppendIntf(nil, map[string]any{"kernel_name": binary, "kpack_search_paths": searchPaths})
		source += fmt.Sprintf(".section .rocm_kpack_ref,\"a\",@progbits\n.incbin %q\n", Write(t, dir, "reference", reference))
	}
	Write(t, filepath.Dir(path), filepath.Base(path), "")
	cmd := exec.Command(Tool(t, "clang"), "--target=x86_64-linux-gnu", "-shared", "-nostdlib", "-fuse-ld=lld", Write(t, dir, "host.s", source), "-o", path)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %v\n%s", cmd, err, out)
	}
}
