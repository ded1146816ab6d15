package builtin

import (
	"context"
	"errors"
	"math"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/host/sorted"
)

// An edit replaces one instruction with length bytes of a chunk of plan.bodies.
type edit struct {
	addr                  isa.Addr
	chunk, offset, length uint16
	size                  uint8 // of the instruction
	// inPlace means that the replacement is one instruction of the same size. Any other needs a detour.
	inPlace bool
}

func (e edit) end() isa.Addr { return e.addr + isa.Addr(e.size) }

// A plan collects all the changes to an object, so that the output is allocated once.
type plan struct {
	*job
	*program
	scratch *scratch
	spacing
	// bodies is in chunks, so that growing it leaves no garbage.
	bodies [][]byte
	edits  []edit // in address order
	// recentEdit is where the last look-up ended.
	recentEdit int
	layout
	stubs []stub
}

func newPlan(j *job, prog *program) *plan {
	return &plan{job: j, program: prog, scratch: newScratch(prog), spacing: newSpacing(prog)}
}

func (p *plan) body(e edit) []byte { return p.bodies[e.chunk][e.offset:][:e.length] }

// editsIn returns the edits of the instructions in a range.
func (p *plan) editsIn(r extent) []edit {
	p.recentEdit = sorted.Near(p.recentEdit, len(p.edits), func(i int) bool { return p.edits[i].addr >= r.start })
	rest := p.edits[p.recentEdit:]
	n := 0
	for n < len(rest) && rest[n].addr < r.end {
		n++
	}
	return rest[:n]
}

func (p *plan) applyPatches(ctx context.Context) error {
	if p.toA0 {
		p.findShortSpacing()
	}
	p.edits = make([]edit, 0, p.triggers+len(p.nopsBefore))
	s := &site{plan: p}
	for addr := range p.marked(isTrigger) {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := s.patch(addr); err != nil {
			return p.refuse(addr, err)
		}
	}
	p.log.printf("applied %d instruction patches", len(p.edits))
	return nil
}

// addEdit records that code, which is count instructions, replaces in.
func (p *plan) addEdit(in *isa.Inst, code []byte, count int) error {
	const firstChunk, doublings = 1 << 12, 4 // up to what an offset can hold
	inPlace := count == 1 && len(code) == int(in.Size)
	switch {
	case p.has(in.Addr, isRelocated):
		return errors.New("a relocation changes the instruction")
	case !inPlace && p.file.Relocatable():
		return errors.New("the patch needs a trampoline, so the object must be linked first")
	case len(p.bodies) > math.MaxUint16:
		return errors.New("the replacements add up to more than 4 GiB")
	case !inPlace:
		p.mark(in.Addr, isDetour)
	}
	last := len(p.bodies) - 1
	if last < 0 || len(p.bodies[last])+len(code) > cap(p.bodies[last]) {
		last++
		p.bodies = append(p.bodies, make([]byte, 0, firstChunk<<min(last, doublings)))
	}
	p.edits = append(p.edits, edit{
		addr: in.Addr, size: in.Size, inPlace: inPlace,
		chunk: uint16(last), offset: uint16(len(p.bodies[last])), length: uint16(len(code)),
	})
	p.bodies[last] = append(p.bodies[last], code...)
	return nil
}

// refuse names the patch and the instruction at addr.
func (p *plan) refuse(addr isa.Addr, cause error) error {
	r := &refusal{patch: spaceIntegerWMMA.name, inst: p.inst(addr), cause: cause}
	if patch := p.index.of(r.inst.Op); patch != nil {
		r.patch = patch.name
	}
	if p.file.Relocatable() {
		r.inst.Addr -= p.section(addr).start
	}
	return r
}
