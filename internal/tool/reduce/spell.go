package reduce

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/llvm/toolchain"
)

// spellings has the text of the instructions that LLVM assembles back to the same bytes.
type spellings map[[4]uint32]string

// of falls back on raw words.
func (s spellings) of(in isa.Inst) string {
	if text, ok := s[in.Words]; ok {
		return text
	}
	raw := isa.Inst{Op: isa.Unknown, Size: in.Size, Words: in.Words}.String()
	if in.Op == isa.Unknown {
		return raw
	}
	return fmt.Sprintf("%s // %v", raw, in)
}

// spell asks llvm-mc about every distinct instruction at once. A label numbers
// each, since one that it rejects is simply missing from its output.
func spell(ctx context.Context, llvm *toolchain.LLVM, code []isa.Inst) (spellings, error) {
	var asked []isa.Inst
	var source, printed bytes.Buffer
	seen := map[[4]uint32]bool{}
	for _, in := range code {
		if in.Op != isa.Unknown && !seen[in.Words] {
			fmt.Fprintf(&source, "i%d:\n%v\n", len(asked), in)
			asked, seen[in.Words] = append(asked, in), true
		}
	}
	step := toolchain.Step{Args: []string{"-triple=amdgcn-amd-amdhsa", "-mcpu=gfx1250", "-show-encoding"}, Stdin: &source, Stdout: &printed, Stderr: io.Discard}
	if err := llvm.Run(ctx, "llvm-mc", step); err != nil && !errors.As(err, new(proc.Exit)) {
		return nil, err
	}
	texts, current := spellings{}, 0
	for text := range strings.Lines(printed.String()) {
		if label, ok := strings.CutPrefix(text, "i"); ok {
			current, _ = strconv.Atoi(strings.TrimRight(label, ":\r\n"))
		} else if _, encoding, ok := strings.Cut(text, "encoding: "); ok && strings.TrimSpace(encoding) == encodingOf(asked[current]) {
			texts[asked[current].Words] = asked[current].String()
		}
	}
	return texts, nil
}

func encodingOf(in isa.Inst) string {
	return "[" + strings.ReplaceAll(fmt.Sprintf("% #x", in.Append(nil)), " ", ",") + "]"
}
