package builtin

import (
	"debug/elf"
	"encoding/binary"
	"runtime/debug"

	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

var le = binary.LittleEndian

// largeObject is the size from which garbage is worth a collection of its own.
const largeObject = 64 << 20

// write carries out the plan. Every old byte keeps its address and offset, so no
// PC-relative reference changes; what is new, or has outgrown its place, follows them.
func (p *plan) write() ([]byte, error) {
	needs := p.scratch.needs()
	p.scratch, p.graph = nil, graph{} // so that the output can take the analyses' memory
	if len(p.file.Data) >= largeObject {
		debug.FreeOSMemory()
	}
	notes := p.newNotes(needs)
	t := &tail{file: p.file, poolAddr: p.poolAddr, poolSize: p.poolSize()}
	if err := t.moveGrownNotes(notes); err != nil {
		return nil, err
	}
	if p.stubSymbols {
		p.addStubSymbols(t)
	}
	out, pool, err := t.build()
	if err != nil {
		return nil, err
	}
	for n, note := range notes {
		if old := p.file.Notes[n]; note != nil {
			le.PutUint32(out[old.Offset+4:], uint32(len(note)))
			copy(out[old.DescOffset:], padNote(note))
		}
	}
	p.writeDescriptors(out, needs)
	code := p.poolEnd - p.poolAddr
	fill(pool[:code], scalarNop)
	fill(pool[code:], isa.Encode(isa.S_CODE_END))
	p.writeCode(out, pool)
	p.writeStubs(pool)
	return out, nil
}

// poolSize includes the guard: instruction prefetch must not run off the end.
func (p *plan) poolSize() int {
	size := int(p.poolEnd - p.poolAddr)
	if size == 0 {
		return 0
	}
	// A wave reads three lines ahead, and a kernel's start as many as its descriptor says.
	lines := 3
	if len(p.moves) > 0 {
		for i := range p.file.Kernels {
			lines = max(lines, int(p.file.Kernels[i].Descriptor.Get(codeobj.PrefetchSize)))
		}
	}
	return alignUp(size, prefetchLine) + lines*prefetchLine
}

// addStubSymbols lets a debugger name the address at which a dispatch starts.
func (p *plan) addStubSymbols(t *tail) {
	if len(p.stubs) == 0 || len(p.file.Symbols) == 0 {
		return
	}
	var table *codeobj.Section
	for i := range p.file.Sections {
		if p.file.Sections[i].Type == elf.SHT_SYMTAB {
			table = &p.file.Sections[i]
		}
	}
	strings := &p.file.Sections[table.Link]
	if table.Allocated() || strings.Allocated() {
		return
	}
	var symbols, names []byte
	for _, st := range p.stubs {
		symbols, _ = binary.Append(symbols, le, elf.Sym64{
			Name: uint32(len(strings.Data) + len(names)), Info: elf.ST_INFO(elf.STB_GLOBAL, elf.STT_FUNC),
			Shndx: uint16(len(p.file.Sections)), Value: uint64(st.addr), Size: stubSize,
		})
		names = append(append(names, p.file.Kernels[st.kernel].Name...), ".stub\x00"...)
	}
	t.extended = []extension{{table, symbols}, {strings, names}}
}
