package verify

import (
	"bytes"
	"context"
	"slices"

	"github.com/hotlit/hotlit/elfcheck/verify/internal/align"
	"github.com/hotlit/hotlit/elfcheck/verify/internal/image"
	"github.com/hotlit/hotlit/elfcheck/verify/internal/rules"
	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// Origins tells the instructions that a rewrite has kept or moved from those that it wrote.
//
// The function that it returns takes the file offset of an instruction of out. It gives that of the
// instruction of in which this is a copy of, or false. Origins fails as Diff does, and when ctx ends.
func Origins(ctx context.Context, in, out []byte, opts Options) (func(offset uint64) (uint64, bool), error) {
	moved := map[isa.Addr]isa.Addr{}
	p, err := alignObjects(ctx, in, out, opts, func(_ *rules.Pass, r *align.Region) { noteCopies(r, moved) })
	if err != nil {
		return nil, err
	}
	return func(offset uint64) (uint64, bool) {
		addr := addressOf(p.Out, codeobj.Offset(offset))
		was, kept := moved[addr]
		if origin, walked := p.Alignment.Origin(addr); origin.Kept {
			was, kept = origin.Start, true
		} else if is, _ := p.Out.Fetch(addr); !walked && !p.Alignment.Moved {
			// The walk has not come here, but nothing has moved.
			was, kept = addr, is.Size > 0 && bytes.HasPrefix(p.In.Code(addr), p.Out.Code(addr)[:is.Size])
		}
		s := p.In.SectionBefore(was)
		if !kept || s == nil {
			return 0, false
		}
		return uint64(s.Offset) + uint64(was-s.Addr), true
	}, nil
}

// noteCopies records the input's address for each instruction in a region that the rewrite has not written.
func noteCopies(r *align.Region, origins map[isa.Addr]isa.Addr) {
	steps := r.Paths[0].Steps
	for _, was := range r.Input {
		if was.Kept {
			i := slices.IndexFunc(steps, func(s align.Step) bool { return s.Role == align.Moved })
			origins[steps[i].Addr], steps = was.Addr, steps[i+1:]
		}
	}
	// A trigger that is left just after one that was replaced falls into its region.
	// One that follows scalar arithmetic may be wrapped, and is part of its own replacement.
	steps = r.Paths[0].Steps
	for i, j := len(r.Input)-1, len(steps)-1; i > 0 && j > 0; i, j = i-1, j-1 {
		if r.Input[i].Words != steps[j].Words || image.IsScalarALU(&steps[j-1].Inst) && i != j {
			break
		}
		origins[steps[j].Addr] = r.Input[i].Addr
	}
}

// addressOf returns the address of the code at a file offset, or one at which there is none.
func addressOf(m *image.Image, offset codeobj.Offset) isa.Addr {
	for _, s := range m.Allocated {
		if s.Executable() && offset-s.Offset < codeobj.Offset(len(s.Data)) {
			return s.Addr + isa.Addr(offset-s.Offset)
		}
	}
	return ^isa.Addr(0)
}
