package verify_test

import (
	"bytes"
	"context"
	"debug/elf"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hotlit/hotlit/elfcheck/verify"
	"github.com/hotlit/hotlit/hotswap"
	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/metadata"
	"github.com/hotlit/hotlit/internal/testkit"
)

// withData has a global, a PC-relative reference to it, a relocation and a patch.
const withData = `s_get_pc_i64 s[8:9] | s_add_co_u32 s8, s8, table@rel32@lo+4 | s_add_co_ci_u32 s9, s9, table@rel32@hi+12
	` + load2 + `
	--
	.data | .globl table | .hidden table | .type table,@object | table: | .quad table+8, 7 | .size table, 16 | .bss | .zero 64`

func symbol(table []codeobj.Symbol, name string) codeobj.Symbol {
	for _, s := range table {
		if s.Name == name {
			return s
		}
	}
	panic("no symbol " + name)
}

func segment(f *codeobj.File, kind elf.ProgType, flags elf.ProgFlag) codeobj.Offset {
	for i := len(f.Segments) - 1; ; i-- {
		if f.Segments[i].Type == kind && f.Segments[i].Flags == flags {
			return codeobj.Offset(f.Header.Phoff) + codeobj.Offset(i)*codeobj.ProgHeaderSize
		}
	}
}

func pool(f *codeobj.File) *codeobj.Section { return &f.Sections[len(f.Sections)-1] }

// A damage breaks something other than the code in a good output.
type damage struct {
	name       string
	do         func(f *codeobj.File)
	want, says string
}

func damages() []damage {
	const unread = "symbols? references? untouched? flow? residue? state? effects? values? waits? resources? hazards?"
	add := func(where func(f *codeobj.File) codeobj.Offset, n byte) func(*codeobj.File) {
		return func(f *codeobj.File) { f.Data[where(f)] += n }
	}
	at := func(offset codeobj.Offset) func(*codeobj.File) codeobj.Offset {
		return func(*codeobj.File) codeobj.Offset { return offset }
	}
	in := func(section string, offset codeobj.Offset) func(*codeobj.File) codeobj.Offset {
		return func(f *codeobj.File) codeobj.Offset { return f.Section(section).Offset + offset }
	}
	text := func(old, new string) func(*codeobj.File) {
		return func(f *codeobj.File) { copy(f.Data[bytes.Index(f.Data, []byte(old)):], new) }
	}
	number := func(key string, n uint64) func(*codeobj.File) {
		return func(f *codeobj.File) { setMetadata(f, key, metadata.Uint(n)) }
	}
	field := func(field codeobj.Field, n uint64) func(*codeobj.File) {
		return func(f *codeobj.File) { setField(f, field, n) }
	}
	return []damage{
		{"e_flags", add(at(48), 0x11), "identity", "e_flags was 0x549 and is 0x55a"},
		{"ABI version", add(at(8), 1), "identity", "ABI version"},
		{"machine", add(at(18), 1), "identity layout? " + unread, "EM_AMDGPU"},
		{"target", text("--gfx1250", "--gfx1251"), "identity", "amdhsa.target"},
		{"argument", text("by_value", "by_vague"), "identity", ".args"},
		{"kernel's metadata", text("\xa4k.kd", "\xa4j.kd"), "identity", "lacks this kernel's metadata"},
		{"revision", text("\xa2A0", "\xa2B0"), "identity", "is B0 after a rewrite to A0"},
		{"note", func(f *codeobj.File) { f.Data[f.Notes[0].DescOffset] = 0xc1 }, "identity layout? " + unread, "malformed"},
		{"note's owner", text("AMDGPU\x00", "AMDCPU"), "identity", "metadata notes"},
		{"e_entry", add(at(24), 4), "identity", "e_entry"},
		{"kernel's name", text("k.kd\x00", "j"), "identity layout symbols", "no such kernel"},
		{"metadata key", text(".max_flat", ".min_flat"), "identity", "is new"},
		{"kernarg size", field(codeobj.KernargSize, 16), "identity", "kernarg_size"},
		{"float mode", func(f *codeobj.File) { f.Data[f.Kernels[0].DescriptorOffset+49] ^= 0x10 }, "identity", "rsrc1"},
		{"reserved bytes", func(f *codeobj.File) { f.Data[f.Kernels[0].DescriptorOffset+30]++ }, "identity", "reserved byte 30"},

		{"program headers that did not follow", func(f *codeobj.File) { le.PutUint64(f.Data[32:], 64); f.Data[56] -= 2 }, "identity? layout " + unread, "no load segment"},
		{"pool not executable", func(f *codeobj.File) { f.Data[segment(f, elf.PT_LOAD, elf.PF_R|elf.PF_X)+4] = byte(elf.PF_R) }, "layout", "holds code"},
		{"data not writable", func(f *codeobj.File) { f.Data[segment(f, elf.PT_LOAD, elf.PF_R|elf.PF_W)+4] = byte(elf.PF_R) }, "layout", "was loaded as"},
		{"data", add(in(".data", 8), 1), "layout", "was 0x07 and is 0x08"},
		{"data cut short", func(f *codeobj.File) { f.Data[f.Section(".data").HeaderOffset+32] = 8 }, "layout symbols", "had 16 bytes and has 8"},
		{"section type", func(f *codeobj.File) { f.Data[f.Section(".data").HeaderOffset+4] = byte(elf.SHT_NOBITS) }, "layout", "SHT_NOBITS"},
		{"section name", text(".hash\x00", ".hush"), "layout", "lacks section"},
		{"hash table", add(in(".gnu.hash", 16), 1), "layout", "has changed"},
		{"dynamic entry", add(in(".dynamic", 8), 8), "layout", "dynamic entry"},
		{"dynamic section's end", func(f *codeobj.File) { s := f.Section(".dynamic"); s.Data[s.Size-16] = 1 }, "layout", "before its end"},
		{"zeros loaded from the file", func(f *codeobj.File) { f.Data[segment(f, elf.PT_LOAD, elf.PF_R|elf.PF_W)+32] += 16 }, "layout", "start as zeros"},
		{"PT_PHDR of the input", func(f *codeobj.File) {
			for _, field := range []codeobj.Offset{8, 16, 24} {
				le.PutUint64(f.Data[segment(f, elf.PT_PHDR, elf.PF_R)+field:], codeobj.HeaderSize)
			}
		}, "layout", "PT_PHDR describes"},
		{"PT_PHDR too short", func(f *codeobj.File) { f.Data[segment(f, elf.PT_PHDR, elf.PF_R)+32] -= 8 }, "layout", "PT_PHDR describes"},
		{"segments out of order", func(f *codeobj.File) {
			pool := (*[codeobj.ProgHeaderSize]byte)(f.Data[segment(f, elf.PT_LOAD, elf.PF_R|elf.PF_X):])
			data := (*[codeobj.ProgHeaderSize]byte)(f.Data[segment(f, elf.PT_LOAD, elf.PF_R|elf.PF_W):])
			*pool, *data = *data, *pool
		}, "layout", "comes after one at"},
		{"pool misaligned, which hides no other fault", func(f *codeobj.File) {
			le.PutUint64(f.Data[segment(f, elf.PT_LOAD, elf.PF_R|elf.PF_X)+48:], 1<<20)
			f.Data[48]++
		}, "identity layout", "differ modulo"},
		{"PT_DYNAMIC", func(f *codeobj.File) { f.Data[segment(f, elf.PT_DYNAMIC, elf.PF_R|elf.PF_W)+16] += 16 }, "layout", "PT_DYNAMIC"},

		{"stub symbol for an old layout", func(f *codeobj.File) { f.Data[symbol(f.Symbols, "k.stub").Offset+9] -= 16 }, "symbols", "lies outside"},
		{"stub symbol beside the stub", func(f *codeobj.File) { f.Data[symbol(f.Symbols, "k.stub").Offset+9]-- }, "symbols", "not at the kernel's entry"},
		{"local symbol's name", func(f *codeobj.File) {
			names := f.Section(".strtab").Data
			names[bytes.Index(names, []byte("table"))] = 'c'
		}, "symbols?", "only tools need"},
		{"data symbol", func(f *codeobj.File) { f.Data[symbol(f.Symbols, "table").Offset+16] = 8 }, "symbols", "had 16 bytes"},
		{"descriptor symbol", func(f *codeobj.File) { f.Data[symbol(f.DynSymbols, "k.kd").Offset+4] = 1 }, "symbols", "binding"},
		{"entry", func(f *codeobj.File) { f.Data[f.Kernels[0].DescriptorOffset+19]++ }, "symbols residue " + notFollowed, "does not go on as"},

		{"PC-relative offset", add(in(".text", 8), 8), "references", "what it referred to"},
		{"relocation's addend", func(f *codeobj.File) { f.Data[f.Relocations[0].Offset+16] += 8 }, "references", "a relocation gives"},
		{"relocation's place", func(f *codeobj.File) { f.Data[f.Relocations[0].Offset] += 8 }, "references", "applies to"},
		{"relocation gone", func(f *codeobj.File) { f.Data[f.Relocations[0].Table.HeaderOffset+32] = 0 }, "references", "has 1 relocations"},
		{"relocation's type", func(f *codeobj.File) { f.Data[f.Relocations[0].Offset+8] = 3 }, "references", "of type 3"},
		{"relocation's symbol", func(f *codeobj.File) { f.Data[f.Relocations[0].Offset+12] = 99 }, "identity? layout? symbols? references " + unread[21:], "symbol 99"},

		{"VGPRs fell", field(codeobj.VGPRBlocks, 0), "resources", "fell from 64 to 16"},
		{"metadata lags", field(codeobj.VGPRBlocks, 4), "resources", "has 80 VGPRs, but .vgpr_count is 64"},
		{"descriptor lags", number(".vgpr_count", 65), "resources", "has 64 VGPRs, but .vgpr_count is 65"},
		{"workgroup does not fit", field(codeobj.VGPRBlocks, 8), "resources", "a workgroup of 1024 needs 8"},
		{"too many SGPRs", number(".sgpr_count", 110), "resources", "at most 108"},
		{"SGPRs in the descriptor", field(codeobj.SGPRBlocks, 4), "resources", "reserved"},
		{"LDS size", field(codeobj.GroupSegmentSize, 4), "resources", "group_segment_fixed_size"},
		{"private size, in both", func(f *codeobj.File) {
			field(codeobj.PrivateSegmentSize, 4)(f)
			number(".private_segment_fixed_size", 4)(f)
		}, "", ""},
		{"private size, in the descriptor", field(codeobj.PrivateSegmentSize, 4), "resources", "private_segment_fixed_size was 0 and is 4"},
		{"private segment without a size", field(codeobj.EnablePrivateSegment, 1), "resources", "enable_private_segment is 1"},
	}
}

func objectWithData(t testing.TB) (in, out []byte) {
	r := rewrite{code: withData, metadata: ".gfx1250_revision: B0", descriptor: ".amdhsa_inst_pref_size 1"}
	code, _, _ := r.split()
	in = testkit.Compile(t, "k.s", r.source(code, registers{}))
	return in, rewriteWithBuiltin(t, in, entry)
}

func TestDamagedObjects(t *testing.T) {
	in, good := objectWithData(t)
	expect(t, judge(t, in, good, entry), "", "")
	for _, d := range damages() {
		t.Run(d.name, func(t *testing.T) {
			out := bytes.Clone(good)
			d.do(parse(t, out))
			expect(t, judge(t, in, out, entry), d.want, d.says)
		})
	}
	t.Run("a pool with no section", func(t *testing.T) {
		r := rewrite{code: load2 + " ~> " + halves, edit: func(f *codeobj.File) { clear(f.Data[pool(f).HeaderOffset:][:codeobj.SectionHeaderSize]) }}
		in, out := r.build(t)
		expect(t, judge(t, in, out, r.opts), "", "")
	})
}

func TestKernelsThatDiffer(t *testing.T) {
	const (
		small = ".kernel a\n.metadata .gfx1250_revision: B0\ns_endpgm\n.type f,@function\nf: v_cvt_f32_fp8 v0, v1 clamp\ns_set_pc_i64 s[30:31]\n"
		other = ".kernel b\ns_endpgm\n"
	)
	in := testkit.Compile(t, "k.s", small+other)
	out := rewriteWithBuiltin(t, in, verify.Options{})
	expect(t, judge(t, in, out, verify.Options{}), "", "")
	if report := judge(t, in, out, verify.Options{Target: b0}); !strings.Contains(report.String(), "was B0 and is A0, which was not asked for") {
		t.Errorf("a retag for a target of B0 gives:\n%v", report)
	}
	f := parse(t, out)
	setVGPRs(f, 16)
	setMetadata(f, ".vgpr_count", parse(t, in).Kernels[0].Metadata.Get(".vgpr_count"))
	expect(t, judge(t, in, out, verify.Options{}), "resources?", "not every kernel")

	fewer := testkit.Compile(t, "k.s", small)
	expect(t, judge(t, in, fewer, verify.Options{Target: b0}), "identity layout symbols", "listed 2 kernels and lists 1")
}

func TestDataMovedUnderTheCode(t *testing.T) {
	r := rewrite{relink: true, code: with(withData, load2, "v_nop") + "\n=> .text | .fill 64, 4, 0"}
	in, out := r.build(t)
	expect(t, judge(t, in, out, verify.Options{}), "", "")
	copy(parse(t, out).Section(".text").Data, parse(t, in).Section(".text").Data)
	expect(t, judge(t, in, out, verify.Options{}), "references", "what it referred to is at")
}

func TestInputThatHasAPool(t *testing.T) {
	in := rewriteWithBuiltin(t, testkit.Compile(t, "k.s", tensor+"\n"+load2), strictB0)
	expect(t, judge(t, in, in, strictB0), "", "")
	expect(t, judge(t, in, in, verify.Options{}), "residue", "ds_load_2addr_b32")
}

func TestRelocatable(t *testing.T) {
	r := rewrite{code: with(withData, load2, "s_clause 0 => s_nop 0"), relink: true}
	before, after, _ := r.split()
	in, out := testkit.Compile(t, "k.s", r.source(before, registers{}), "-c"), testkit.Compile(t, "k.s", r.source(after, registers{}), "-c")
	expect(t, judge(t, in, out, verify.Options{}), "", "")
	expect(t, judge(t, in, in, verify.Options{}), "residue", "k 0x14: s_clause")
	f := parse(t, out)
	f.Data[f.Relocations[0].Offset+16]++
	expect(t, judge(t, in, out, verify.Options{}), "references", "addend was 4 and is 5")
	out = bytes.Clone(in)
	parse(t, out).Section(".text").Data[8]++
	expect(t, judge(t, in, out, verify.Options{Target: b0}), "references", "not been linked")
}

func TestErrors(t *testing.T) {
	in, out := objectWithData(t)
	foreign := bytes.Clone(in)
	foreign[48] = 0x4c
	for _, c := range []struct {
		in   []byte
		opts verify.Options
		want string
	}{
		{in[:100], verify.Options{}, "input: file offset"},
		{foreign, verify.Options{}, "the code is for gfx942"},
		{in, verify.Options{Source: "gfx1250"}, "ISA name"},
		{in, verify.Options{Flags: 4}, "flags 0x4"},
		{in, verify.Options{Allow: []string{"value"}}, `unknown rule "value"`},
		{in, verify.Options{Triggers: []string{"v_mull_f32"}}, `"v_mull_f32" is not`},
	} {
		_, err := verify.Objects(t.Context(), c.in, out, c.opts)
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want an error with %q", err, c.want)
		}
		if valid := c.opts.Validate() == nil; valid != strings.HasPrefix(err.Error(), "input") {
			t.Errorf("Validate() = %v for %+v", c.opts.Validate(), c.opts)
		}
	}
	if _, err := verify.Diff(in, out[:100], verify.Options{}); err == nil || !strings.HasPrefix(err.Error(), "output: ") {
		t.Errorf("Diff of a truncated output: %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := verify.Objects(ctx, in, out, verify.Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("after cancelling: %v", err)
	}
}

func TestReport(t *testing.T) {
	in := testkit.Compile(t, "k.s", "s_add_pc_i64 0\n.rept 25\ns_clause 0\n.endr")
	report := judge(t, in, in, verify.Options{})
	residue := report.Rules[6]
	first := verify.Finding{
		Verdict: verify.Wrong, Kernel: "kernel", Address: uint64(parse(t, in).Kernels[0].Entry) + 4,
		Instruction: "s_clause 0x0", Reason: "no clause may remain on A0",
	}
	if diff := cmp.Diff(first, residue.Findings[0]); diff != "" || len(residue.Findings) != 20 || residue.Omitted != 6 {
		t.Errorf("%d findings and %d more; the first (-want +got):\n%s", len(residue.Findings), residue.Omitted, diff)
	}
	if report.Count(verify.Wrong) != 1 || report.Count(verify.OK) != len(report.Rules)-1 {
		t.Errorf("the counts are wrong for:\n%v", report)
	}
	waived := judge(t, in, in, verify.Options{Allow: []string{"residue"}})
	if expect(t, waived, "residue", "residue     wrong (waived)"); waived.Count(verify.Wrong) != 0 {
		t.Error("a waived rule counts")
	}

	text, err := json.Marshal(report)
	var back verify.Report
	if err := errors.Join(err, json.Unmarshal(text, &back)); err != nil {
		t.Fatal(err)
	}
	const start = `{"version":1,"rules":[{"name":"identity","verdict":"ok","findings":[],`
	if diff := cmp.Diff(report, &back); diff != "" || !bytes.HasPrefix(text, []byte(start)) {
		t.Errorf("%s\n%s", text, diff)
	}
}

func TestSites(t *testing.T) {
	in := testkit.Compile(t, "k.s", strings.ReplaceAll("s_clause 0 | "+load2+" | "+tensor+" | s_mov_b32 s4, 0 | "+tensor+
		" | v_wmma_i32_16x16x64_iu8 v[16:23], v[0:7], v[8:15], 0 | v_mov_b32 v16, 0 | s_endpgm | "+store2, " | ", "\n"))
	for _, c := range []struct {
		opts verify.Options
		want string
	}{
		{verify.Options{}, "s-clause ds-two-address tensor-mask wmma-hazard"},
		{verify.Options{Target: b0}, ""},
		{verify.Options{Target: b0, Flags: hotswap.StrictMode | hotswap.EntryTrampolines, Triggers: []string{"s_mov_b32"}}, "entry tensor-mask declared"},
	} {
		sites, err := verify.Sites(in, c.opts)
		var names []string
		for _, s := range sites {
			names = append(names, s.Patch)
		}
		if got := strings.Join(names, " "); got != c.want || err != nil {
			t.Errorf("%+v: got %+v and %v, want %s", c.opts, sites, err, c.want)
		}
	}
}

func TestDiff(t *testing.T) {
	r := rewrite{code: "s_clause 0 => s_nop 0\n" + load2 + " ~> " + halves, gets: registers{65, 34}}
	in, out := r.build(t)
	changes, err := verify.Diff(in, out, r.opts)
	if err != nil {
		t.Fatal(err)
	}
	var got strings.Builder
	for _, c := range changes {
		got.WriteString(c.String())
	}
	const want = `k 0x1500:
  0x1500  s_clause 0x0 | 0x1500  s_nop 0
k 0x1504:
  0x1504  ds_load_2addr_b32 v[0:1], v2 offset0:1 offset1:3 | 0x1504  s_branch 1726 <0x3000>
                                                           | 0x3000  ds_load_b32 v0, v2 offset:4
                                                           | 0x3008  ds_load_b32 v1, v2 offset:12
                                                           | 0x3010  s_wait_dscnt 0x0
                                                           | 0x3014  s_branch 63805 <0x150c>
k descriptor vgprs: 64 -> 80
k metadata .sgpr_count: 32 -> 34
k metadata .vgpr_count: 64 -> 65
`
	if diff := cmp.Diff(want, got.String()); diff != "" {
		t.Error(diff)
	}
}

func FuzzObjects(f *testing.F) {
	in, out := objectWithData(f)
	f.Add(in, out, uint8(hotswap.EntryTrampolines))
	in, out = everyPatch.build(f)
	f.Add(in, out, uint8(0))
	f.Fuzz(func(t *testing.T, in, out []byte, flags uint8) {
		opts := verify.Options{Flags: hotswap.Flags(flags & 3), Triggers: []string{"v_mov_b32"}[:flags>>2&1]}
		report, err := verify.Objects(t.Context(), in, out, opts)
		if _, bad := verify.Sites(in, opts); (bad == nil) != (err == nil) {
			t.Fatalf("Objects gives %v and Sites %v", err, bad)
		}
		if _, bad := verify.Diff(in, out, opts); err == nil && bad != nil && report.Count(verify.Wrong) == 0 {
			t.Fatalf("the output is unreadable (%v), but no rule says wrong", bad)
		}
	})
}
