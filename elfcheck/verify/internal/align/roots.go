package align

import (
	"bytes"

	"github.com/hotlit/hotlit/elfcheck/verify/internal/finding"
	"github.com/hotlit/hotlit/elfcheck/verify/internal/image"
	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

func (w *walker) walkKernels() {
	var roots []edge
	for _, was := range w.in.Kernels {
		is := w.out.KernelNamed(was.Name)
		if is == nil || w.in.Code(was.Entry) == nil {
			continue
		}
		e := newEdge(pair{was.Entry, is.Entry}, Descriptor, finding.Place{Kernel: was.Name, Addr: was.Entry})
		if was.Function.Value == was.Entry && is.Function.Defined() {
			e.home = is.Function.Value - was.Entry // the entry may be a stub
		}
		roots = append(roots, e)
	}
	for _, e := range roots {
		w.walkFrom(e)
	}
}

// walkRelocations starts from the code that data points to.
func (w *walker) walkRelocations() {
	if w.in.Relocatable() {
		return
	}
	pointees := map[isa.Addr]isa.Addr{}
	for _, r := range w.out.LoadedRelocations() {
		pointees[r.Place], _ = image.Pointee(r)
	}
	for _, r := range w.in.LoadedRelocations() {
		was, inObject := image.Pointee(r)
		if is, kept := pointees[w.InSection(r.Place)]; kept && inObject && w.isDestination(was) {
			w.notePointedTo(was)
			w.walkFrom(newEdge(pair{was, is}, Pointer, finding.Place{Addr: r.Place}))
		}
	}
}

// isDestination reports whether a pointer to addr is one to code that can be jumped to.
func (w *walker) isDestination(addr isa.Addr) bool { return w.in.Reached(addr) && w.in.IsTarget(addr) }

// walkFunctions starts from the symbols of functions, and returns their addresses in the output.
func (w *walker) walkFunctions() (functions []isa.Addr) {
	w.sort()
	var roots []edge
	for _, tables := range [][2][]codeobj.Symbol{{w.in.DynSymbols, w.out.DynSymbols}, {w.in.Symbols, w.out.Symbols}} {
		for i, j := range SymbolsByName(tables[0], tables[1]) {
			was := tables[0][i]
			if !w.in.NamesFunction(was) {
				continue
			}
			used := w.in.Paired(was.Value)
			if j < 0 || !tables[1][j].Defined() {
				w.Dropped[was.Value] = !used
				continue
			}
			at := pair{was.Value, tables[1][j].Value}
			if w.visits.of(at) == walked {
				functions = append(functions, at.out)
				continue
			}
			if !used && w.isStale(at) {
				w.Dropped[was.Value] = true
				continue
			}
			roots = append(roots, newEdge(at, Symbol, finding.Place{Kernel: was.Name, Addr: was.Value}))
		}
	}
	if hasSymbols := len(w.in.Kernels)+len(w.in.Functions)+len(roots) > 0; !hasSymbols {
		// Such code starts where its section does.
		if entries := w.in.Entries(); len(entries) > 0 {
			start := entries[0]
			roots = append(roots, newEdge(pair{start, w.InSection(start)}, Control, finding.At(w.in, start)))
		}
	}
	for _, e := range roots {
		if w.walkFrom(e) {
			functions = append(functions, e.to.out)
		}
	}
	return functions
}

// isStale reports whether the symbol of a function that no kernel uses has
// kept its value, though other code or padding has taken the function's place.
func (w *walker) isStale(at pair) bool {
	const sample = 64 // bytes
	if len(w.in.Kernels) == 0 || at.out != w.InSection(at.in) {
		return false
	}
	if _, taken := w.Origin(at.out); taken {
		return w.Moved
	}
	var was, is isa.Inst
	w.in.Decode(&was, at.in)
	for addr := at.out; addr < at.out+sample && w.out.Decode(&is, addr); addr = is.End() {
		if !image.IsPadding(&is) {
			return false
		}
	}
	return !image.IsPadding(&was)
}

// walkDeadCode pairs the triggers that cannot run, where a rewriter has patched them in their place.
func (w *walker) walkDeadCode() {
	w.sort()
	var sites []pair
	functions := w.in.Functions
	for i, j := range ByName(functions, w.out.Functions, func(fn *codeobj.Function) string { return fn.Name }) {
		was := &functions[i]
		if j < 0 || w.Dropped[was.Addr] || w.out.Functions[j].End-w.out.Functions[j].Addr < was.End-was.Addr {
			continue
		}
		shift := w.out.Functions[j].Addr - was.Addr
		for in := range w.in.Unreached(was) {
			at := pair{in.Addr, in.Addr + shift}
			if image.IsPadding(in) || bytes.HasPrefix(w.out.Code(at.out), w.in.Code(at.in)[:in.Size]) {
				continue
			}
			if _, taken := w.Origin(at.out); !taken && w.judge.MayChange(in) {
				sites = append(sites, at)
			}
		}
	}
	end := isa.Addr(0)
	for _, at := range sites {
		was, _ := w.in.Fetch(at.in)
		is, _ := w.out.Fetch(at.out)
		// Padding here is the tail of an earlier site, or has taken the place of dropped code.
		if at.in < end || image.IsPadding(&is) && (w.Moved || was.Op != isa.S_CLAUSE) {
			continue
		}
		w.path = path{edge: newEdge(at, Control, finding.Place{}), at: at, dead: true}
		if w.budget > 0 && w.passRegion() {
			end = w.at.in
		}
	}
}
