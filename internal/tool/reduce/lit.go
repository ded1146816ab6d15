package reduce

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/llvm/checkgen"
	"github.com/hotlit/hotlit/internal/llvm/toolchain"
)

const (
	litSuffix = ".s"
	// assemblerFlags are those with which comgr's fixtures call clang.
	assemblerFlags = "-target amdgcn-amd-amdhsa -mcpu=gfx1250 -nostdlib"
)

// fixtures returns the drafts of a LIT fixture. Those that need no hotlit
// come first, as comgr's own tree has none.
func (r *reduction) fixtures(ctx context.Context, source []byte) (all []draft) {
	source = toolchain.Whole(source, r.object)
	if !r.want.FromVerifier() && !r.wantsDifference() {
		// The driver alone shows a crash, a hang, a refusal and a second rewrite that differs.
		return []draft{{text: r.fixture(source)}}
	}
	// Every correct rewriter removes what the verifier found left over.
	if r.want.Rule == "residue" && r.want.Mnemonic != "" && r.reference != nil {
		absent := fmt.Sprintf("%%llvm-objdump -d %%t.out.elf | %%FileCheck --check-prefix=CODE --implicit-check-not='%s ' %%s", r.want.Mnemonic)
		text := r.fixture(slices.Concat([]byte("// CODE: Disassembly of section\n\n"), source), absent)
		all = append(all, draft{text: text, byChecks: true})
	}
	// The built-in rewriter's choices are no standard for another's, so only a named reference is imitated.
	if r.Against != "" {
		all = append(all, r.comparingFixtures(ctx, source)...)
	}
	if !r.wantsDifference() {
		const note = "only the verifier sees this fault, so lit needs hotlit on its PATH; --cause with --against writes plain checks where it can"
		all = append(all, draft{text: r.fixture(source, r.verifyLines()...), note: note})
	}
	return all
}

// comparingFixtures expect what the reference makes of the best object.
func (r *reduction) comparingFixtures(ctx context.Context, source []byte) []draft {
	m, err := r.model(ctx)
	if err != nil {
		return nil
	}
	if bytes.Equal(m.output, r.object) {
		return []draft{{text: r.fixture(source, "cmp %t.elf %t.out.elf"), byChecks: true}}
	}
	head, err := checkgen.LIT("// ", assemblerFlags, runWords(r.task.DriverArgs()...), m.before, m.after)
	if err != nil {
		return nil
	}
	head = strings.Replace(head, "hotswap-rewrite", r.driver(), 1)
	note := fmt.Sprintf("the checks say what %v does: read them before you commit", r.reference.Rewriter)
	return []draft{{text: slices.Concat([]byte(r.litOrigin()+head), source), byChecks: true, note: note}}
}

// fixture assembles the source and rewrites it twice, and then runs the commands.
func (r *reduction) fixture(source []byte, commands ...string) []byte {
	lines := append([]string{
		"%clang " + assemblerFlags + " %s -o %t.elf",
		r.driver() + " %t.elf " + runWords(r.task.DriverArgs()...) + ` \`,
		"  " + r.driverFlags() + " | %FileCheck --check-prefix=API %s",
	}, commands...)
	text := []byte(r.litOrigin())
	for _, line := range lines {
		text = fmt.Appendf(text, "// RUN: %s\n", line)
	}
	return slices.Concat(text, []byte("\n"+r.driverChecks()+"\n"), source)
}

// A second rewrite is left out where the first one's output is at fault, lest it end the test before that is seen.
func (r *reduction) rewritesTwice() bool { return !r.want.FromVerifier() }

func (r *reduction) driverFlags() string {
	if r.rewritesTwice() {
		return "--dump %t.out.elf --check-idempotent"
	}
	return "--output %t.out.elf"
}

func (r *reduction) driverChecks() string {
	if r.rewritesTwice() {
		return "// API:      REWRITE: SUCCESS\n// API-NEXT: IDEMPOTENT: YES\n"
	}
	return "// API: RESULT: SUCCESS\n"
}

// driver is the command that starts hotswap-rewrite with the variables that steer the rewriter.
func (r *reduction) driver() string {
	if len(r.variables) == 0 {
		return "hotswap-rewrite"
	}
	return "env " + runWords(r.variables...) + " hotswap-rewrite"
}

// verifyLines put the rewrite before the verifier. A fixture stands alone, so it writes out the user's errata itself.
func (r *reduction) verifyLines() (lines []string) {
	flags, held := r.task.ScriptArgs()
	verify := strings.TrimSpace("hotlit verify %t.elf %t.out.elf " + runWords(flags...))
	for _, file := range held {
		path, redirection := "%t."+file.Name, " > "
		for line := range strings.Lines(string(file.Data)) {
			lines = append(lines, "echo "+runWords(strings.TrimSuffix(line, "\n"))+redirection+path)
			redirection = " >> "
		}
		verify = strings.Replace(verify, file.Name, path, 1)
	}
	return append(lines, verify)
}

// litOrigin has no colons, since a cause's words could otherwise make a directive for lit or FileCheck.
func (r *reduction) litOrigin() string {
	return "// " + strings.ReplaceAll(r.origin(), ":", "") + "\n\n"
}

// runWords quotes words for a RUN line.
func runWords(words ...string) string { return strings.ReplaceAll(proc.Quote(words...), "%", "%%") }
