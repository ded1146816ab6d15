package builtin_test

import (
	"bytes"
	"context"
	"debug/elf"
	"errors"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hotlit/hotlit/hotswap"
	"github.com/hotlit/hotlit/hotswap/builtin"
	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/testkit"
)

func expectRefusal(t *testing.T, req hotswap.Request, status hotswap.Status, reason string) {
	t.Helper()
	if got := answer(t, req); got.Status != status || !strings.Contains(got.Reason, reason) || got.Object != nil || got.Log != "" {
		t.Errorf("got %v with reason %q, log %q and %d bytes; want %v with %q alone", got.Status, got.Reason, got.Log, len(got.Object), status, reason)
	}
}

func TestBadArguments(t *testing.T) {
	t.Parallel()
	object := assemble(t, "s_clause 1")
	for reason, spoil := range map[string]func(*hotswap.Request){
		"null":               func(r *hotswap.Request) { r.NullArgs = true },
		"size 8":             func(r *hotswap.Request) { r.Options.Size = 8 },
		"flags 0x4":          func(r *hotswap.Request) { r.Options.Flags = 5 },
		"no bytes":           func(r *hotswap.Request) { r.Object = nil },
		"gfx942":             func(r *hotswap.Request) { r.Source = "amdgcn-amd-amdhsa--gfx942" },
		"processors differ":  func(r *hotswap.Request) { r.Target = "amdgcn-amd-amdhsa--gfx1251" },
		"truncated":          func(r *hotswap.Request) { r.Object = object[:100] },
		"no .text section":   func(r *hotswap.Request) { r.Object = bytes.ReplaceAll(object, []byte(".text"), []byte(".code")) },
		"not an ELF file: i": func(r *hotswap.Request) { r.Object = []byte("text") },
	} {
		req := request(object, 0)
		spoil(&req)
		expectRefusal(t, req, hotswap.InvalidArgument, reason)
	}
}

func TestCopiesAreNotParsed(t *testing.T) {
	const gfx1251 = "amdgcn-amd-amdhsa--gfx1251"
	for _, c := range []struct {
		source, target string
		flags          hotswap.Flags
	}{{b0, b0, 0}, {a0, b0, 0}, {a0, a0, hotswap.StrictMode}, {gfx1251, gfx1251, hotswap.StrictMode}} {
		req := request([]byte("any bytes"), c.flags)
		req.Source, req.Target = c.source, c.target
		if got := answer(t, req); got.Status != hotswap.Success || string(got.Object) != "any bytes" || &got.Object[0] == &req.Object[0] {
			t.Errorf("%s to %s gives %v and %q, want a copy", c.source, c.target, got.Status, got.Object)
		}
	}
}

func TestDataOnly(t *testing.T) {
	t.Parallel()
	const data = ".text;.rodata;.globl table;table: .zero 64;"
	object := assemble(t, data)
	if out := rewrite(t, request(object, hotswap.EntryTrampolines)); !bytes.Equal(out.Data, object) {
		t.Error("a data-only object changed")
	}
	for reason, more := range map[string]string{
		"the function f":    ".type f,@function;f:",
		"descriptor k.kd":   "k.kd: .zero 64",
		".other is exec":    `.section .other,"ax";v_nop`,
		"lists 1 kernel(s)": `.section .note,"a",@note;.p2align 2;.long 7, 18, 32;.ascii "AMDGPU\0\0\x81\xae", "amdhsa.kernels", "\x91\x80\0\0"`,
	} {
		expectRefusal(t, request(assemble(t, data+more), 0), hotswap.InvalidArgument, reason)
	}
}

func TestLogFollowsTheRequestsEnvironment(t *testing.T) {
	const name = "AMD_COMGR_EMIT_VERBOSE_LOGS"
	t.Setenv(name, "1")
	req := request(assemble(t, "ds_storexchg_2addr_rtn_b32 v[0:1], v4, v1, v0 offset1:1"), 0)
	const want = "hotswap: error: ds_storexchg_2addr has cyclic destination/source overlap\n" +
		"hotswap: error: ds_2addr expansion failed for: ds_storexchg_2addr_rtn_b32 v[0:1], v4, v1, v0 offset1:1 at 0x"
	for _, c := range []struct {
		env []string
		on  bool
	}{{nil, true}, {[]string{}, false}, {[]string{name + "=1", name + "=0"}, false}, {[]string{name + "=0", name + "="}, true}} {
		req.Env = c.env
		if log := answer(t, req).Log; strings.HasPrefix(log, want) != c.on || !c.on && log != "" {
			t.Errorf("with %q the log is %q", c.env, log)
		}
	}
}

func TestCancelled(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := builtin.New().Rewrite(ctx, request(assemble(t, "s_clause 1"), 0)); !errors.Is(err, context.Canceled) {
		t.Errorf("error %v, want one for the cancellation", err)
	}
}

const handWritten = `.text; .globl k; .p2align 8; .type k,@function; k: %s; s_endpgm
.rodata; .p2align 6; .amdhsa_kernel k; .amdhsa_next_free_vgpr 16; .amdhsa_next_free_sgpr 12; .end_amdhsa_kernel`

// noMetadata puts code in a kernel that has a descriptor, but no size and no note.
func noMetadata(code string) string { return strings.Replace(handWritten, "%s", code, 1) }

func TestUnlinkedObject(t *testing.T) {
	t.Parallel()
	unlinked := func(code string) []byte {
		dir := t.TempDir()
		source, object := testkit.Write(t, dir, "k.s", strings.ReplaceAll(noMetadata(code), ";", "\n")), filepath.Join(dir, "k.o")
		mc := exec.Command(testkit.Tool(t, "llvm-mc"), "-triple=amdgcn-amd-amdhsa", "-mcpu=gfx1250", "-filetype=obj", source, "-o", object)
		if output, err := mc.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		return testkit.Read(t, object)
	}
	object := unlinked("s_clause 1")
	if insts, _ := trace(t, rewrite(t, request(object, 0)), 0); listing(insts) != "s_nop 0" {
		t.Errorf("got %s", listing(insts))
	}
	expectRefusal(t, request(object, hotswap.EntryTrampolines), hotswap.Error, "kernel k at 0x0: the object must be linked first")
	expectRefusal(t, request(unlinked("v_nop; ds_load_2addr_b32 v[0:1], v2"), 0), hotswap.Error, "at 0x4: the patch needs a trampoline")
	const note = `.pushsection .note,"a",@note; .p2align 2; .long 7, 41, 32
		.ascii "AMDGPU\0\0\x81\xae", "amdhsa.kernels", "\x91\x81\xb1", ".gfx1250_revision", "\xa4", "B0.1", "\0\0\0"; .popsection`
	expectRefusal(t, request(unlinked(note), 0), hotswap.Error, "changes length, and is in no segment")
	expectRefusal(t, request(unlinked(".reloc ., R_AMDGPU_ABS32, far; s_clause 1"), 0), hotswap.Error, "a relocation changes the instruction")
}

func TestDamagedLayouts(t *testing.T) {
	t.Parallel()
	object := assemble(t, "v_nop")
	file := parse(t, object)
	noteSegment := 0
	for file.Segments[noteSegment].Type != elf.PT_NOTE {
		noteSegment++
	}
	segment := func(i int) codeobj.Offset { return codeobj.Offset(int(file.Header.Phoff) + i*codeobj.ProgHeaderSize) }
	for _, c := range []struct {
		reason string
		at     codeobj.Offset
		value  byte
		flags  hotswap.Flags
	}{
		{"cannot be read as code", file.Section(".text").HeaderOffset + 8, byte(elf.SHF_EXECINSTR), 0},
		{"no instruction starts there", file.Kernels[0].DescriptorOffset + 20, 1, hotswap.EntryTrampolines},
		{"no room for another section or segment", segment(noteSegment) + 22, 1, hotswap.EntryTrampolines},
	} {
		damaged := bytes.Clone(object)
		damaged[c.at] = c.value
		expectRefusal(t, request(damaged, c.flags), hotswap.Error, c.reason)
	}
}

// Each key's length shifts the note's end by one, so the four cover every padding.
func TestCountsThatLengthenTheNote(t *testing.T) {
	t.Parallel()
	moved := 0
	for _, name := range []string{"a", "ab", "abc", "abcd"} {
		object := assemble(t, "ds_store_addtid_b32 v1; .amdhsa_next_free_vgpr 127; .metadata .gfx1250_revision: B0; .metadata .x: "+name)
		out := rewrite(t, request(object, 0))
		k := out.Kernels[0]
		if count, _ := k.Metadata.Get(".vgpr_count").Uint(); count != 129 || k.Descriptor.VGPRs() != 144 {
			t.Errorf("the counts are %d and %d, want 129 and 144", count, k.Descriptor.VGPRs())
		}
		if revision, _ := k.Metadata.Get(".gfx1250_revision").Text(); revision != "A0" {
			t.Errorf("the revision is %q", revision)
		}
		if out.Notes[0].Offset != parse(t, object).Notes[0].Offset {
			moved++
		}
	}
	if moved != 1 {
		t.Errorf("%d notes moved, want only the one with no padding to grow into", moved)
	}
}

func TestStubSymbols(t *testing.T) {
	t.Parallel()
	object := assemble(t, "v_nop")
	for _, c := range []struct {
		target string
		env    []string
		want   bool
	}{{a0, []string{}, true}, {b0, []string{}, false}, {b0, []string{"AMD_COMGR_HOTSWAP_ENTRY_STUB_SYMBOLS=1"}, true}} {
		req := request(object, hotswap.EntryTrampolines)
		req.Target, req.Env = c.target, c.env
		out := rewrite(t, req)
		last := out.Symbols[len(out.Symbols)-1]
		if got := last.Name == "kernel.stub" && last.Value == out.Kernels[0].Entry; got != c.want {
			t.Errorf("to %s with %q the last symbol is %s at %v", c.target, c.env, last.Name, last.Value)
		}
	}
}

func FuzzRewrite(f *testing.F) {
	f.Add(assemble(f, `s_clause 1; tensor_load_to_lds s[0:3], s[4:11]; s_cbranch_scc1 -4; v_cvt_pk_fp8_f32 v0, v1, v2 clamp
		s_set_vgpr_msb 0x41; ds_store_2addr_b32 v0, v1, v2; v_wmma_i32_16x16x64_iu8 v[0:7], v[8:15], v[16:23], v[0:7]; v_mov_b32 v0, 0
		s_get_pc_i64 s[0:1]; s_add_nc_u64 s[0:1], s[0:1], 8; s_swap_pc_i64 s[2:3], s[0:1]; ds_load_addtid_b32 v1
		v_wmma_f32_32x16x128_f4 v[0:15], v[16:31], v[32:39], 0; s_endpgm; .fill 16, 4, 0xbf800000; .amdhsa_next_free_sgpr 106`), uint8(1))
	f.Add(assemble(f, noMetadata("cluster_load_b32 v0, v1, s[2:3]; ds_load_2addr_b64 v[0:3], v0; tensor_load_to_lds s[0:3], s[4:11]")+
		"; .bss; .zero 200000"), uint8(6))
	f.Fuzz(func(t *testing.T, object []byte, choice uint8) {
		req := request(object, hotswap.Flags(choice&3))
		if choice&4 != 0 {
			req.Target = b0
		}
		result := answer(t, req)
		if (result.Status == hotswap.Success) != (result.Reason == "") {
			t.Fatalf("status %v with reason %q", result.Status, result.Reason)
		}
		if result.Status == hotswap.Success && !bytes.Equal(result.Object, object) {
			parse(t, result.Object)
		}
	})
}
