package builtin

import (
	"errors"
	"fmt"
	"strings"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A logger collects the verbose log. A nil one drops it.
type logger struct{ text strings.Builder }

func (l *logger) printf(format string, args ...any) {
	if l != nil {
		fmt.Fprintf(&l.text, "hotswap: "+format+"\n", args...)
	}
}

func (l *logger) String() string {
	if l == nil {
		return ""
	}
	return l.text.String()
}

// refusal logs the cause first and the place second, as comgr does.
func (l *logger) refusal(err error) {
	if r := new(refusal); errors.As(err, &r) {
		l.printf("error: %v", r.cause)
		l.printf("error: %s expansion failed for: %v at %v", r.patch, r.inst, r.inst.Addr)
		return
	}
	l.printf("error: %v", err)
}

// A refusal says which patch could not be applied where, and why.
type refusal struct {
	patch string
	inst  isa.Inst
	cause error
}

func (r *refusal) Error() string {
	return fmt.Sprintf("%s: cannot patch %v at %v: %v", r.patch, r.inst, r.inst.Addr, r.cause)
}
