package reduce

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/report/terminal"
)

// A program is a source file as lines. Any part of it can be written out.
type program []line

type kind uint8

const (
	verbatim    kind = iota // a line of the user's own source
	name                    // of a kernel
	setting                 // of a kernel's descriptor or metadata
	instruction             // of the original object
	filler                  // size bytes that do nothing
)

type line struct {
	kind          kind
	kernel, block int
	text          string
	addr          isa.Addr // in the original object
	size          int
	endsBlock     bool
	// places are what text's %s verbs stand for.
	places []place
}

// A place is an address of the original object. Its label goes before the next line that is left.
type place struct {
	kernel int
	addr   isa.Addr
}

// endOf returns the place after a kernel's last line.
func endOf(kernel int) place { return place{kernel, ^isa.Addr(0)} }

// vNop fills space, since a run of s_nop would be a sled.
const vNop = 0x7e000000

func (l line) hasAddress() bool { return l.kind == instruction || l.kind == filler }

// groups splits p where key changes.
func (p program) groups(key func(line) int) (groups []program) {
	start := 0
	for i := range p {
		if i+1 == len(p) || key(p[i+1]) != key(p[i]) {
			groups, start = append(groups, p[start:i+1]), i+1
		}
	}
	return groups
}

func byKernel(l line) int { return l.kernel }
func byBlock(l line) int  { return l.block }

func (p program) count(k kind) (n int) {
	for _, l := range p {
		if l.kind == k {
			n++
		}
	}
	return n
}

// size describes p for people.
func (p program) size() string {
	if n := p.count(verbatim); n > 0 {
		return terminal.Count(n, "line")
	}
	return terminal.Count(p.count(instruction), "instruction") + " in " + terminal.Count(max(len(p.groups(byKernel)), 1), "kernel")
}

// targets returns, in order, the places that p refers to.
func (p program) targets() (all []place) {
	for _, l := range p {
		all = append(all, l.places...)
	}
	slices.SortFunc(all, comparePlaces)
	return slices.Compact(all)
}

func comparePlaces(a, b place) int {
	return cmp.Or(cmp.Compare(a.kernel, b.kernel), cmp.Compare(a.addr, b.addr))
}

// source writes p as bare instructions, or as the lines that the user wrote.
func (p program) source() []byte {
	if len(p) == 0 {
		return []byte("s_endpgm\n")
	}
	present := map[int]bool{}
	for _, k := range p.groups(byKernel) {
		present[k[0].kernel] = true
	}
	// A jump into a kernel that is gone goes to the end of its own.
	p = slices.Clone(p)
	for i, l := range p {
		p[i].places = slices.Clone(l.places)
		for j, to := range l.places {
			if !present[to.kernel] {
				p[i].places[j] = endOf(l.kernel)
			}
		}
	}
	targets := p.targets()
	var b bytes.Buffer
	next := 0
	labels := func(upTo place) {
		for ; next < len(targets) && comparePlaces(targets[next], upTo) <= 0; next++ {
			fmt.Fprintf(&b, ".L%d:\n", next)
		}
	}
	for i, k := range p.groups(byKernel) {
		if i > 0 && k[0].kind != name {
			fmt.Fprintf(&b, ".kernel kernel.%d\n", i)
		}
		for _, l := range k {
			if l.hasAddress() {
				labels(place{l.kernel, l.addr})
			}
			b.WriteString(l.render(targets) + "\n")
		}
		labels(endOf(k[0].kernel))
	}
	return b.Bytes()
}

func (l line) render(targets []place) string {
	if l.kind == filler {
		return fmt.Sprintf(".fill %d, 4, %#x // v_nop", l.size/4, vNop)
	}
	text := l.text
	for _, to := range l.places {
		n, _ := slices.BinarySearchFunc(targets, to, comparePlaces)
		text = strings.Replace(text, "%s", fmt.Sprintf(".L%d", n), 1)
	}
	return text
}

// A span is the lines of a program from start up to end.
type span struct{ start, end int }

// without returns p less a span.
func (p program) without(s span) program { return slices.Concat(p[:s.start], p[s.end:]) }

// blanked returns p with filler for the instructions of a span, so that distances stay.
func (p program) blanked(s span) program {
	p = slices.Clone(p)
	for i := s.start; i < s.end; i++ {
		if p[i].kind == instruction {
			p[i].kind, p[i].places = filler, nil
		}
	}
	return p
}

// joined returns p with each run of filler as one line, except where a label comes between.
func (p program) joined() (out program) {
	targets := p.targets()
	labelsUpTo := func(l line) int {
		n, _ := slices.BinarySearchFunc(targets, place{l.kernel, l.addr + 1}, comparePlaces)
		return n
	}
	canJoin := func(a, b line) bool {
		bothFiller := a.kind == filler && b.kind == filler
		return bothFiller && a.kernel == b.kernel && labelsUpTo(a) == labelsUpTo(b)
	}
	for _, l := range p {
		if last := len(out) - 1; last >= 0 && canJoin(out[last], l) {
			out[last].size += l.size
		} else {
			out = append(out, l)
		}
	}
	return out
}

// linesOf returns a source as a program.
func linesOf(text []byte) (p program) {
	for l := range strings.Lines(string(text)) {
		p = append(p, line{text: strings.TrimRight(l, "\r\n")})
	}
	return p
}
