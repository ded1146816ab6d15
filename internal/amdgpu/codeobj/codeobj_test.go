package codeobj_test

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/testkit"
)

const source = `.text
.globl k, helper
.p2align 8
.type k,@function
k: s_nop 0
   s_endpgm
.type helper,@function
helper: s_set_pc_i64 s[30:31]
.size helper, 4
   s_nop 0
.data
.quad helper
.rodata
.p2align 6
.amdhsa_kernel k
  .amdhsa_next_free_vgpr 40
  .amdhsa_next_free_sgpr 8
.end_amdhsa_kernel
.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels:
  - {.name: in_source, .symbol: k.kd, .sgpr_count: 8, .vgpr_count: 40, .kernarg_segment_size: 0, .kernarg_segment_align: 8,
     .group_segment_fixed_size: 0, .private_segment_fixed_size: 0, .wavefront_size: 32, .max_flat_workgroup_size: 64}
.end_amdgpu_metadata
`

var le = binary.LittleEndian

func parse(t testing.TB, data []byte) *codeobj.File {
	t.Helper()
	f, err := codeobj.Parse(data)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestLinkedAndRelocatable(t *testing.T) {
	for _, flags := range [][]string{nil, {"-c"}} {
		f := parse(t, testkit.Compile(t, "k.s", source, flags...))
		if f.Relocatable() != (flags != nil) {
			t.Fatalf("%v: Relocatable() = %v", flags, f.Relocatable())
		}
		text := f.Section(".text")
		var got []string
		for _, fn := range f.Functions {
			got = append(got, fmt.Sprintf("%s %d-%d", fn.Name, fn.Addr-text.Addr, fn.End-text.Addr))
		}
		for _, k := range f.Kernels {
			got = append(got, fmt.Sprintf("%s at %d, %d VGPRs, %v", k.Name, k.Entry-text.Addr, k.Descriptor.VGPRs(), k.Metadata.Get(".name")))
		}
		got = append(got, "relocation to "+f.Relocations[0].Symbol.Name)
		want := []string{"k 0-8", "helper 8-12", "k at 0, 48 VGPRs, in_source", "relocation to helper"}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%v (-want +got):\n%s", flags, diff)
		}
	}
}

func TestSetChangesOneField(t *testing.T) {
	var d codeobj.Descriptor
	d.Set(codeobj.Rsrc3, 0xffffffff)
	d.Set(codeobj.PrefetchSize, 0x102)
	if got := d.Get(codeobj.Rsrc3); got != 0xfffff02f || d.Get(codeobj.Rsrc1) != 0 {
		t.Errorf("rsrc3 = %#x and rsrc1 = %#x, want 0xfffff02f and 0", got, d.Get(codeobj.Rsrc1))
	}
}

func TestMalformed(t *testing.T) {
	good := parse(t, testkit.Compile(t, "k.s", source))
	text, symtab := good.Section(".text"), good.Section(".symtab")
	note := good.Notes[0]
	segment := func(kind elf.ProgType, flags elf.ProgFlag) codeobj.Offset {
		for i, p := range good.Segments {
			if p.Type == kind && p.Flags == flags {
				return codeobj.Offset(good.Header.Phoff) + codeobj.Offset(i)*codeobj.ProgHeaderSize
			}
		}
		t.Fatalf("no %v segment", kind)
		return 0
	}
	code := segment(elf.PT_LOAD, elf.PF_R|elf.PF_X)
	var kd codeobj.Offset
	for _, sym := range good.DynSymbols {
		if sym.Name == "k.kd" {
			kd = sym.Offset
		}
	}
	kernels := note.DescOffset + codeobj.Offset(bytes.Index(note.Root.Bytes(), []byte(codeobj.KernelsKey))+len(codeobj.KernelsKey))
	u32 := func(n uint32) []byte { return le.AppendUint32(nil, n) }
	u64 := func(n uint64) []byte { return le.AppendUint64(nil, n) }
	for _, c := range []struct {
		at    codeobj.Offset
		bytes []byte
		part  codeobj.Part
		want  string
	}{
		{0, []byte("MZ"), codeobj.NotELF64, "not an ELF file"},
		{4, []byte{1}, codeobj.NotELF64, "ELFCLASS32"},
		{6, []byte{9}, codeobj.Layout, "headers are malformed"},
		{16, []byte{9}, codeobj.Layout, "e_type is 9"},
		{18, []byte{62}, codeobj.Machine, "EM_X86_64"},
		{32, u64(1 << 40), codeobj.Layout, "program headers runs past"},
		{52, []byte{9}, codeobj.Layout, "e_ehsize is 9"},
		{58, []byte{32}, codeobj.Layout, "32 bytes each"},
		{60, []byte{0}, codeobj.Layout, "no section header table"},
		{62, []byte{99}, codeobj.Layout, "e_shstrndx is 99"},
		{good.Section(".shstrtab").HeaderOffset + 32, u64(1 << 40), codeobj.Layout, "section names"},
		{code + 32, u64(1 << 40), codeobj.Layout, "runs past the end of the file"},
		{code + 40, u64(4), codeobj.Layout, "cannot load"},
		{code + 48, u64(3), codeobj.Layout, "alignment 3"},
		{code + 8, u64(4), codeobj.Layout, "but its segment loads"},
		{code + 40, u64(1 << 20), codeobj.Layout, "overlaps segment"},
		{code + 32, u64(4), codeobj.Layout, "has 0x4 bytes in the file"},
		{text.HeaderOffset + 32, u64(1 << 40), codeobj.Layout, "section .text (0x10000000000 bytes"},
		{text.HeaderOffset + 16, u64(1<<64 - 256), codeobj.Layout, "lies in no load segment"},
		{text.HeaderOffset + 16, u64(uint64(text.Addr) + 4), codeobj.Layout, "not a multiple of its alignment"},
		{good.Section(".data").HeaderOffset + 16, u64(1<<64 - 4), codeobj.Layout, "past the last address"},
		{good.Section(".data").HeaderOffset + 16, u64(uint64(text.Addr)), codeobj.Layout, "overlaps section .text at address"},
		{text.HeaderOffset + 24, u64(0), codeobj.Layout, "section .text overlaps the ELF header"},
		{text.HeaderOffset + 24, u64(uint64(text.Offset) - 16), codeobj.Layout, "but its segment loads"},
		{text.HeaderOffset + 48, u64(3), codeobj.Layout, "alignment 3"},
		{segment(elf.PT_NOTE, elf.PF_R), u32(0), codeobj.Layout, "do not hold the same metadata"},
		{symtab.HeaderOffset + 4, u32(uint32(elf.SHT_DYNSYM)), codeobj.SymbolTable, "a second table"},
		{symtab.HeaderOffset + 40, u32(99), codeobj.SymbolTable, "not a string table"},
		{symtab.HeaderOffset + 56, u64(16), codeobj.SymbolTable, "entries of 16"},
		{good.Symbols[1].Offset, u32(1 << 20), codeobj.SymbolTable, "has its name at 1048576"},
		{good.Symbols[1].Offset + 6, []byte{99, 0}, codeobj.SymbolTable, "is in section 99"},
		{kd + 8, u64(8), codeobj.SymbolTable, "descriptor k.kd at address 0x8"},
		{good.Relocations[0].Offset + 12, u32(99), codeobj.RelocationTable, "names symbol 99"},
		{good.Relocations[0].Table.HeaderOffset + 56, u64(8), codeobj.RelocationTable, "entries of 8"},
		{note.Offset + 4, u32(1 << 20), codeobj.Metadata, "contents of 1048576"},
		{note.Offset + 4, u32(note.Size - 4), codeobj.Metadata, "a note is cut short"},
		{note.DescOffset, []byte{0xc1}, codeobj.Metadata, "MessagePack byte 0"},
		{note.DescOffset, []byte{0x94}, codeobj.Metadata, "not a map"},
		{kernels, []byte{0xd9, byte(len(note.Root.Get(codeobj.KernelsKey).Bytes()) - 2)}, codeobj.Metadata, "not an array"},
		{kernels + 1, []byte{0xd9, byte(len(note.Root.Get(codeobj.KernelsKey).Bytes()) - 3)}, codeobj.Metadata, "item 0 of"},
	} {
		data := bytes.Clone(good.Data)
		copy(data[c.at:], c.bytes)
		_, err := codeobj.Parse(data)
		if e, ok := errors.AsType[*codeobj.FormatError](err); !ok || e.Part != c.part || !strings.Contains(e.Msg, c.want) {
			t.Errorf("%x at %v: got %v, want part %d and %q", c.bytes, c.at, err, c.part, c.want)
		}
	}
	misaligned := bytes.Clone(good.Data)
	copy(misaligned[code+48:], u64(1<<20))
	if flaws := parse(t, misaligned).Flaws; len(good.Flaws) > 0 || len(flaws) != 1 || flaws[0].Kind != codeobj.MisalignedSegment {
		t.Errorf("a misaligned segment has the flaws %v, and a sound one %v", flaws, good.Flaws)
	}
	for n := range len(good.Data) {
		if _, err := codeobj.Parse(good.Data[:n]); err == nil || !strings.Contains(err.Error(), "truncated") && n >= 4 {
			t.Fatalf("the first %d bytes give %v, want an error that says truncated", n, err)
		}
	}
}

func BenchmarkParse(b *testing.B) {
	for _, n := range []int{500, 2000} {
		var src strings.Builder
		for i := range n {
			fmt.Fprintf(&src, ".kernel k%d\ns_endpgm\n", i)
		}
		data := testkit.Compile(b, "k.s", src.String())
		b.Run(fmt.Sprint(n, "kernels"), func(b *testing.B) {
			for b.Loop() {
				parse(b, data)
			}
		})
	}
}
