package session

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/host/lazy"
	"github.com/hotlit/hotlit/internal/llvm/filecheck"
	"github.com/hotlit/hotlit/internal/test/evidence"
	"github.com/hotlit/hotlit/internal/test/rewriter"
)

// These look for checks that pass whatever the rewriter does, by trying them on the rewrite's input.

// DoubtNegatives notes each CHECK-NOT that nothing could match. before and after
// are the disassembly of a rewrite's input and output.
func (t *Test) DoubtNegatives(ctx context.Context, checks *filecheck.Checks, before, after filecheck.Input, task rewriter.Task) {
	for _, n := range idleNegatives(ctx, checks, before, after, t.WithSuite(task)) {
		t.Doubtf(n.File, n.Line, "%s: %s cannot fail: it is not in the input either, and is no instruction that a rewrite could add", n.Directive, n.Pattern)
	}
}

func idleNegatives(ctx context.Context, checks *filecheck.Checks, before, after filecheck.Input, task rewriter.Task) []filecheck.Negative {
	// An error here is the end of ctx, which the test hears of anyway.
	idle, _ := checks.NeverMatching(ctx, before)
	if len(idle) == 0 {
		return nil
	}
	notInOutput, _ := checks.NeverMatching(ctx, after)
	return slices.DeleteFunc(idle, func(n filecheck.Negative) bool {
		return !slices.Contains(notInOutput, n) || mayBeAdded(n.Pattern, task)
	})
}

// mayBeAdded reports whether a pattern guards against code that a rewriter might
// write: it starts with part of a mnemonic, and not one that rewrites are there to remove.
func mayBeAdded(pattern string, task rewriter.Task) bool {
	word := strings.TrimSuffix(pattern, strings.TrimLeftFunc(pattern, isMnemonicRune))
	if slices.Contains(operandWords, word) {
		return true
	}
	for _, mnemonic := range isa.Mnemonics() {
		if strings.Contains(mnemonic, word) || strings.HasPrefix(word, mnemonic+"_e") { // as in v_mov_b32_e32
			if !isTrigger(mnemonic, task) {
				return true
			}
		}
	}
	return registerName().MatchString(word)
}

// operandWords start the patterns that are about a modifier or a special register.
var operandWords = strings.Fields("clamp offset scope th neg neg_lo neg_hi op_sel op_sel_hi vcc vcc_lo vcc_hi exec exec_lo exec_hi m0 null hwreg")

var registerName = lazy.Regexp(`^([sv]|ttmp)\d*$`)

func isMnemonicRune(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

func isTrigger(mnemonic string, task rewriter.Task) bool {
	return slices.Contains(task.Triggers, mnemonic) || task.Errata.Match(isa.Encode(isa.Lookup(mnemonic)[0]).Append(nil)) != ""
}

// DoubtView tries checks that passed on the disassembly of a rewrite's output on that of its input.
// weak, if not nil, is the doubt to note if they pass there too.
func (c *Call) DoubtView(ctx context.Context, checks *filecheck.Checks, after filecheck.Input, view *evidence.Evidence, weak *Located) {
	isDisassembly := view != nil && view.View == "llvm-objdump" && bytes.Contains(after.Text, []byte("Disassembly of section"))
	if !isDisassembly {
		return
	}
	input := parsed(view.Input)
	if sameCode(input, parsed(view.Output)) { // a test that expects no change is right to pass on the input
		return
	}
	// A process for every test would cost more than its rewrites. Our own
	// disassembly clears nearly all, and objdump has the last word on the rest.
	before := filecheck.Input{Text: roughDisassembly(input)}
	suspect := checks.Passes(ctx, before) || len(idleNegatives(ctx, checks, before, after, view.Task)) > 0
	if suspect || c.Config.Defaults.Strict {
		var err error
		if before.Text, err = c.View(ctx, view.Input, view.View, view.ViewArgs...); err != nil {
			return
		}
		c.DoubtNegatives(ctx, checks, before, after, view.Task)
		suspect = checks.Passes(ctx, before)
	}
	c.locked(func() {
		c.toldApart = c.toldApart || !suspect
		if suspect && weak != nil {
			c.weakChecks = append(c.weakChecks, weak)
		}
	})
}

// roughDisassembly is close enough to llvm-objdump -d for most checks.
func roughDisassembly(f *codeobj.File) []byte {
	labels := map[isa.Addr][]string{}
	for _, symbol := range f.Symbols {
		labels[symbol.Value] = append(labels[symbol.Value], symbol.Name)
	}
	var text []byte
	for _, section := range f.Sections {
		if !section.Executable() {
			continue
		}
		text = fmt.Appendf(text, "Disassembly of section %s:\n", section.Name)
		const textPerByte = 10 // a line of 40 letters for an instruction of 4 bytes
		text = slices.Grow(text, textPerByte*len(section.Data))
		var mode isa.Mode
		var lines repeatedText
		for code, addr := section.Data, section.Addr; ; {
			in, _ := isa.Decode(code, addr)
			if in.Size == 0 || int(in.Size) > len(code) {
				break
			}
			for _, label := range labels[addr] {
				text = fmt.Appendf(text, "\n%016x <%s>:\n", uint64(addr), label)
			}
			text = append(text, lines.startOf(in, mode)...)
			text = fmt.Appendf(text, "%012X:\n", uint64(addr))
			code, addr, mode = code[in.Size:], in.End(), in.NextMode(mode)
		}
	}
	return text
}

// repeatedText remembers the last instruction's text. Tests of far branches repeat one instruction many thousand times.
type repeatedText struct {
	in   isa.Inst // without its address, on which the text does not depend
	mode isa.Mode
	text string
}

// startOf returns an instruction's line, up to its address.
func (last *repeatedText) startOf(in isa.Inst, mode isa.Mode) string {
	in.Addr = 0
	if in != last.in || mode != last.mode {
		*last = repeatedText{in, mode, "\t" + in.Text(mode) + " // "}
	}
	return last.text
}

// SameCode reports whether two objects have the same bytes in their executable sections.
func SameCode(a, b []byte) bool { return sameCode(parsed(a), parsed(b)) }

// parsed takes a damaged object for one with nothing in it.
func parsed(object []byte) *codeobj.File {
	if f, err := codeobj.Parse(object); err == nil {
		return f
	}
	return &codeobj.File{}
}

func sameCode(a, b *codeobj.File) bool {
	code := func(f *codeobj.File) (all [][]byte) {
		for _, section := range f.Sections {
			if section.Executable() {
				all = append(all, section.Data)
			}
		}
		return all
	}
	return slices.EqualFunc(code(a), code(b), bytes.Equal)
}
