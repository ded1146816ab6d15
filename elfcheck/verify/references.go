package verify

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

var referencesRule = rule{
	name: "references",
	doc:  "each PC-relative address and relocation still means the same thing",
	run: func(p *pass) {
		for _, addr := range p.in.getPCs {
			p.checkPCRelative(addr)
		}
		p.checkRelocations()
		for _, s := range p.in.Sections {
			if p.moved && (s.Name == ".debug_info" || strings.HasPrefix(s.Name, ".eh_frame")) {
				p.add(references.unproven(place{}, "addresses have moved, and those in %s are not checked", s.Name))
			}
		}
	},
}

func (p *pass) checkPCRelative(addr isa.Addr) {
	at := p.in.at(addr)
	now, carried := p.carried[addr]
	if !carried {
		now = p.where(addr)
	}
	if in, _ := p.out.fetch(now); in.Op != isa.S_GET_PC_I64 || p.unaligned(addr) {
		if p.in.has(addr, reached) {
			p.add(references.unproven(at, "this instruction was not found in the output"))
		}
		return
	}
	was, known := isa.MatchPCRel(p.in.codeAt(addr), addr)
	if !known || p.in.Relocatable() {
		// The linker will add the distance from the place of a relocation, which has its own check.
		if carried || p.moved && !known {
			p.add(references.finding(wrongUnless(!carried || p.relaid), at, "addresses have moved, and what this one is used for is not known"))
		} else if p.offsetChanged(was) {
			p.add(references.wrong(at, "its offset has changed in an object that has not been linked"))
		}
		return
	}
	// With the input's offset it does not matter whether a detour parts the instructions.
	is := isa.PCRel{Value: was.Value + now - addr}
	if p.offsetChanged(was) {
		if is, known = isa.MatchPCRel(p.out.codeAt(now), now); !known {
			p.add(references.unproven(at, "its offset has changed, and a detour parts the instructions that add it"))
			return
		}
	}
	isCode := p.in.region(was.Value) != nil
	if want := p.translate(was.Value); is.Value != want && (!isCode || !p.lands(is.Value, was.Value)) {
		p.add(references.finding(wrongUnless(isCode && p.relaid), at, "it gives %v, but what it referred to is at %v", is.Value, want))
	}
}

func (p *pass) offsetChanged(rel isa.PCRel) bool {
	for addr := rel.Start; addr < rel.End; addr += 4 {
		if p.repaired[addr] {
			return true
		}
	}
	return false
}

// relative64 is R_AMDGPU_RELATIVE64, whose addend is an address in the object.
const relative64 = 13

// pointee returns the address that a relocation refers to, if it is in the object.
func pointee(r codeobj.Relocation) (isa.Addr, bool) {
	return r.Symbol.Value + isa.Addr(r.Addend), r.Symbol.Defined() || r.Type == relative64
}

// loadedRelocations leaves out those of debug information.
func (m *image) loadedRelocations() []codeobj.Relocation {
	return slices.DeleteFunc(slices.Clone(m.Relocations), func(r codeobj.Relocation) bool {
		s := m.sectionBefore(r.Place)
		return !r.Table.Allocated() && (!m.Relocatable() || s == nil || !s.Holds(r.Place, 1))
	})
}

func (p *pass) checkRelocations() {
	was, is := p.in.loadedRelocations(), p.out.loadedRelocations()
	if len(was) != len(is) {
		p.add(references.wrong(place{}, "the input has %d relocations and the output %d", len(was), len(is)))
		return
	}
	slices.SortStableFunc(was, func(a, b codeobj.Relocation) int { return cmp.Compare(p.translate(a.Place), p.translate(b.Place)) })
	slices.SortStableFunc(is, func(a, b codeobj.Relocation) int { return cmp.Compare(a.Place, b.Place) })
	for i, before := range was {
		after, at := is[i], place{addr: before.Place}
		old, inside := pointee(before)
		now, _ := pointee(after)
		switch {
		case after.Place != p.translate(before.Place) || p.displaced(before.Place):
			doubt := p.relaid && p.in.region(before.Place) != nil
			p.add(references.finding(wrongUnless(doubt), at, "a relocation applies to %v, which is not where its bytes are now", after.Place))
		case before.Type != after.Type || before.Symbol.Name != after.Symbol.Name:
			p.add(references.wrong(at, "a relocation was of type %d against %q, and is of type %d against %q",
				before.Type, before.Symbol.Name, after.Type, after.Symbol.Name))
		case (!inside || p.in.Relocatable()) && before.Addend != after.Addend:
			p.add(references.wrong(at, "a relocation's addend was %d and is %d", before.Addend, after.Addend))
		case inside && !p.in.Relocatable() && now != p.translate(old) && !p.lands(now, old):
			doubt := p.relaid && p.in.region(old) != nil
			p.add(references.finding(wrongUnless(doubt), at, "a relocation gives %v, but what it referred to is at %v", now, p.translate(old)))
		}
	}
}

// displaced reports whether addr is code of the input that the output has changed.
func (p *pass) displaced(addr isa.Addr) bool {
	r := p.in.region(addr)
	if r == nil {
		return false
	}
	for *r.mark(addr)&start == 0 {
		addr -= 4
	}
	in, _ := p.in.fetch(addr)
	return !p.unchanged(&in)
}
