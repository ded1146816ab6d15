package errata

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/host/suggest"
)

// forName returns a nameless erratum about the instructions that a user has named:
// by a mnemonic or, for an opcode that has none here, as FAMILY:OPCODE.
func forName(name string) (*Erratum, error) {
	if ops := encodings(name); ops != nil {
		return &Erratum{Ops: ops, Custom: true}, nil
	}
	if family, opcode, ok := parseOpcode(name); ok {
		hasOpcode := func(in *isa.Inst) bool { return in.Family == family && in.Opcode() == opcode }
		return &Erratum{Where: hasOpcode, Custom: true}, nil
	}
	hint := suggest.Hint(name, isa.Mnemonics())
	if hint == "" {
		hint = "; name an opcode that has none as FAMILY:OPCODE, such as vop3:0x3ab"
	}
	return nil, fmt.Errorf("%q is not a gfx1250 mnemonic%s", name, hint)
}

// encodings returns every opcode that a mnemonic stands for, the halves of dual instructions included.
func encodings(mnemonic string) []isa.Op {
	ops := isa.Lookup(mnemonic)
	namesOneEncoding := len(ops) > 0 && ops[0].Mnemonic() != mnemonic
	if operation, isVector := strings.CutPrefix(mnemonic, "v_"); isVector && ops != nil && !namesOneEncoding {
		return slices.Concat(ops, isa.Lookup("v_dual_"+operation))
	}
	return ops
}

func parseOpcode(name string) (family isa.Family, opcode uint32, ok bool) {
	prefix, digits, _ := strings.Cut(name, ":")
	number, err := strconv.ParseUint(digits, 0, 16)
	if err != nil {
		return isa.NoFamily, 0, false
	}
	for family := isa.SOP1; family <= isa.Tensor; family++ {
		if strings.EqualFold(prefix, family.String()) {
			return family, uint32(number), true
		}
	}
	return isa.NoFamily, 0, false
}

// NameOf returns what a user would write to name an instruction as a trigger.
func NameOf(in isa.Inst) string {
	if in.Op == isa.V_DUAL {
		in, _, _ = in.Halves()
	}
	if in.Op == isa.Unknown {
		return fmt.Sprintf("%s:%#x", strings.ToLower(in.Family.String()), in.Opcode())
	}
	return in.Mnemonic()
}
