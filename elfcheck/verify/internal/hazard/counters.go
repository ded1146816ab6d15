package hazard

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

// A counter is a field in the operand of a wait instruction.
type counter []struct {
	op          isa.Op
	shift, bits uint8
}

// The hardware's counters of unfinished work, each with the instructions that wait for it.
var (
	loadcnt  = counter{{isa.S_WAIT_LOADCNT, 0, 6}, {isa.S_WAIT_LOADCNT_DSCNT, 8, 6}}
	storecnt = counter{{isa.S_WAIT_STORECNT, 0, 6}, {isa.S_WAIT_STORECNT_DSCNT, 8, 6}}
	dscnt    = counter{{isa.S_WAIT_DSCNT, 0, 6}, {isa.S_WAIT_LOADCNT_DSCNT, 0, 6}, {isa.S_WAIT_STORECNT_DSCNT, 0, 6}}
	kmcnt    = counter{{isa.S_WAIT_KMCNT, 0, 5}}
	xcnt     = counter{{isa.S_WAIT_XCNT, 0, 6}}
	vaVdst   = counter{{isa.S_WAIT_ALU, 12, 4}}
	vaSdst   = counter{{isa.S_WAIT_ALU, 9, 3}}
	vmVsrc   = counter{{isa.S_WAIT_ALU, 2, 3}}
	saSdst   = counter{{isa.S_WAIT_ALU, 0, 1}}
)

// waitsFor returns how many operations on c may still be unfinished after in.
// A field that holds its largest value does not wait.
func (in *inst) waitsFor(c counter) (left int, waits bool) {
	if in.Op == isa.S_WAIT_IDLE {
		return 0, true
	}
	for _, field := range c {
		if field.op == in.Op {
			largest := 1<<field.bits - 1
			left = int(in.Imm()>>field.shift) & largest
			return left, left != largest
		}
	}
	return 0, false
}

// drains reports whether in waits until c is zero.
func (in *inst) drains(c counter) bool {
	left, waits := in.waitsFor(c)
	return waits && left == 0
}

// await drops the marks that in waits for, on a counter whose operations finish in order.
func (p *pending) await(in *inst, c counter) {
	if left, waits := in.waitsFor(c); waits {
		p.dropFrom(left)
	}
}
