package ere

import "slices"

type opcode uint8

const (
	opByte    opcode = iota // consume a byte of set
	opAnchor                // go on if anchor holds
	opSkip                  // go on, or else go to arg
	opLoop                  // go to arg, or else go on
	opJump                  // go to arg
	opOpen                  // group arg starts
	opClose                 // group arg ends
	opBackref               // consume the text of group arg
)

type inst struct {
	set         byteSet
	op          opcode
	anchor      anchor
	arg         int
	forgettable bool
}

// A program matches when control runs off its end. Each subexpression is a
// contiguous run of instructions, so it can be run alone.
type program struct {
	insts []inst
	// parts holds where each element of the outermost sequence starts, looking
	// through groups, and then the program's end.
	parts      []int
	referenced []int // groups used by opBackref
	work       int   // nodes emitted, for MaxSize

	choiceEnds  []int // the instruction after each choice that ends in a required byte
	endsInByte  bool  // of the last node emitted
	extraStates int   // what FileCheck's form of the program has beyond ours
}

func assemble(tree *node, referenced []int) (*program, error) {
	p := &program{referenced: referenced}
	p.outermost(tree)
	if p.work > MaxSize {
		return nil, ErrTooLarge
	}
	p.parts = append(p.parts, len(p.insts))
	p.markForgettable()
	return p, nil
}

func (p *program) add(in inst) int {
	p.insts = append(p.insts, in)
	return len(p.insts) - 1
}

func (p *program) outermost(n *node) {
	p.work++
	if p.work > MaxSize {
		return
	}
	part := func() { p.parts = append(p.parts, len(p.insts)) }
	switch n.kind {
	case nodeSequence:
		for _, sub := range n.subs {
			p.outermost(sub)
		}
	case nodeGroup:
		part()
		p.add(inst{op: opOpen, arg: n.group})
		p.outermost(&node{kind: nodeSequence, subs: n.subs})
		part()
		p.add(inst{op: opClose, arg: n.group})
	case nodeRepeat:
		if n.min == 0 || n.min == 1 && n.max == unbounded {
			part()
			p.emit(n)
			return
		}
		// The copies of a counted repetition each take their longest match in turn.
		p.outermost(&node{kind: nodeSequence, subs: unroll(n)})
	default:
		p.work-- // emit counts it
		part()
		p.emit(n)
	}
}

// unroll writes x{m,n}, for m > 0, as a sequence without counts.
func unroll(n *node) []*node {
	x := n.subs[0]
	seq := slices.Repeat([]*node{x}, n.min-1)
	if n.max == unbounded {
		return append(seq, &node{kind: nodeRepeat, min: 1, max: unbounded, subs: n.subs})
	}
	optional := &node{kind: nodeRepeat, max: 1, subs: n.subs}
	return append(append(seq, slices.Repeat([]*node{optional}, n.max-n.min)...), x)
}

func (p *program) emit(nodes ...*node) {
	for _, n := range nodes {
		p.work++
		if p.work > MaxSize {
			return
		}
		switch n.kind {
		case nodeSet:
			p.add(inst{op: opByte, set: n.set})
		case nodeAnchor:
			p.add(inst{op: opAnchor, anchor: n.anchor})
		case nodeSequence:
			p.emit(n.subs...)
		case nodeChoice:
			p.emitChoice(n.subs)
		case nodeRepeat:
			p.emitRepeat(n)
		case nodeGroup:
			p.add(inst{op: opOpen, arg: n.group})
			p.emit(n.subs...)
			p.add(inst{op: opClose, arg: n.group})
		case nodeBackref:
			if p.referenced == nil {
				p.emit(n.subs...)
				p.extraStates += 2
			} else {
				p.add(inst{op: opBackref, arg: n.group})
			}
		}
		// A sequence and a counted repetition end as the last node that they emitted does.
		isCounted := n.kind == nodeRepeat && n.min != 0 && n.max != unbounded
		if n.kind != nodeSequence && !isCounted {
			p.endsInByte = n.kind == nodeSet
		}
	}
}

func (p *program) emitChoice(choices []*node) {
	var exits []int
	for _, n := range choices[:len(choices)-1] {
		skip := p.add(inst{op: opSkip})
		p.emit(n)
		exits = append(exits, p.add(inst{op: opJump}))
		p.insts[skip].arg = len(p.insts)
	}
	p.emit(choices[len(choices)-1])
	for _, exit := range exits {
		p.insts[exit].arg = len(p.insts)
	}
	if p.endsInByte {
		p.choiceEnds = append(p.choiceEnds, len(p.insts))
	}
	p.extraStates += 2
}

func (p *program) emitRepeat(n *node) {
	start := len(p.insts)
	switch {
	case n.min == 0:
		p.add(inst{op: opSkip})
		p.emitRepeat(&node{min: 1, max: n.max, subs: n.subs})
		p.insts[start].arg = len(p.insts)
		p.extraStates++
		if n.max != unbounded {
			p.extraStates += 2
		}
	case n.min == 1 && n.max == unbounded:
		p.emit(n.subs...)
		p.add(inst{op: opLoop, arg: start})
		p.extraStates++
	default:
		p.emit(unroll(n)...)
	}
}

// reachable marks the instructions, and the end, that need no text to reach.
func (p *program) reachable(throughAnchors bool) []bool {
	seen := make([]bool, len(p.insts)+1)
	seen[0] = true
	// A loop leads back only to what was reached before, so one pass is enough.
	for pc, in := range p.insts {
		blocks := in.op == opByte || in.op == opAnchor && !throughAnchors
		if !seen[pc] || blocks {
			continue
		}
		if in.op == opJump || in.op == opSkip {
			seen[in.arg] = true
		}
		if in.op != opJump {
			seen[pc+1] = true
		}
	}
	return seen
}

func (p *program) firstBytes() (first byteSet) {
	seen := p.reachable(true)
	if seen[len(p.insts)] {
		return allBytes
	}
	for pc, in := range p.insts {
		if seen[pc] {
			first.addSet(in.set)
		}
	}
	return first
}

func (p *program) matchesNewline() bool {
	return slices.ContainsFunc(p.insts, func(in inst) bool { return in.set.has('\n') })
}

func (p *program) longestLiteral() []byte {
	var best, run []byte
	for i, pc := range p.parts[:len(p.parts)-1] {
		if p.parts[i+1] != pc+1 {
			run = nil
		} else if b, ok := p.insts[pc].set.single(); ok {
			run = append(run, b)
		} else if p.insts[pc].op == opByte {
			run = nil
		}
		if len(run) > len(best) {
			best = run
		}
	}
	return best
}
