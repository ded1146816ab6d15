// Package listing prints a code object as llvm-objdump does, but in execution
// order: detours are inlined and unreachable code is left out. One set of checks
// then fits a sled, a pool, a far pool and an inline replacement.
package listing

import (
	"bytes"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/amdgpu/tinyelf"
)

// A Line is an instruction, or a heading if its Inst is zero.
type Line struct {
	Text string
	Inst isa.Inst
	Mode isa.Mode
	// Function is the one being listed, also inside its detours.
	Function string
	Origin   Origin

	targetLabel string
}

// An Origin is an instruction's file offset in the input, also for its copy in the
// output. It is 0 for one that the rewrite wrote.
type Origin codeobj.Offset

// Origins returns the origin of the instruction at a file offset of the output.
type Origins func(codeobj.Offset) Origin

// IsCode tells an instruction from a heading.
func (l Line) IsCode() bool { return l.Inst.Size > 0 }

// A Listing has one Line for each line of its text.
type Listing []Line

// Text returns what checks are matched against.
func (l Listing) Text() []byte {
	var b bytes.Buffer
	for _, line := range l {
		if line.IsCode() {
			b.WriteByte('\t')
		}
		b.WriteString(line.Text)
		b.WriteByte('\n')
	}
	return b.Bytes()
}

// An Objdump returns llvm-objdump -d of an object.
type Objdump func(ctx context.Context, object []byte) ([]byte, error)

// Pair lists a rewrite's input and output, with one run of objdump.
func Pair(ctx context.Context, in, out *codeobj.File, origins Origins, objdump Objdump) (before, after Listing, err error) {
	before = order(in, in, func(offset codeobj.Offset) Origin { return Origin(offset) })
	both := append(before, order(out, in, origins)...)
	code, offsets := layOut(both)
	text, err := objdump(ctx, tinyelf.Build(code))
	if err != nil {
		return nil, nil, err
	}
	printed := parse(string(text))
	for i := range both {
		if line := &both[i]; line.IsCode() {
			line.Text = textOf(*line, printed[offsets[i]])
		}
	}
	return both[:len(before):len(before)], both[len(before):], nil
}

// layOut puts the instructions in a row for objdump, which follows the bank
// mode in listing order and loses step in what it cannot decode. So each gets
// its mode set before it, and filler after it.
func layOut(lines Listing) (code []byte, offsets []uint64) {
	offsets = make([]uint64, len(lines))
	var mode isa.Mode
	for i, line := range lines {
		if !line.IsCode() {
			continue
		}
		if want := line.Mode &^ isa.UnknownMode; want != mode {
			code, mode = isa.SetMode(0, want).Append(code), want
		}
		offsets[i] = tinyelf.Base + uint64(len(code))
		code = line.Inst.Append(code)
		if line.Inst.Op == isa.S_SET_VGPR_MSB {
			mode = line.Inst.NextMode(mode)
		}
		if line.Inst.Size > 4 {
			code = isa.Nop(0).Append(isa.Nop(0).Append(isa.Nop(0).Append(code)))
		}
	}
	return isa.Nop(0).Append(code), offsets
}

type printedLine struct {
	text  string
	words int
}

func parse(text string) map[uint64]printedLine {
	printed := map[uint64]printedLine{}
	for line := range strings.Lines(text) {
		code, comment, _ := strings.Cut(line, "// ")
		address, encoding, _ := strings.Cut(comment, ":")
		addr, err := strconv.ParseUint(address, 16, 64)
		if err != nil {
			continue
		}
		p := printedLine{text: strings.TrimSpace(code)}
		for word := range strings.FieldsSeq(encoding) {
			if _, err := strconv.ParseUint(word, 16, 32); err != nil {
				break
			}
			p.words++
		}
		printed[addr] = p
	}
	return printed
}

func textOf(line Line, p printedLine) string {
	if p.words*4 != int(line.Inst.Size) || strings.HasPrefix(p.text, ".long") {
		words := make([]string, line.Inst.Size/4)
		for i := range words {
			words[i] = fmt.Sprintf("0x%08x", line.Inst.Words[i])
		}
		return ".long " + strings.Join(words, ", ")
	}
	if line.targetLabel != "" {
		return p.text[:strings.LastIndexByte(p.text, ' ')+1] + line.targetLabel
	}
	return p.text
}
