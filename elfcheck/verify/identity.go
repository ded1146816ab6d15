package verify

import (
	"bytes"
	"debug/elf"
	"fmt"
	"slices"

	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/amdgpu/metadata"
)

var identityRule = rule{
	name: "identity",
	doc:  "machine, e_flags, ABI, target, the set of kernels and their arguments are kept",
	run: func(p *pass) {
		p.checkHeader()
		p.checkNotes()
		for i := range p.in.Kernels {
			p.checkKernelIdentity(&p.in.Kernels[i])
		}
		for _, k := range p.out.Kernels {
			if p.in.kernels[k.Name] == nil {
				p.add(identity.wrong(place{kernel: k.Name}, "the input has no such kernel"))
			}
		}
	},
}

func (p *pass) checkHeader() {
	was, is := &p.in.Header, &p.out.Header
	for _, field := range []struct {
		name    string
		was, is uint32
	}{
		{"e_type", uint32(was.Type), uint32(is.Type)},
		{"e_flags", was.Flags, is.Flags},
		{"the OS ABI", uint32(was.Ident[elf.EI_OSABI]), uint32(is.Ident[elf.EI_OSABI])},
		{"the ABI version", uint32(was.Ident[elf.EI_ABIVERSION]), uint32(is.Ident[elf.EI_ABIVERSION])},
	} {
		if field.was != field.is {
			p.add(identity.wrong(place{}, "%s was %#x and is %#x", field.name, field.was, field.is))
		}
	}
	if was.Entry != is.Entry && is.Entry != uint64(p.translate(isa.Addr(was.Entry))) {
		p.add(identity.wrong(place{}, "e_entry was %#x and is %#x", was.Entry, is.Entry))
	}
}

func (p *pass) checkNotes() {
	if was, is := len(p.in.Notes), len(p.out.Notes); was != is {
		p.add(identity.wrong(place{}, "the input has %d metadata notes and the output %d", was, is))
		return
	}
	for i, note := range p.in.Notes {
		for _, d := range differences(note.Root, p.out.Notes[i].Root) {
			switch {
			case d.key == codeobj.KernelsKey && len(d.was.Items()) == len(d.is.Items()): // compared by kernel
			case d.key == codeobj.KernelsKey:
				p.add(identity.wrong(place{}, "the metadata listed %d kernels and lists %d", len(d.was.Items()), len(d.is.Items())))
			case d.key == "amdhsa.target" && codeobj.CanonicalTarget(d.was.String()) == codeobj.CanonicalTarget(d.is.String()):
			default:
				p.add(d.finding(place{}))
			}
		}
	}
}

func (p *pass) checkKernelIdentity(was *codeobj.Kernel) {
	at, is := place{kernel: was.Name}, p.out.kernels[was.Name]
	switch {
	case is == nil:
		p.add(identity.wrong(at, "the output lacks this kernel"))
		return
	case was.Metadata.Exists() && !is.Metadata.Exists():
		p.add(identity.wrong(at, "the output lacks this kernel's metadata"))
		return
	}
	for _, d := range differences(was.Metadata, is.Metadata) {
		if d.key != revisionKey && !isResourceKey(d.key) {
			p.add(d.finding(at))
		}
	}
	before, after := was.Metadata.Get(revisionKey), is.Metadata.Get(revisionKey)
	switch retagged := p.toA0 && after.String() == "A0"; {
	case p.toA0 && before.Exists() && !retagged:
		p.add(identity.wrong(at, "%s is %v after a rewrite to A0", revisionKey, after))
	case !retagged && before.String() != after.String() && (!p.strictB0 || after.String() != "B0"):
		p.add(identity.wrong(at, "%s was %v and is %v, which was not asked for", revisionKey, before, after))
	}
	rest := is.Descriptor
	for _, f := range []codeobj.Field{
		codeobj.EntryOffset, codeobj.PrefetchSize, // the symbols and layout rules judge these,
		codeobj.VGPRBlocks, codeobj.SGPRBlocks, codeobj.GroupSegmentSize, codeobj.PrivateSegmentSize, // and the resources rule these
	} {
		rest.Set(f, was.Descriptor.Get(f))
	}
	for _, d := range descriptorDifferences(was.Descriptor, rest) {
		p.add(identity.wrong(at, "the descriptor's %s was %#x and is %#x", d.name, d.was, d.is))
	}
}

// A difference is a key on which two metadata maps disagree.
type difference struct {
	key     string
	was, is metadata.Value
}

func (d difference) finding(at place) finding {
	if !d.was.Exists() {
		return identity.unproven(at, "metadata %s is new: %.200v", d.key, d.is)
	}
	return identity.wrong(at, "metadata %s was %.200v and is %.200v", d.key, d.was, d.is)
}

// differences compares two maps, whatever the order of their keys.
func differences(was, is metadata.Value) []difference {
	if bytes.Equal(was.Bytes(), is.Bytes()) {
		return nil
	}
	left := map[string]metadata.Value{}
	for key, value := range is.Fields() {
		left[key] = value
	}
	var list []difference
	for key, value := range was.Fields() {
		if !equalValues(value, left[key]) {
			list = append(list, difference{key, value, left[key]})
		}
		delete(left, key)
	}
	for key, value := range is.Fields() {
		if left[key].Exists() {
			list = append(list, difference{key: key, is: value})
		}
	}
	return list
}

func equalValues(a, b metadata.Value) bool {
	switch {
	case bytes.Equal(a.Bytes(), b.Bytes()):
		return true
	case a.IsMap() && b.IsMap():
		return len(differences(a, b)) == 0
	case a.IsArray() && b.IsArray():
		return slices.EqualFunc(a.Items(), b.Items(), equalValues)
	}
	_, textA := a.Text()
	_, textB := b.Text()
	return a.Exists() && b.Exists() && textA == textB && a.String() == b.String()
}

// A fieldDifference is a part of the descriptor that has changed.
type fieldDifference struct {
	name    string
	was, is uint64
}

// descriptorDifferences names each change by the smallest field that holds it.
func descriptorDifferences(was, is codeobj.Descriptor) []fieldDifference {
	var list []fieldDifference
	for f := codeobj.NumFields; f > 0 && was != is; {
		if f--; was.Get(f) != is.Get(f) {
			list = append(list, fieldDifference{f.String(), was.Get(f), is.Get(f)})
			is.Set(f, was.Get(f))
		}
	}
	for i := range was {
		if was[i] != is[i] {
			list = append(list, fieldDifference{fmt.Sprintf("reserved byte %d", i), uint64(was[i]), uint64(is[i])})
		}
	}
	return list
}
