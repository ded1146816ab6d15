package align

import (
	"context"
	"slices"

	"github.com/hotlit/hotlit/elfcheck/verify/internal/finding"
	"github.com/hotlit/hotlit/elfcheck/verify/internal/image"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// The kinds of Fault.
const (
	wrongTarget    finding.Kind = "wrong-target"    // a branch, call, entry, symbol or pointer leads to other code
	invertedBranch finding.Kind = "inverted-branch" // a branch has the opposite condition and the same target
	changedBranch  finding.Kind = "changed-branch"  // control flow has become something else
	wrongReturn    finding.Kind = "wrong-return"    // a detour comes back to the wrong place
	noReturn       finding.Kind = "no-return"       // a detour does not come back
	endlessLoop    finding.Kind = "endless-loop"    // a detour goes round in circles
	otherCode      finding.Kind = "other-code"      // the output goes on with code that the input does not have
	derivedAddress finding.Kind = "derived-address" // a jump's address is at a fixed distance from another
)

// A walker follows both programs.
type walker struct {
	*Alignment
	ctx   context.Context
	judge Judge
	// budget is how many more instructions may be looked at.
	budget int64
	// queue has the edges to follow, from the one at queueHead on.
	queue     []edge
	queueHead int
	path
	// pointers has the output's value for each address that the input computes.
	pointers map[isa.Addr]isa.Addr
	// jumpsByPointer has an indirect jump or call for each place to which a pointer leads one.
	// pointedTo has the places for which that pointer has been compared.
	jumpsByPointer map[isa.Addr]isa.Addr
	pointedTo      map[isa.Addr]bool

	run run
	// trace is the output's way through a region when no fork is taken, and other each of the rest in turn.
	trace, other tracer
	region       Region
	// asked is where isTrigger decodes, which spares it an allocation.
	asked isa.Inst
}

// An edge is a pair that something leads to.
type edge struct {
	to  pair
	via Via
	// from is the branch, symbol or pointer.
	from finding.Place
	// source is the branch in the output, if there is one.
	source isa.Addr
	// home is how far the code here has moved, not counting what a detour has taken with it.
	home isa.Addr
	// owesAddPC says that the input has come by an s_add_pc_i64, and the output so far by other jumps.
	owesAddPC bool
}

func newEdge(to pair, via Via, from finding.Place) edge {
	return edge{to: to, via: via, from: from, home: to.shift()}
}

// A path is the straight line that is being walked.
type path struct {
	edge
	at pair
	// previous is the input's instruction before at, if the output has a plain copy of it just before.
	previous isa.Inst
	// suspect says that the edge has led to code that is already paired in another
	// way, and that nothing has yet shown it to be another copy.
	suspect bool
	// computed is the target of the call at the end of the last region, if the region made its address.
	computed isa.Addr
	dead     bool
}

// walkFrom walks all that can be reached from a root, and reports whether the root led where it should.
func (w *walker) walkFrom(root edge) bool {
	faults := len(w.Faults)
	w.push(root)
	for w.queueHead < len(w.queue) {
		w.queueHead++
		w.follow(w.queue[w.queueHead-1])
	}
	return len(w.Faults) == faults || w.Faults[faults].Via != root.via || w.Faults[faults].Kind != wrongTarget
}

func (w *walker) push(e edge) {
	if w.visits.of(e.to) == unseen && w.in.Code(e.to.in) != nil {
		w.visits.set(e.to, queued)
		if len(w.queue) == cap(w.queue) {
			w.makeRoomInQueue()
		}
		w.queue = append(w.queue, e)
	}
}

// makeRoomInQueue drops the edges that have been followed, and those to where a straight line has come since.
func (w *walker) makeRoomInQueue() {
	const least = 64
	w.queue = slices.DeleteFunc(slices.Delete(w.queue, 0, w.queueHead), func(e edge) bool { return w.visits.of(e.to) == walked })
	w.queue, w.queueHead = slices.Grow(w.queue, max(len(w.queue), least)), 0
}

// branchTo queues the targets of the input's instruction that the path has come to.
func (w *walker) branchTo(in, out isa.Addr) { w.push(w.branchEdge(in, out)) }

func (w *walker) branchEdge(in, out isa.Addr) edge {
	e := newEdge(pair{in, out}, Control, finding.At(w.in, w.at.in))
	e.source = w.at.out
	return e
}

// visit records that the path has come to a place that others may come to, and reports whether it is the first.
func (w *walker) visit() bool { return w.visits.set(w.at, walked) != walked }

// spend counts instructions, and reports whether the walk may go on.
func (w *walker) spend(n int) bool {
	const checkEvery = 1 << 16
	before := w.budget
	if before <= 0 {
		return false
	}
	w.budget -= int64(n)
	if before/checkEvery != w.budget/checkEvery && w.ctx.Err() != nil {
		w.budget = 0
	}
	if w.budget <= 0 {
		w.lose(finding.Unproven, finding.NotFollowed, w.at.in, "the output is too tangled to be followed from here on")
	}
	return w.budget > 0
}

// follow walks a straight line until it ends, or joins one that has been walked.
func (w *walker) follow(e edge) {
	isTaken := w.in.Paired(e.to.in) || w.out.Paired(e.to.out)
	w.path = path{edge: e, at: e.to, suspect: isTaken || w.isOtherFunction(e.to)}
	if !w.visit() {
		return
	}
	w.Moved = w.Moved || e.via != Control && e.home != 0
	// A stub may begin as its kernel does, so it must not be compared with that.
	if w.atStub() && (!w.passRegion() || !w.visit()) {
		return
	}
	var was, is isa.Inst
	for w.keepPlainCode() && w.in.Decode(&was, w.at.in) {
		before := w.at
		w.out.Decode(&is, w.at.out)
		if !w.step(&was, &is) {
			return
		}
		if w.at != before && w.in.IsTarget(w.at.in) && !w.visit() {
			return
		}
	}
}

// isTrigger reports whether the input's instruction at addr may change.
func (w *walker) isTrigger(addr isa.Addr) bool {
	return w.in.Decode(&w.asked, addr) && w.judge.MayChange(&w.asked)
}

// atEntry reports whether the path is at the very start of a kernel.
func (w *walker) atEntry() bool { return w.via == Descriptor && w.at == w.to }

// atStub reports whether the path is at a kernel's entry, from which the output jumps to the kernel's symbol.
func (w *walker) atStub() bool {
	const longestStub = 64 // instructions
	if !w.atEntry() || w.at.shift() == w.home {
		return false
	}
	t := &w.other
	t.start(w.at.out, choices{})
	for len(t.passed) < longestStub && t.fetch() && t.pass() {
		if t.jumped && t.now == w.at.in+w.home {
			return true
		}
	}
	return false
}

// isOtherFunction reports whether a pair is the starts of two functions with different names.
func (w *walker) isOtherFunction(at pair) bool {
	was, is := w.in.Function(at.in), w.out.Function(at.out)
	return was != nil && is != nil && was.Addr == at.in && is.Addr == at.out && was.Name != is.Name
}

// keepPlainCode passes, without decoding it, what is plainly the same on both sides. It reports whether the walk may go on.
func (w *walker) keepPlainCode() bool {
	size, lastSize := w.in.PairPlainCode(w.at.in, w.out, w.at.out)
	if size > 0 {
		w.addPiece(w.at, size, copied)
		w.at = pair{w.at.in + size, w.at.out + size}
		w.in.Decode(&w.previous, w.at.in-lastSize)
	}
	return w.spend(1 + int(size/dword))
}

// step passes an instruction or a region, and reports whether the straight line goes on.
func (w *walker) step(was, is *isa.Inst) bool {
	switch {
	case was.Family > isa.SOPP && was.Words == is.Words && was.Op != isa.V_ILLEGAL:
		w.keep(was, is)
		return true
	case w.in.InSum(was.Addr) || w.out.InSum(is.Addr):
		w.passSummand(was, is)
		return true
	case was.Flow() != isa.Next:
		return w.passTransfer(was, is)
	case !w.same(was, is):
		return w.passRegion()
	case was.Op == isa.S_GET_PC_I64:
		w.pairSums()
	}
	w.keep(was, is)
	return !image.IsAbort(was) || w.goesOnAfterAbort(was, is)
}

// same reports whether is, in the output, is a copy of an instruction that is no control flow.
func (w *walker) same(was, is *isa.Inst) bool {
	switch {
	case was.Op != is.Op || is.Size == 0:
		return false
	case was.Op == isa.S_PREFETCH_INST_PC_REL || was.Op == isa.S_PREFETCH_DATA_PC_REL:
		const offsetBits = 24 // a rewriter may repair the offset, and a stale one does no harm
		return was.Words[0] == is.Words[0] && was.Words[1]>>offsetBits == is.Words[1]>>offsetBits
	case was.Op == isa.S_GET_PC_I64 && beginsJump(w.out, is.Addr) && !beginsJump(w.in, was.Addr):
		return false // it is the rewriter's own, on the same registers
	}
	return was.Words == is.Words
}

func beginsJump(m *image.Image, addr isa.Addr) bool {
	return m.LongTransfer(addr).Flow == isa.IndirectJump
}

// keep pairs two instructions and passes them.
func (w *walker) keep(was, is *isa.Inst) {
	w.in.MarkPaired(was.Addr)
	w.out.MarkPaired(is.Addr)
	if was.Size == is.Size {
		w.addPiece(w.at, isa.Addr(is.Size), copied)
	} else {
		w.addPiece(w.at, isa.Addr(is.Size), image.Index(was.Size/dword))
	}
	w.advance(pair{was.End(), is.End()})
	w.previous = *was
}

// advance moves on in a straight line of the output.
func (w *walker) advance(to pair) {
	if to.shift() != w.at.shift() && w.at.shift() == w.home {
		w.home, w.Moved = to.shift(), true
	}
	w.at, w.previous.Size = to, 0
}

// goesOnAfterAbort reports whether the output has kept the code after an abort. It may drop that, since it never runs.
func (w *walker) goesOnAfterAbort(was, is *isa.Inst) bool {
	// Where code has moved, one instruction can agree by chance.
	needed := 1
	if w.Moved {
		needed = 2
	}
	kept := !w.in.EndsFunction(was) && w.likeness(w.at) >= needed
	if !kept {
		w.out.AddStop(is.Addr)
	}
	return kept
}

// lose records a fault after which the path cannot go on.
func (w *walker) lose(v finding.Verdict, kind finding.Kind, at isa.Addr, format string, args ...any) {
	f := finding.New(v, kind, finding.At(w.in, at), format, args...)
	w.Faults = append(w.Faults, Fault{Finding: f, Lost: true})
}

// misdirect blames the edge that began the path.
func (w *walker) misdirect() {
	const format = "it leads to %v, which does not go on as %v (%s) does in the input"
	w.visits.set(w.to, queued)
	f := finding.New(finding.Wrong, wrongTarget, w.from, format, w.to.out, w.to.in, w.in.Text(w.to.in))
	fault := Fault{Finding: f, Via: w.via, Lost: !w.in.Paired(w.to.in)}
	if is, ok := w.out.Fetch(w.source); ok && w.from.Image != nil {
		fault.Trail = []isa.Inst{is}
	}
	w.Faults = append(w.Faults, fault)
}
