package checkgen

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/amdgpu/listing"
)

// plain is an instruction's text without what depends on where it lies.
func plain(line listing.Line) string {
	text, _, _ := strings.Cut(line.Text, " ;")
	text = strings.TrimSpace(text)
	if _, ok := line.Inst.Target(); ok {
		return text[:strings.LastIndexByte(text, ' ')+1] + "{{.+}}"
	}
	return text
}

// openEnd closes a line that would also match with an offset added.
func openEnd(line listing.Line) string {
	if line.Inst.Family == isa.DS && !strings.Contains(line.Text, "offset") {
		return "{{$}}"
	}
	return ""
}

// A namer turns the registers that a rewriter chose into variables.
type namer struct {
	own   isa.RegSet // those of the replaced instructions
	names map[isa.Reg]string
	count map[string]int
}

func newNamer(replaced []listing.Line, function string) *namer {
	n := &namer{names: map[isa.Reg]string{}, count: map[string]int{}}
	for _, line := range replaced {
		if line.Function == function {
			reads, writes := line.Inst.Regs(line.Mode)
			n.own.Union(&reads)
			n.own.Union(&writes)
		}
	}
	return n
}

func (n *namer) pattern(text string) string {
	if strings.HasPrefix(text, "global_prefetch") { // its operands are fixed, and never read
		return text
	}
	// A register, perhaps a tuple, perhaps with objdump's note of its number outside bank 0.
	register := regexp.MustCompile(`\b([vs])(?:(\d+)\b|\[(\d+):\d+\])(?: /\*v\[?(\d+)[^*]*\*/)?`)
	return register.ReplaceAllStringFunc(text, func(found string) string {
		m := register.FindStringSubmatch(found)
		kind, number, note := m[1], m[2]+m[3], ""
		if m[4] != "" {
			number, note = m[4], ` {{/[^/]+/}}`
		}
		index, _ := strconv.Atoi(number)
		reg := map[string]isa.Reg{"v": isa.V0, "s": isa.S0}[kind] + isa.Reg(index)
		switch name, named := n.names[reg]; {
		case n.own.Has(reg):
			return found
		case m[3] != "":
			return kind + `{{\[[0-9:]+\]}}` + note
		case named:
			return "[[" + name + "]]" + note
		}
		n.names[reg] = fmt.Sprint(strings.ToUpper(kind), n.count[kind])
		n.count[kind]++
		return fmt.Sprintf("[[%s:%s[0-9]+]]%s", n.names[reg], kind, note)
	})
}
