package listing

import (
	"debug/elf"
	"fmt"
	"slices"

	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A place is an address in a section; before a link, the address alone is ambiguous.
type place struct {
	section *codeobj.Section
	addr    isa.Addr
}

type path struct {
	place
	mode isa.Mode
}

type walker struct {
	file    *codeobj.File
	origins Origins
	labels  map[place]string
	starts  map[place]bool
	visited map[place]bool
	lines   Listing

	now codeobj.Function // the function being listed
	// pending holds the targets of the input's branches, and local those of inserted ones.
	pending, local []path
}

// order lists each function of f that the input has, from its entry.
func order(f, input *codeobj.File, origins Origins) Listing {
	w := walker{file: f, origins: origins, labels: map[place]string{}, starts: map[place]bool{}, visited: map[place]bool{}}
	w.lines = Listing{{Text: "file format elf64-amdgpu"}, {Text: "Disassembly of section .text:"}}
	for sym := range f.AllSymbols {
		if sym.Defined() && sym.Type() == elf.STT_NOTYPE && sym.Name != "" {
			w.labels[place{&f.Sections[sym.Section], sym.Value}] = sym.Name
		}
	}
	twins, entries := map[string]codeobj.Function{}, map[string]isa.Addr{}
	for _, fn := range functions(input) {
		twins[fn.Name] = fn
	}
	for _, k := range f.Kernels {
		entries[k.Name] = k.Entry
	}
	listed := slices.DeleteFunc(functions(f), func(fn codeobj.Function) bool {
		twin := twins[fn.Name]
		if twin.Section == nil {
			return true
		}
		// The symbol of a function that was dropped may point into another.
		first := codeobj.Offset(w.origin(place{fn.Section, fn.Addr}))
		return first != 0 && (first < place{twin.Section, twin.Addr}.offset() || first >= place{twin.Section, twin.End}.offset())
	})
	for _, fn := range listed {
		w.starts[place{fn.Section, fn.Addr}] = true
	}
	for _, fn := range listed {
		w.now = fn
		w.heading(fn.Addr, fn.Name)
		start := place{fn.Section, fn.Addr}
		if entry, ok := entries[fn.Name]; ok {
			start = w.find(fn.Section, entry)
		}
		for next, more := (path{place: start}), true; more; next, more = w.resume() {
			w.follow(next)
		}
	}
	return w.lines
}

// functions adds the kernels whose code has no function symbol.
func functions(f *codeobj.File) []codeobj.Function {
	all := slices.Clone(f.Functions)
	text := f.Section(".text")
	for _, k := range f.Kernels {
		if k.Function.Type() != elf.STT_FUNC && text != nil {
			all = append(all, codeobj.Function{Name: k.Name, Section: text, Addr: k.Entry, End: text.End()})
		}
	}
	return all
}

func (w *walker) heading(addr isa.Addr, name string) {
	w.lines = append(w.lines, Line{Text: fmt.Sprintf("%016x <%s>:", uint64(addr), name), Function: w.now.Name})
}

// find has a nil section if addr is not in code.
func (w *walker) find(near *codeobj.Section, addr isa.Addr) place {
	if near.Holds(addr, 4) {
		return place{near, addr}
	}
	for i := range w.file.Sections {
		if s := &w.file.Sections[i]; s.Executable() && s.Holds(addr, 4) && !w.file.Relocatable() {
			return place{s, addr}
		}
	}
	return place{addr: addr}
}

func (p place) code() []byte {
	if p.section == nil || !p.section.Holds(p.addr, 4) || p.section.Data == nil {
		return nil
	}
	return p.section.Data[p.addr-p.section.Addr:]
}

// resume picks the next path: first those inside a detour, nearest ahead first,
// then the function's own, in address order.
func (w *walker) resume() (path, bool) {
	queue, from := &w.pending, isa.Addr(0)
	if w.openLocal() {
		queue, from = &w.local, w.lines[len(w.lines)-1].Inst.Addr
	}
	*queue = slices.DeleteFunc(*queue, func(p path) bool { return w.visited[p.place] })
	if len(*queue) == 0 {
		return path{}, false
	}
	best := 0
	for i, p := range *queue {
		if p.addr-from < (*queue)[best].addr-from { // what lies behind wraps round to last
			best = i
		}
	}
	next := (*queue)[best]
	*queue = slices.Delete(*queue, best, best+1)
	return next, true
}

func (w *walker) openLocal() bool {
	w.local = slices.DeleteFunc(w.local, func(p path) bool { return w.visited[p.place] })
	return len(w.local) > 0
}

// follow lists one path until it ends or meets code that is listed elsewhere.
func (w *walker) follow(p path) {
	for !w.visited[p.place] && (!w.starts[p.place] || p.addr == w.now.Addr) {
		in, _ := isa.Decode(p.code(), p.addr)
		if in.Size == 0 || in.Op == isa.S_CODE_END {
			return
		}
		w.visited[p.place] = true
		if label, ok := w.labels[p.place]; ok && p.addr != w.now.Addr {
			w.heading(p.addr, label)
		}
		line := Line{Inst: in, Mode: p.mode, Function: w.now.Name, Origin: w.origin(p.place)}
		target, jumps := w.jump(p.place, in, line.Origin == 0)
		if jumps && line.Origin == 0 && !w.openLocal() {
			p.place = w.find(p.section, target)
			continue
		}
		p.mode = in.NextMode(p.mode)
		if direct, ok := in.Target(); ok {
			line.targetLabel = w.labels[w.find(p.section, direct)]
			target, jumps = direct, in.Flow() != isa.Call
		}
		w.lines = append(w.lines, line)
		if next := (path{w.find(p.section, target), p.mode}); jumps && line.Origin == 0 {
			w.local = append(w.local, next)
		} else if jumps {
			w.pending = append(w.pending, next)
		}
		if !in.Flow().FallsThrough() {
			return
		}
		p.addr = in.End()
	}
}

func (w *walker) origin(p place) Origin { return w.origins(p.offset()) }

func (p place) offset() codeobj.Offset {
	return p.section.Offset + codeobj.Offset(p.addr-p.section.Addr)
}

// jump returns where an unconditional jump that starts with in goes: a branch,
// a far jump, or an inserted call of a gateway that adds to the return address.
func (w *walker) jump(p place, in isa.Inst, inserted bool) (isa.Addr, bool) {
	target, _ := in.Target()
	switch {
	case in.Flow() == isa.Branch:
		return target, true
	case in.Op == isa.S_GET_PC_I64:
		rel, ok := isa.MatchPCRel(p.code(), p.addr)
		return rel.Value, ok && rel.Flow == isa.IndirectJump
	case in.Flow() == isa.Call && inserted:
		gateway := w.find(p.section, target)
		// Read as if the gateway took the PC itself, which the call did for it.
		code := isa.Encode(isa.S_GET_PC_I64, in.Operand(isa.Dst, 0)).Append(nil)
		rel, ok := isa.MatchPCRel(append(code, gateway.code()[:min(len(gateway.code()), 32)]...), in.Addr)
		return rel.Value, ok && rel.Flow == isa.IndirectJump
	}
	return 0, false
}
