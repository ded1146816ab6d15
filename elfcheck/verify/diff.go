package verify

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/elfcheck/verify/internal/align"
	"github.com/hotlit/hotlit/elfcheck/verify/internal/image"
	"github.com/hotlit/hotlit/elfcheck/verify/internal/rules"
	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/amdgpu/metadata"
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

// Diff lists what a rewrite changed: the sites by address, and then the fields. Code that
// has only moved is no change. Unlike Objects, it returns an error for an output that cannot be read.
func Diff(in, out []byte, opts Options) ([]Change, error) {
	changes := []Change{}
	p, err := alignObjects(context.Background(), in, out, opts, func(p *rules.Pass, r *align.Region) {
		var before []isa.Inst
		for i := range r.Input {
			before = append(before, r.Input[i].Inst)
		}
		changes = append(changes, siteChange(p.In, r.Start, before, r.Trail()))
	})
	if err != nil {
		return nil, err
	}
	for _, fault := range p.Alignment.Faults {
		if len(fault.Trail) > 0 {
			was, _ := p.In.Fetch(fault.Addr)
			changes = append(changes, siteChange(p.In, fault.Addr, []isa.Inst{was}, fault.Trail))
		}
	}
	for _, ref := range p.Alignment.References {
		if was, is := fetchAll(p.In, ref.Was.Parts), fetchAll(p.Out, ref.Is.Parts); ref.Known && !slices.EqualFunc(was, is, sameWords) {
			changes = append(changes, siteChange(p.In, was[0].Addr, was, is))
		}
	}
	slices.SortStableFunc(changes, func(a, b Change) int {
		return cmp.Or(cmp.Compare(a.Address, b.Address), cmp.Compare(len(a.Before), len(b.Before)))
	})
	// A site that is reached in two ways has been found twice.
	changes = slices.CompactFunc(changes, func(a, b Change) bool { return a.Address == b.Address && slices.Equal(a.After, b.After) })
	return append(changes, fieldChanges(p.In, p.Out)...), nil
}

// alignObjects runs the stages up to the alignment, and calls found for each region.
func alignObjects(ctx context.Context, in, out []byte, opts Options, found func(*rules.Pass, *align.Region)) (*rules.Pass, error) {
	p, err := newPass(in, opts)
	if err != nil {
		return nil, err
	}
	output, err := image.Load(out)
	if err != nil {
		return nil, fmt.Errorf("output: %w", err)
	}
	return p, p.Align(ctx, output, func(r *align.Region) { found(p, r) })
}

func fetchAll(m *image.Image, addrs []isa.Addr) []isa.Inst {
	list := make([]isa.Inst, len(addrs))
	for i, addr := range addrs {
		m.Decode(&list[i], addr)
	}
	return list
}

func sameWords(a, b isa.Inst) bool { return a.Words == b.Words }

func siteChange(input *image.Image, start isa.Addr, before, after []isa.Inst) Change {
	lines := func(code []isa.Inst) []string {
		list, mode := []string{}, input.Mode(start)
		for _, in := range code {
			text := in.Text(mode)
			if to, direct := in.Target(); direct {
				text += fmt.Sprintf(" <%v>", to)
			}
			list, mode = append(list, fmt.Sprintf("%v  %s", in.Addr, text)), in.NextMode(mode)
		}
		return list
	}
	return Change{Kernel: input.Name(start), Address: uint64(start), Before: lines(before), After: lines(after)}
}

func fieldChanges(in, out *image.Image) []Change {
	var list []Change
	add := func(kernel, field string, was, is any) {
		if before, after := fmt.Sprint(was), fmt.Sprint(is); before != after {
			list = append(list, Change{Kernel: kernel, Field: field, Before: []string{before}, After: []string{after}})
		}
	}
	add("", "e_flags", isa.Addr(in.Header.Flags), isa.Addr(out.Header.Flags))
	for i := range min(len(in.Notes), len(out.Notes)) {
		for _, d := range metadata.Differences(in.Notes[i].Root, out.Notes[i].Root) {
			if d.Key != codeobj.KernelsKey {
				add("", "metadata "+d.Key, d.Was, d.Is)
			}
		}
	}
	for _, was := range in.Kernels {
		is := out.KernelNamed(was.Name)
		if is == nil {
			add(was.Name, "descriptor", "present", "absent")
			continue
		}
		add(was.Name, "descriptor entry", was.Entry, is.Entry)
		add(was.Name, "descriptor vgprs", was.Descriptor.VGPRs(), is.Descriptor.VGPRs())
		for _, d := range was.Descriptor.Differences(is.Descriptor) {
			if d.Name != codeobj.EntryOffset.String() && d.Name != codeobj.VGPRBlocks.String() {
				add(was.Name, "descriptor "+d.Name, d.Was, d.Is)
			}
		}
		for _, d := range metadata.Differences(was.Metadata, is.Metadata) {
			add(was.Name, "metadata "+d.Key, d.Was, d.Is)
		}
	}
	return list
}
