package rules

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/elfcheck/verify/internal/align"
	"github.com/hotlit/hotlit/elfcheck/verify/internal/finding"
	"github.com/hotlit/hotlit/elfcheck/verify/internal/image"
	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

var references = Rule{
	Name: "references",
	Doc:  "each PC-relative address and relocation still means the same thing",
	Object: func(p *Pass) {
		p.reportFaults(align.Pointer)
		for i := range p.Alignment.References {
			checkPCRelative(p, &p.Alignment.References[i])
		}
		checkRelocations(p)
		checkDebugInformation(p)
	},
}

func checkPCRelative(p *Pass, ref *align.Reference) {
	at := finding.At(p.In, ref.GetPC)
	if ref.Known {
		checkSumLeavesNoTrace(p, ref)
	}
	switch moved := ref.OutGetPC != p.Alignment.InSection(ref.GetPC); {
	case ref.Followed || isOnlyAHint(p, ref):
	case !ref.Known && p.Alignment.Moved:
		p.Unproven("unknown-use", at, "addresses have moved, and what this one is used for is not known")
	case !ref.Known && moved:
		p.Wrong("moved-pc", at, "a detour has taken this to %v, and nothing repairs the address that it gives", ref.OutGetPC)
	case !ref.Known:
	case p.In.Relocatable():
		// The linker adds the distance from the place of a relocation, which has its own check.
		if ref.Is.Value-ref.OutGetPC != ref.Was.Value-ref.GetPC {
			p.Wrong("stale-address", at, "its offset has changed in an object that has not been linked")
		}
	case !isSameThing(p, ref.Was.Value, ref.Is.Value):
		p.Wrong("stale-address", at, "it gives %v, but what it referred to is %s", ref.Is.Value, whereIs(p, ref.Was.Value))
	default:
		checkUnnamedData(p, ref.Was.Value, ref.Is.Value)
	}
}

// checkUnnamedData compares data among the code that has no symbol, and is known only by a pointer to it.
func checkUnnamedData(p *Pass, was, is isa.Addr) {
	const dword = 4
	if p.In.ObjectAt(was) != nil {
		return
	}
	was, is = was&^(dword-1), is&^(dword-1)
	before, after := p.In.UnnamedData(was), p.Out.Code(is)
	if bytes.HasPrefix(after, before) {
		return
	}
	if len(after) < len(before) || firstDifference(was, before, after, changeableData(p)) >= 0 {
		p.Wrong("data-changed", finding.Place{Addr: was}, "the code has a pointer to these %d bytes of data, and they have changed", len(before))
	}
}

// isOnlyAHint reports whether nothing but a row of prefetches reads the address.
func isOnlyAHint(p *Pass, ref *align.Reference) bool {
	from := ref.GetPC + 4
	if image.IsPrefetch(&ref.Was.Use) {
		next := ref.Was.Use
		for image.IsPrefetch(&next) {
			p.In.Decode(&next, next.End())
		}
		from = next.Addr
	} else if ref.Known {
		return false
	}
	pair := ref.Was.Pair
	return pair >= isa.Null || p.In.Live(from, pair) == image.No && p.In.Live(from, pair+1) == image.No
}

// checkSumLeavesNoTrace checks that nothing reads the carry or the offset of an address that is made in another way.
func checkSumLeavesNoTrace(p *Pass, ref *align.Reference) {
	others := ref.Was.Writes.Or(ref.Is.Writes).Minus(isa.ScalarRun(ref.Was.Pair, 2))
	if carriesAlike(p, ref) {
		others = others.Minus(isa.ScalarRun(isa.SCC, 1))
	}
	if others == (isa.Scalars{}) || slices.EqualFunc(ref.Was.Parts, ref.Is.Parts, func(in, out isa.Addr) bool { return isUnchanged(p, in, out) }) {
		return
	}
	for reg := isa.S0; reg <= isa.SCC; reg++ {
		if reg != isa.Null && others.Has(reg) {
			// Unknown code may read any register, but has no use for the offset that the input left in one.
			live := p.In.Live(ref.Was.End, reg)
			if live == image.Yes || !ref.Was.Writes.Has(reg) {
				p.Report(finding.New(finding.WrongIf(live), "sum-clobbers", finding.At(p.In, ref.GetPC),
					"the address is made in another way, which changes %v, and that is read later", reg))
			}
		}
	}
}

// carriesAlike reports whether two sums have the same opcodes and offsets of the same sign, which leaves SCC the same.
func carriesAlike(p *Pass, ref *align.Reference) bool {
	sameSign := (ref.Was.Value < ref.GetPC) == (ref.Is.Value < ref.OutGetPC)
	return sameSign && slices.EqualFunc(ref.Was.Parts, ref.Is.Parts, func(in, out isa.Addr) bool {
		was, _ := p.In.Fetch(in)
		is, _ := p.Out.Fetch(out)
		return was.Op == is.Op
	})
}

// isSameThing reports whether an address of the output holds what one of the input does.
func isSameThing(p *Pass, was, is isa.Addr) bool {
	const dword = 4
	sameOffset := is == p.Alignment.InSection(was)
	code := p.In.Code(was &^ (dword - 1))
	switch {
	case code == nil:
		return sameOffset
	case p.In.Reached(was):
		return p.Alignment.InStep(was, is) || sameOffset && !p.Alignment.Moved
	}
	// This is data among the code. It moves with its symbol, or else is known by its first bytes.
	if object := p.In.ObjectAt(was); object != nil {
		moved := p.Out.ObjectAt(is)
		return moved != nil && moved.Name == object.Name && is-moved.Value == was-object.Value
	}
	_, isTable := p.Alignment.Slots[was]
	return (sameOffset || p.Alignment.Moved) && (isTable || bytes.HasPrefix(p.Out.Code(is&^(dword-1)), code[:dword]))
}

func whereIs(p *Pass, was isa.Addr) string {
	if p.In.Code(was) != nil && p.Alignment.Moved {
		return "elsewhere"
	}
	return "at " + p.Alignment.InSection(was).String()
}

func checkRelocations(p *Pass) {
	was, is := p.In.LoadedRelocations(), p.Out.LoadedRelocations()
	if len(was) != len(is) {
		p.Wrong("relocation-count", finding.Place{}, "the input has %d relocations and the output %d", len(was), len(is))
		return
	}
	// A relocation in code goes with its instruction, so each is ordered by the input's address.
	inputPlace := func(r codeobj.Relocation) isa.Addr {
		if origin, walked := p.Alignment.Origin(r.Place); walked && origin.Kept {
			return p.Alignment.InSection(origin.Start)
		} else if walked {
			return 0 // the instruction that it applied to is gone
		}
		return r.Place
	}
	slices.SortStableFunc(was, func(a, b codeobj.Relocation) int {
		return cmp.Compare(p.Alignment.InSection(a.Place), p.Alignment.InSection(b.Place))
	})
	slices.SortStableFunc(is, func(a, b codeobj.Relocation) int { return cmp.Compare(inputPlace(a), inputPlace(b)) })
	for i, before := range was {
		if inputPlace(is[i]) != p.Alignment.InSection(before.Place) {
			p.Wrong("relocation-place", finding.Place{Addr: before.Place}, "a relocation applies to %v, which is not where its bytes are now", is[i].Place)
		} else {
			checkRelocation(p, before, is[i])
		}
	}
}

func checkRelocation(p *Pass, was, is codeobj.Relocation) {
	at := finding.Place{Addr: was.Place}
	before, inObject := image.Pointee(was)
	after, _ := image.Pointee(is)
	isAddress := inObject && !p.In.Relocatable()
	switch {
	case was.Type != is.Type || was.Symbol.Name != is.Symbol.Name:
		p.Wrong("relocation-changed", at, "a relocation was of type %d against %q, and is of type %d against %q", was.Type, was.Symbol.Name, is.Type, is.Symbol.Name)
	case !isAddress && was.Addend != is.Addend:
		p.Wrong("relocation-changed", at, "a relocation's addend was %d and is %d", was.Addend, is.Addend)
	case isAddress && p.In.Reached(before) && p.In.IsTarget(before): // the walk has started from it
	case isAddress && !isSameThing(p, before, after):
		p.Wrong("stale-relocation", at, "a relocation gives %v, but what it referred to is %s", after, whereIs(p, before))
	case isAddress:
		checkUnnamedData(p, before, after)
	}
}

// checkDebugInformation doubts the tables that describe code which has moved, if they have not changed.
func checkDebugInformation(p *Pass) {
	if !p.Alignment.Moved || p.KeepsMetadata || p.In.Relocatable() {
		return
	}
	stale := ""
	for i, was := range p.In.Sections {
		is := p.Alignment.Sections[i]
		if is == nil || !strings.HasPrefix(was.Name, ".debug_") && !strings.HasPrefix(was.Name, ".eh_frame") {
			continue
		}
		if !bytes.Equal(was.Data, is.Data) {
			return
		}
		stale = cmp.Or(stale, was.Name)
	}
	if stale != "" {
		p.Unproven("stale-debug-information", finding.Place{}, "addresses have moved, and %s has not changed", stale)
	}
}
