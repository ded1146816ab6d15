package command

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/llvm/toolchain"
	"github.com/hotlit/hotlit/internal/test/session"
)

// A variant puts a stanza's instructions in a setting that broke a real rewriter.
type variant struct{ name, before, after string }

// body holds count instructions; with labels, it cannot be assembled twice.
func variants(body string, count int, labels bool) []variant {
	second := "s_endpgm\n.fill 64, 4, 0xbf800000 // s_nop 0\n.kernel second\n"
	if !labels {
		second += body
	}
	loop := "s_cbranch_execz .Lvary\n"
	if strings.Contains(body, ".fill") || strings.Contains(body, ".rept") {
		loop = "" // the way back could be too long for a branch
	}
	var uses strings.Builder
	uses.WriteString("s_cselect_b32 s0, s0, m0\ns_xor_b32 s0, s0, vcc_lo\ns_xor_b32 s0, s0, vcc_hi\n")
	for s := 1; s < 106; s++ {
		fmt.Fprintf(&uses, "s_xor_b32 s0, s0, s%d\n", s)
	}
	for bank := range 4 {
		fmt.Fprintf(&uses, "s_set_vgpr_msb %#x\n", bank*0x55)
		for v := 0; v < 256; v += 4 {
			fmt.Fprintf(&uses, "global_store_b128 v0, v[%d:%d], s[0:1]\n", v, v+3)
		}
	}
	return []variant{
		{"no-sled", "", ""},
		{"sled", "", "s_endpgm\n.fill 256, 4, 0xbf800000 // s_nop 0\n"},
		{"far-pool", "", ".fill 40000, 4, 0xbe800000 // s_mov_b32 s0, s0\n"},
		{"high-bank", "s_set_vgpr_msb 0x55\n", ""},
		{"mixed-banks", "s_set_vgpr_msb 0x79\n", ""},
		{"clause", fmt.Sprintf("s_clause %d\n", min(max(count-1, 1), 62)), ""},
		{"branch-target", "s_cbranch_scc0 .Lvary\ns_mov_b32 s0, s0\n.Lvary:\n", loop},
		{"all-live", "", uses.String()},
		{"second-kernel", "", second},
	}
}

// tryVariants allows a refusal, which is safe, and fails on anything else that Try finds.
func (s *stanza) tryVariants(ctx context.Context, stem string, source []byte) error {
	if !toolchain.IsAssembly(s.file) || !toolchain.IsBare(source) {
		return errors.New("--vary needs bare instructions in a .s file, to put other code around them")
	}
	var lines []string
	count, labels := 0, false
	for line := range strings.Lines(string(source)) {
		// The variants need more registers than a stanza may have declared.
		if code := toolchain.Code(line); code != "" && !strings.HasPrefix(code, ".amdhsa_next_free") {
			lines = append(lines, code)
			word := strings.Fields(code)[0]
			labels = labels || strings.Contains(word, ":") || word == ".kernel" || word == ".macro"
			if code[0] != '.' || word == ".long" {
				count++
			}
		}
	}
	body := strings.TrimSuffix(strings.Join(lines, "\n"), "s_endpgm") + "\n"
	var failed []error
	for _, v := range variants(body, count, labels) {
		file := fmt.Sprintf("%s.%s.s", stem, v.name)
		if err := files.Write(s.Path(file), []byte(v.before+body+v.after)); err != nil {
			return err
		}
		object, err := s.Compile(ctx, file, strings.TrimSuffix(file, ".s")+".co", s.compilerFlags)
		if err != nil {
			return session.Join(append(failed, fmt.Errorf("variant %s: %w", v.name, session.NotFailure(err)))...)
		}
		_, err = s.Try(ctx, object, s.task)
		if refusal, ok := errors.AsType[*session.Refusal](err); ok {
			s.Notef("variant %s of %s: %v", v.name, s.file, refusal)
		} else if err != nil {
			failed = append(failed, fmt.Errorf("variant %s (run with --keep, and its source is %s in the test's directory): %w", v.name, file, err))
		}
		if ctx.Err() != nil {
			break
		}
	}
	return session.Join(failed...)
}
