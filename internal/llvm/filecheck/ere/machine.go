package ere

import (
	"bytes"
	"context"
	"slices"
)

// A machine runs all paths through a program in step, so one pass costs at
// most the text's length times the program's.
type machine struct {
	ctx    context.Context
	re     *Regexp
	text   []byte
	mayEnd func(int) bool
	err    error
	steps  int

	now, next []thread
	stack     []int
	added     []int // the generation in which each state was last reached
	gen       int
}

type thread struct{ pc, start int }

func newMachine(ctx context.Context, re *Regexp, text []byte, mayEnd func(int) bool) *machine {
	if mayEnd == nil {
		mayEnd = func(int) bool { return true }
	}
	return &machine{ctx: ctx, re: re, text: text, mayEnd: mayEnd, added: make([]int, (len(re.nfa.insts)+1)<<stageBits)}
}

// spend counts work, and reports whether the search may go on.
func (m *machine) spend() bool {
	const stepsBetweenLooks = 1 << 16 // at the context
	m.steps++
	if m.steps > stepsBetweenLooks && m.err == nil {
		m.steps, m.err = 0, m.ctx.Err()
	}
	return m.err == nil
}

func (m *machine) find() []Range {
	for from := 0; from <= len(m.text) && m.spend(); {
		window := Range{from, len(m.text)}
		if len(m.re.literal) > 0 {
			at := bytes.Index(m.text[from:], m.re.literal)
			if at < 0 {
				return nil
			}
			at += from
			window.Start += bytes.LastIndexByte(m.text[from:at], '\n') + 1
			if n := bytes.IndexByte(m.text[at:], '\n'); n >= 0 {
				window.End = at + n
			}
		}
		if found := m.findIn(window); found != nil {
			return found
		}
		from = window.End + 1
	}
	return nil
}

func (m *machine) findIn(window Range) []Range {
	for {
		whole, ok := m.search(window)
		if !ok {
			return nil
		}
		if m.re.exact == nil {
			return m.divide(whole)
		}
		if found := m.backtrack(whole); found != nil {
			return found
		}
		window.Start = whole.Start + 1
	}
}

func (m *machine) holds(a anchor, pos int) bool {
	before, after := byte('\n'), byte('\n')
	if pos > 0 {
		before = m.text[pos-1]
	}
	if pos < len(m.text) {
		after = m.text[pos]
	}
	switch a {
	case lineStart:
		return before == '\n'
	case lineEnd:
		return after == '\n'
	case wordStart:
		return !IsWord(before) && IsWord(after)
	default:
		return IsWord(before) && !IsWord(after)
	}
}

// follow adds to m.next the threads that t reaches at pos without consuming
// text, and reports whether it is the first to reach the instruction stop.
func (m *machine) follow(t thread, pos, stop int) (reached bool) {
	// A state is an instruction and, in its low bits, a stage.
	stack := append(m.stack[:0], t.pc<<stageBits)
	for len(stack) > 0 {
		state := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		pc, stage := state>>stageBits, state&afterWordAnchor
		if pc == stop {
			state -= stage
		}
		if m.added[state] == m.gen {
			continue
		}
		m.added[state] = m.gen
		m.steps++
		if pc == stop {
			reached = true
			continue
		}
		next := (pc + 1) << stageBits
		switch in := &m.re.nfa.insts[pc]; in.op {
		case opByte:
			m.next = append(m.next, thread{pc, t.start})
		case opAnchor:
			if m.holds(in.anchor, pos) {
				if stage, ok := m.pass(in.anchor, stage, pos); ok {
					stack = append(stack, next|stage)
				}
			}
		case opJump:
			stack = append(stack, in.arg<<stageBits|stage)
		case opSkip, opLoop:
			stack = append(stack, next|stage, in.arg<<stageBits|stage)
		default:
			stack = append(stack, next|stage)
		}
	}
	m.stack = stack
	return reached
}

func (m *machine) advance() {
	m.now, m.next = m.next, m.now[:0]
	m.gen++
}

// search returns the leftmost-longest match within window. Threads stay in
// order of their start, so the earliest claims each instruction.
func (m *machine) search(window Range) (best Range, found bool) {
	insts, first := m.re.nfa.insts, &m.re.first
	m.advance()
	for pos := window.Start; pos <= window.End && m.spend(); pos++ {
		if !found {
			for len(m.next) == 0 && pos < window.End && !first.has(m.text[pos]) {
				pos++
				m.gen++
			}
			mayStart := pos == window.End || first.has(m.text[pos])
			if mayStart && m.follow(thread{0, pos}, pos, len(insts)) && m.mayEnd(pos) {
				best, found = Range{pos, pos}, true
			}
		}
		if pos == window.End || found && len(m.next) == 0 {
			break
		}
		m.advance()
		if !found && m.forgets(m.text[pos]) {
			continue
		}
		for _, t := range m.now {
			if found && t.start > best.Start {
				break
			}
			if insts[t.pc].set.has(m.text[pos]) && m.follow(thread{t.pc + 1, t.start}, pos+1, len(insts)) && m.mayEnd(pos+1) {
				best, found = Range{t.start, pos + 1}, true
			}
		}
	}
	return best, found
}

// ends returns, in order, the offsets at which the instructions from pc to
// stop can finish when they start at within.Start.
func (m *machine) ends(pc, stop int, within Range) (ends []int) {
	m.advance()
	if m.follow(thread{pc: pc}, within.Start, stop) {
		ends = append(ends, within.Start)
	}
	for pos := within.Start; pos < within.End && len(m.next) > 0 && m.spend(); pos++ {
		m.advance()
		for _, t := range m.now {
			if m.re.nfa.insts[t.pc].set.has(m.text[pos]) && m.follow(thread{pc: t.pc + 1}, pos+1, stop) {
				ends = append(ends, pos+1)
			}
		}
	}
	return ends
}

// divide places the groups of a match: from left to right, each part takes
// the most text that still lets the others match the rest.
func (m *machine) divide(whole Range) []Range {
	prog := m.re.nfa
	groups := make([]Range, m.re.groups+1)
	groups[0] = whole
	pos := whole.Start
	for i := 0; m.re.groups > 0 && i+1 < len(prog.parts); i++ {
		pc, stop := prog.parts[i], prog.parts[i+1]
		if stop == pc+1 {
			switch in := &prog.insts[pc]; in.op {
			case opByte:
				pos++
			case opOpen:
				groups[in.arg].Start = pos
			case opClose:
				groups[in.arg].End = pos
			}
			continue
		}
		for n, end := range slices.Backward(m.ends(pc, stop, Range{pos, whole.End})) {
			if n == 0 || slices.Contains(m.ends(stop, len(prog.insts), Range{end, whole.End}), whole.End) {
				pos = end
				break
			}
		}
	}
	return groups
}
