package rules

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

// traits is what the rules ask of each instruction of every region, and its encoding alone decides.
type traits struct {
	// event has no line. It means something only if counts is set.
	event  event
	counts bool

	hasBadOperand, asksForReuse bool
}

// A traitsMemo works out the traits of an encoding once, since a rewriter repeats itself.
type traitsMemo struct{ memo isa.Memo[traits] }

// of returns a pointer that is good until the next call.
func (m *traitsMemo) of(in *isa.Inst) *traits {
	t, known := m.memo.Find(in, 0)
	if !known {
		t.event, t.counts = eventOf(in, noLine)
		t.hasBadOperand, t.asksForReuse = hasBadOperand(in), asksForReuse(in)
	}
	return t
}

// appendEvent appends the event, with a line.
func (t *traits) appendEvent(list []event, line int) []event {
	list = append(list, t.event)
	list[len(list)-1].line = int16(line)
	return list
}
