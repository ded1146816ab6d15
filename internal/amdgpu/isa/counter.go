package isa

// A Counter counts a wave's unfinished work of one kind. A wait for N lets the last N operations stay unfinished.
type Counter uint8

// The counters of memory operations.
const (
	LoadCnt Counter = iota
	StoreCnt
	DSCnt
	KMCnt
	AsyncCnt
	TensorCnt
	// XCnt counts the accesses whose addresses have yet to be translated.
	XCnt
	NumMemoryCounters
)

// The counters that s_wait_alu waits for.
const (
	VaVdst = NumMemoryCounters + iota
	VaSdst
	VaSsrc
	HoldCnt
	VMVsrc
	VaVCC
	SaSdst
	NumCounters
)

// A waitField is where a wait instruction has its limit for one counter.
type waitField struct {
	op          Op
	shift, bits uint8
}

var waitFields = [NumCounters][]waitField{
	LoadCnt:   {{S_WAIT_LOADCNT, 0, 6}, {S_WAIT_LOADCNT_DSCNT, 8, 6}},
	StoreCnt:  {{S_WAIT_STORECNT, 0, 6}, {S_WAIT_STORECNT_DSCNT, 8, 6}},
	DSCnt:     {{S_WAIT_DSCNT, 0, 6}, {S_WAIT_LOADCNT_DSCNT, 0, 6}, {S_WAIT_STORECNT_DSCNT, 0, 6}},
	KMCnt:     {{S_WAIT_KMCNT, 0, 5}},
	AsyncCnt:  {{S_WAIT_ASYNCCNT, 0, 6}},
	TensorCnt: {{S_WAIT_TENSORCNT, 0, 6}},
	XCnt:      {{S_WAIT_XCNT, 0, 6}},
	VaVdst:    {{S_WAIT_ALU, 12, 4}},
	VaSdst:    {{S_WAIT_ALU, 9, 3}},
	VaSsrc:    {{S_WAIT_ALU, 8, 1}},
	HoldCnt:   {{S_WAIT_ALU, 7, 1}},
	VMVsrc:    {{S_WAIT_ALU, 2, 3}},
	VaVCC:     {{S_WAIT_ALU, 1, 1}},
	SaSdst:    {{S_WAIT_ALU, 0, 1}},
}

// IsWait reports whether op waits for a counter. The table keeps those together.
func (op Op) IsWait() bool { return S_WAIT_ALU <= op && op <= S_WAIT_XCNT }

// WaitsFor returns how many operations on c may still be unfinished after in.
// A field that holds its largest value does not wait.
func (in *Inst) WaitsFor(c Counter) (left int, waits bool) {
	if in.Op == S_WAIT_IDLE {
		return 0, true
	}
	for _, field := range waitFields[c] {
		if field.op == in.Op {
			largest := 1<<field.bits - 1
			left = int(in.Imm()>>field.shift) & largest
			return left, left != largest
		}
	}
	return 0, false
}

// Drains reports whether in waits until c is zero.
func (in *Inst) Drains(c Counter) bool {
	left, waits := in.WaitsFor(c)
	return waits && left == 0
}
