package verify

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A Change is a changed site, or a changed field of a header, descriptor or metadata.
type Change struct {
	Kernel string `json:"kernel"`
	// Address is the site's in the input. It is zero for a field.
	Address uint64 `json:"address"`
	// Field is empty for a site, and else as in "descriptor vgprs" or "metadata .sgpr_count".
	Field string `json:"field,omitempty"`
	// Before and After have a field's value, or a line for each instruction, with its
	// address. After is in execution order, with the trampoline and the jumps to and from it.
	Before []string `json:"before"`
	After  []string `json:"after"`
}

// String returns a field on one line, and a site with before beside after. It ends in a newline.
func (c Change) String() string {
	if c.Field != "" {
		return strings.TrimSpace(fmt.Sprintf("%s %s: %s -> %s", c.Kernel, c.Field, strings.Join(c.Before, ""), strings.Join(c.After, ""))) + "\n"
	}
	width := 0
	for _, line := range c.Before {
		width = max(width, len(line))
	}
	var b strings.Builder
	fmt.Fprintf(&b, "%s:\n", describe(c.Kernel, c.Address))
	for i := range max(len(c.Before), len(c.After)) {
		var before, after string
		if i < len(c.Before) {
			before = c.Before[i]
		}
		if i < len(c.After) {
			after = " " + c.After[i]
		}
		fmt.Fprintf(&b, "  %-*s |%s\n", width, before, after)
	}
	return b.String()
}

// Diff lists what a rewrite changed: the sites by address, and then the fields.
// Unlike Objects, it returns an error for an output that cannot be read.
func Diff(in, out []byte, opts Options) ([]Change, error) {
	p, err := newPass(in, opts)
	if err != nil {
		return nil, err
	}
	if p.out, err = load(out); err != nil {
		return nil, fmt.Errorf("output: %w", err)
	}
	changes := []Change{}
	p.onChange = func(c Change) { changes = append(changes, c) }
	if err := p.compareCode(context.Background()); err != nil {
		return nil, err
	}
	for _, fn := range p.in.Functions {
		if entry := p.translate(fn.Addr); p.out.hasPrefix(entry) && !p.in.hasPrefix(fn.Addr) {
			first, _ := p.out.fetch(entry)
			second, _ := p.out.fetch(first.End())
			p.onChange(p.change(&window{start: fn.Addr}, outcome{end: fn.Addr, steps: []step{{Inst: first}, {Inst: second}}}))
		}
	}
	for addr := range p.repaired {
		now, _ := p.out.fetch(p.where(addr))
		p.onChange(p.change(&window{start: addr}, outcome{end: addr + 4, steps: []step{{Inst: now}}}))
	}
	slices.SortStableFunc(changes, func(a, b Change) int {
		return cmp.Or(cmp.Compare(a.Address, b.Address), cmp.Compare(len(a.Before), len(b.Before)))
	})
	return append(changes, p.fieldChanges()...), nil
}

func (p *pass) change(w *window, o outcome) Change {
	c := Change{Kernel: p.in.name(w.start), Address: uint64(w.start), Before: []string{}, After: []string{}}
	for r, addr := p.in.region(w.start), w.start; addr < min(o.end, r.end); addr = r.following(addr) {
		c.Before = append(c.Before, fmt.Sprintf("%v  %s", addr, p.in.text(addr)))
	}
	mode := p.in.mode(w.start)
	for _, s := range o.steps {
		text := s.Text(mode)
		if to, direct := s.Target(); direct {
			text += fmt.Sprintf(" <%v>", to)
		}
		c.After, mode = append(c.After, fmt.Sprintf("%v  %s", s.Addr, text)), s.NextMode(mode)
	}
	return c
}

func (p *pass) fieldChanges() []Change {
	var list []Change
	add := func(kernel, field string, was, is any) {
		if before, after := fmt.Sprint(was), fmt.Sprint(is); before != after {
			list = append(list, Change{Kernel: kernel, Field: field, Before: []string{before}, After: []string{after}})
		}
	}
	add("", "e_flags", isa.Addr(p.in.Header.Flags), isa.Addr(p.out.Header.Flags))
	for i := range min(len(p.in.Notes), len(p.out.Notes)) {
		for _, d := range differences(p.in.Notes[i].Root, p.out.Notes[i].Root) {
			if d.key != codeobj.KernelsKey {
				add("", "metadata "+d.key, d.was, d.is)
			}
		}
	}
	for _, was := range p.in.Kernels {
		is := p.out.kernels[was.Name]
		if is == nil {
			add(was.Name, "descriptor", "present", "absent")
			continue
		}
		add(was.Name, "descriptor entry", was.Entry, is.Entry)
		add(was.Name, "descriptor vgprs", was.Descriptor.VGPRs(), is.Descriptor.VGPRs())
		for _, d := range descriptorDifferences(was.Descriptor, is.Descriptor) {
			if d.name != codeobj.EntryOffset.String() && d.name != codeobj.VGPRBlocks.String() {
				add(was.Name, "descriptor "+d.name, d.was, d.is)
			}
		}
		for _, d := range differences(was.Metadata, is.Metadata) {
			add(was.Name, "metadata "+d.key, d.was, d.is)
		}
	}
	return list
}
