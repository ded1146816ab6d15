package builtin

import (
	"cmp"
	"context"
	"errors"
	"math"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A patch says what replaces some opcodes. Where that goes is the plan's job.
type patch struct {
	name string
	ops  []isa.Op
	// apply emits the replacement for s.in, or nothing to leave it as it is.
	apply func(s *site) error
}

// No opcode belongs to two patches of one list.
var (
	patchesForA0 = []patch{
		dropClause,
		plainBarrier,
		clusterLoad,
		splitDS,
		expandAddTID,
		maskTensor,
		spaceIntegerWMMA,
		splitK,
		splitM,
		scaledWMMA,
		refuseScale16,
		emulateE5M3,
	}
	patchesForStrictB0 = []patch{maskTensorOutsideCluster}
)

// A patchIndex finds a patch by opcode.
type patchIndex []*patch

func indexPatches(patches []patch) patchIndex {
	var index patchIndex
	for i := range patches {
		for _, op := range patches[i].ops {
			index = append(index, make(patchIndex, max(0, int(op)+1-len(index)))...)
			index[op] = &patches[i]
		}
	}
	return index
}

func (index patchIndex) of(op isa.Op) *patch {
	if int(op) < len(index) {
		return index[op]
	}
	return nil
}

// An edit replaces one instruction with length bytes of a chunk of plan.bodies.
type edit struct {
	addr                  isa.Addr
	chunk, offset, length uint16
	size                  uint8 // of the instruction
}

func (e edit) end() isa.Addr { return e.addr + isa.Addr(e.size) }

// A plan collects all the changes to an object, so that the output is allocated once.
type plan struct {
	*job
	*program
	scratch *scratch
	hazards
	// bodies is in chunks, so that growing it leaves no garbage.
	bodies [][]byte
	// inPlace edits keep their size, and detours need a jump. Both are in address order.
	inPlace, detours []edit
	layout
	stubs []stub
}

func newPlan(j *job, prog *program) *plan {
	return &plan{job: j, program: prog, scratch: newScratch(prog)}
}

func (p *plan) body(e edit) []byte { return p.bodies[e.chunk][e.offset:][:e.length] }

func (p *plan) newEdit(in *isa.Inst, body []byte) edit {
	const firstChunk, doublings = 1 << 10, 6 // up to what an offset can hold
	last := len(p.bodies) - 1
	if last < 0 || len(p.bodies[last])+len(body) > cap(p.bodies[last]) {
		p.bodies = append(p.bodies, make([]byte, 0, firstChunk<<min(last+1, doublings)))
		last++
	}
	offset := len(p.bodies[last])
	p.bodies[last] = append(p.bodies[last], body...)
	return edit{in.Addr, uint16(last), uint16(offset), uint16(len(body)), in.Size}
}

func (p *plan) applyPatches(ctx context.Context) error {
	if p.toA0 {
		p.findHazards()
	}
	p.detours = make([]edit, 0, p.triggers+len(p.nops))
	s := &site{plan: p}
	for addr := range p.marked(isTrigger) {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := s.patch(addr); err != nil {
			return p.refuse(addr, err)
		}
	}
	if p.log != nil {
		p.log.printf("applied %d instruction patches", len(p.inPlace)+len(p.detours))
	}
	return nil
}

func (s *site) patch(addr isa.Addr) error {
	s.start(addr)
	if patch := s.index.of(s.in.Op); patch != nil {
		if err := patch.apply(s); err != nil {
			return cmp.Or(s.err, err)
		}
	}
	if n := s.nops[addr]; n > 0 {
		s.precedeWithNops(n)
	}
	if s.count == 0 || s.err != nil {
		return s.err
	}
	s.switchMode(s.mode)
	if len(s.bodies) > math.MaxUint16 {
		return errors.New("the replacements add up to more than 4 GiB")
	}
	e := s.newEdit(&s.in, s.code)
	switch {
	case s.has(addr, isRelocated):
		return errors.New("a relocation changes the instruction")
	case s.count == 1 && e.length == uint16(e.size):
		s.inPlace = append(s.inPlace, e)
	case s.file.Relocatable():
		return errors.New("the patch needs a trampoline, so the object must be linked first")
	default:
		s.detours = append(s.detours, e)
		s.mark(addr, isDetour)
	}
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
