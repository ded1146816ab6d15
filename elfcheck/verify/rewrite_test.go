package verify_test

import (
	"bytes"
	"cmp"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hotlit/hotlit/elfcheck/verify"
	"github.com/hotlit/hotlit/hotswap"
	"github.com/hotlit/hotlit/hotswap/builtin"
	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/metadata"
	"github.com/hotlit/hotlit/internal/testkit"
)

const b0 = hotswap.GFX1250 + ":gfx1250-b0-specific+"

var (
	le       = binary.LittleEndian
	strictB0 = verify.Options{Target: b0, Flags: hotswap.StrictMode}
	entry    = verify.Options{Flags: hotswap.EntryTrampolines}
)

// A rewrite is a kernel and what some rewriter might make of it. In its code, "|" parts instructions, and a line is:
//
//	X          the same in the input and the output
//	X => Y     X in the input; Y in its place in the output, padded with s_nop
//	X ~> Y     X in the input; a branch to Y in the pool, and back, in the output
//	pool: Y    Y in the pool
//	--         the end of the kernel, which else is the end of the code
type rewrite struct {
	name, code string
	opts       verify.Options
	// has is the input's registers (by default 64 and 32), and gets the output's.
	has, gets registers
	// descriptor and metadata are more directives and keys for the kernel.
	descriptor, metadata string
	// far puts the pool beyond a short branch, and stub makes its start the kernel's entry.
	far, stub bool
	// relink builds the output as a program of its own, with no padding.
	relink bool
	edit   func(*codeobj.File)
	// want has the rules that are not ok, in order: "state" is wrong and "state?" unproven.
	want string
	// says is part of the report.
	says string
}

type registers struct{ vgprs, sgprs int }

func (r *rewrite) source(code string, regs registers) string {
	kernel, rest, _ := strings.Cut(code, "\n--\n")
	return fmt.Sprintf(`.text
.globl k
.p2align 8
.type k,@function
k:
%s
s_endpgm
.size k, .-k
%s
.rodata
.p2align 6
.amdhsa_kernel k
.amdhsa_next_free_vgpr %[3]d
.amdhsa_next_free_sgpr %[4]d
%[5]s
.end_amdhsa_kernel
.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.target: amdgcn-amd-amdhsa--gfx1250
amdhsa.kernels:
  - {.name: k, .symbol: k.kd, .vgpr_count: %[3]d, .sgpr_count: %[4]d, .kernarg_segment_size: 8, .kernarg_segment_align: 8,
     .group_segment_fixed_size: 0, .private_segment_fixed_size: 0, .wavefront_size: 32, .max_flat_workgroup_size: 1024,
     .args: [{.size: 8, .offset: 0, .value_kind: by_value}], %[6]s}
.end_amdgpu_metadata
`, kernel, rest, cmp.Or(regs.vgprs, r.has.vgprs, 64), cmp.Or(regs.sgprs, r.has.sgprs, 32), r.descriptor, r.metadata)
}

// split returns the code of the input, of the output and of its pool.
func (r *rewrite) split() (in, out, pool string) {
	for n, line := range strings.Split(r.code, "\n") {
		line = strings.ReplaceAll(strings.TrimSpace(line), " | ", "\n")
		was, is, changed := strings.Cut(line, "=>")
		if site, body, ok := strings.Cut(line, "~>"); ok {
			was, is, changed = site, fmt.Sprintf("s_branch .Lbody%d", n), true
			pool += fmt.Sprintf(".Lbody%d:\n%s\ns_branch .Lback%[1]d\n", n, body)
		}
		switch body, inPool := strings.CutPrefix(line, "pool:"); {
		case inPool:
			pool += body + "\n"
		case !changed:
			in, out = in+line+"\n", out+line+"\n"
		case r.relink:
			in, out = in+was+"\n", out+is+"\n"
		default:
			// The input's instructions are assembled once more, out of the way, for their size.
			in += was + "\n"
			out += fmt.Sprintf(".Lsite%[1]d:\n%[3]s\n.Lpad%[1]d:\n.fill (.Lsize%[1]d - (.Lpad%[1]d - .Lsite%[1]d)) / 4, 4, 0xbf800000\n.Lback%[1]d:\n"+
				".subsection 1\n.Lwas%[1]d:\n%[2]s\n.Lend%[1]d:\n.set .Lsize%[1]d, .Lend%[1]d - .Lwas%[1]d\n.subsection 0\n", n, withoutLabels(was), is)
		}
	}
	return in, out, pool
}

// withoutLabels keeps the size of code, but defines and uses no label.
func withoutLabels(code string) string {
	var lines []string
	for line := range strings.Lines(code) {
		if line = strings.TrimSpace(line); strings.Contains(line, "branch") {
			line = "s_nop 0"
		}
		if !strings.HasSuffix(line, ":") {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "\n")
}

func parse(t testing.TB, data []byte) *codeobj.File {
	t.Helper()
	f, err := codeobj.Parse(data)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func roundUp(n, unit int) int { return (n + unit - 1) / unit * unit }

// compiled has the inputs by their source, since many rewrites share one.
var compiled sync.Map

func compileOnce(t testing.TB, source string) []byte {
	t.Helper()
	source = strings.ReplaceAll(source, " \n", "\n")
	object, ok := compiled.Load(source)
	if !ok {
		object = testkit.Compile(t, "k.s", source)
		compiled.Store(source, object)
	}
	return object.([]byte)
}

func (r *rewrite) build(t testing.TB) (in, out []byte) {
	t.Helper()
	before, after, pool := r.split()
	in = compileOnce(t, r.source(before, registers{}))
	switch {
	case before == after && pool == "":
		out = bytes.Clone(in)
	case r.relink:
		out = testkit.Compile(t, "k.s", r.source(after, r.gets))
	default:
		out = r.splice(t, in, after, pool)
	}
	if r.edit != nil {
		r.edit(parse(t, out))
	}
	return in, out
}

// splice assembles the output's code and puts it into a copy of the input.
func (r *rewrite) splice(t testing.TB, in []byte, code, pool string) []byte {
	t.Helper()
	f := parse(t, bytes.Clone(in))
	text, k := f.Section(".text"), &f.Kernels[0]
	poolAddr := 0
	for _, p := range f.Segments {
		poolAddr = max(poolAddr, roundUp(int(p.Vaddr+p.Memsz), 4096))
	}
	if r.far {
		poolAddr += 1 << 18
	}
	kernel, rest, _ := strings.Cut(code, "\n--\n")
	code = kernel + "\ns_endpgm\n" + rest
	offset := poolAddr - int(text.Addr)
	cmd := exec.Command(testkit.Tool(t, "llvm-mc"), "-triple=amdgcn-amd-amdhsa", "-mcpu=gfx1250", "-filetype=obj", "-o", "-")
	cmd.Stdin = strings.NewReader(fmt.Sprintf("k:\n%s\n.text\n.org %d\n%s\n.long 0xfeedface\n", code, offset, pool))
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	object, err := cmd.Output()
	if err != nil {
		t.Fatalf("llvm-mc: %v\n%s", err, &stderr)
	}
	assembled := parse(t, object).Section(".text").Data
	copy(text.Data, assembled)
	if r.gets.vgprs != 0 {
		setVGPRs(f, r.gets.vgprs)
		setMetadata(f, ".vgpr_count", metadata.Uint(uint64(r.gets.vgprs)))
	}
	if r.gets.sgprs != 0 {
		setMetadata(f, ".sgpr_count", metadata.Uint(uint64(r.gets.sgprs)))
	}
	if r.stub {
		setField(f, codeobj.EntryOffset, uint64(poolAddr)-uint64(k.DescriptorAddr))
	}
	body, _, _ := bytes.Cut(assembled[offset:], le.AppendUint32(nil, 0xfeedface))
	return appendPool(f, poolAddr, body)
}

func setField(f *codeobj.File, field codeobj.Field, value uint64) {
	(*codeobj.Descriptor)(f.Data[f.Kernels[0].DescriptorOffset:]).Set(field, value)
}

func setVGPRs(f *codeobj.File, n int) { setField(f, codeobj.VGPRBlocks, uint64(roundUp(n, 16)/16-1)) }

// setMetadata overwrites a value of the kernel's with one of the same size.
func setMetadata(f *codeobj.File, key string, value metadata.Value) {
	old := f.Kernels[0].Metadata.Get(key).Bytes()
	if copy(old, value.Bytes()); len(old) != len(value.Bytes()) {
		panic("the size of " + key + " would change")
	}
}

// appendPool adds a nameless section in a segment of its own, and new copies of the header tables.
func appendPool(f *codeobj.File, addr int, pool []byte) []byte {
	if len(pool) == 0 {
		return f.Data
	}
	h := f.Header
	pad := func(b []byte, unit int) []byte { return append(b, make([]byte, roundUp(len(b), unit)-len(b))...) }
	out := pad(slices.Clone(f.Data), 4096)
	at, size := uint64(len(out)), uint64(len(pool))
	out = pad(append(out, pool...), 8)
	segments := uint64(len(out))
	out = append(out, f.Data[h.Phoff:][:h.Phnum*h.Phentsize]...)
	out, _ = binary.Append(out, le, elf.Prog64{Type: uint32(elf.PT_LOAD), Flags: uint32(elf.PF_R | elf.PF_X),
		Off: at, Vaddr: uint64(addr), Paddr: uint64(addr), Filesz: size, Memsz: size, Align: 4096})
	sections := uint64(len(out))
	out = append(out, f.Data[h.Shoff:][:h.Shnum*h.Shentsize]...)
	out, _ = binary.Append(out, le, elf.Section64{Type: uint32(elf.SHT_PROGBITS), Flags: uint64(elf.SHF_ALLOC | elf.SHF_EXECINSTR),
		Addr: uint64(addr), Off: at, Size: size, Addralign: 4096})
	h.Phoff, h.Phnum, h.Shoff, h.Shnum = segments, h.Phnum+1, sections, h.Shnum+1
	_, _ = binary.Encode(out, le, h)
	return out
}

func judge(t testing.TB, in, out []byte, opts verify.Options) *verify.Report {
	t.Helper()
	report, err := verify.Objects(t.Context(), in, out, opts)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

// summary spells a report as rewrite.want does.
func summary(report *verify.Report) string {
	var names []string
	for _, rule := range report.Rules {
		if rule.Verdict != verify.OK {
			names = append(names, rule.Name+map[verify.Verdict]string{verify.Unproven: "?"}[rule.Verdict])
		}
	}
	return strings.Join(names, " ")
}

func expect(t *testing.T, report *verify.Report, want, says string) {
	t.Helper()
	if got := summary(report); got != want || !strings.Contains(report.String(), says) {
		t.Errorf("got %q, want %q saying %q:\n%v", got, want, says, report)
	}
}

func check(t *testing.T, rewrites []rewrite) {
	t.Parallel()
	for _, r := range rewrites {
		t.Run(r.name, func(t *testing.T) {
			t.Parallel()
			in, out := r.build(t)
			expect(t, judge(t, in, out, r.opts), r.want, r.says)
		})
	}
}

func rewriteWithBuiltin(t testing.TB, in []byte, opts verify.Options) []byte {
	t.Helper()
	result, err := builtin.New().Rewrite(t.Context(), hotswap.Request{
		Object: in, Source: cmp.Or(opts.Source, hotswap.GFX1250), Target: cmp.Or(opts.Target, hotswap.GFX1250),
		Options: &hotswap.Options{Size: hotswap.OptionsSize, Flags: opts.Flags},
	})
	if err != nil || result.Status != hotswap.Success {
		t.Fatalf("the built-in rewriter gave %v: %s, %v", result.Status, result.Reason, err)
	}
	return result.Object
}

// with returns code with old replaced by new, which must change it.
func with(code, old, new string) string {
	if !strings.Contains(code, old) {
		panic(old + " is not in " + code)
	}
	return strings.Replace(code, old, new, 1)
}
