package filecheck

import (
	"bytes"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/hotlit/hotlit/internal/host/textfile"
	"github.com/hotlit/hotlit/internal/testkit"
)

// BenchmarkLargeInput checks 100 MB of disassembly with 1,000 directives,
// from reading the files to the verdict, here and in LLVM's FileCheck.
func BenchmarkLargeInput(b *testing.B) {
	const size, blocks = 100e6, 250
	code := strings.Join(disassembly(b), "\n")
	var input bytes.Buffer
	for i := range blocks {
		fmt.Fprintf(&input, "<kernel%d>:\n%s", i, strings.Repeat(code, size/blocks/len(code)+1))
		fmt.Fprintf(&input, "\tds_swizzle_b32 v%d, v2 offset:%d\n\tv_swap_b32 v%[1]d, v%[1]d\n", i%200, i)
	}
	dir := b.TempDir()
	inputFile := testkit.Write(b, dir, "input", input.Bytes())
	for _, c := range []struct{ name, block string }{
		{"plain", "CHECK-LABEL: <kernel@>:\nCHECK-NOT: s_trap\nCHECK: v2 offset:@\nCHECK-NEXT: v_swap_b32\n"},
		{"variables", "CHECK-LABEL: <kernel@>:\nCHECK-NOT: s_trap {{[0-9]+}}\nCHECK: ds_swizzle_b32 [[R:v[0-9]+]], v2 offset:[[#]]\nCHECK-NEXT: v_swap_b32 [[R]], [[R]]\n"},
		{"no-literal", "CHECK-LABEL: <kernel@>:\nCHECK-NOT: {{s_trap|v_illegal}}\nCHECK: {{[a-z]+_swizzle|[a-z]+_bpermute}}\nCHECK-NEXT: {{v_swap|v_perm}}\n"},
	} {
		var checks string
		for i := range blocks {
			checks += strings.ReplaceAll(c.block, "@", fmt.Sprint(i))
		}
		checkFile := testkit.Write(b, dir, c.name, checks)
		b.Run(c.name+"/hotlit", func(b *testing.B) {
			for b.Loop() {
				text, err := textfile.Read(inputFile, 2*size)
				if err == nil {
					err = mustCompile(b, string(testkit.Read(b, checkFile)), Options{}).Match(b.Context(), Input{Text: text})
				}
				if err != nil {
					b.Fatal(err)
				}
			}
		})
		b.Run(c.name+"/FileCheck", func(b *testing.B) {
			for b.Loop() {
				cmd := exec.CommandContext(b.Context(), testkit.Tool(b, "FileCheck"), checkFile, "--input-file", inputFile)
				if out, err := cmd.CombinedOutput(); err != nil {
					b.Fatalf("%v: %.1000s", err, out)
				}
			}
		})
	}
}
