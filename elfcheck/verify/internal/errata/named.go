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
	if e := forMnemonic(name); e != nil {
		return e, nil
	}
	if family, opcode, ok := parseOpcode(name); ok {
		hasOpcode := func(in *isa.Inst) bool { return in.Family == family && in.Opcode() == opcode }
		return &Erratum{Where: hasOpcode, Custom: true}, nil
	}
	hint := suggest.Hint(olderWords.Replace(name), isa.Mnemonics())
	if hint == "" {
		hint = "; name an opcode that has none as FAMILY:OPCODE, such as vop3:0x3ab"
	}
	return nil, fmt.Errorf("%q is not a gfx1250 mnemonic%s", name, hint)
}

// olderWords has the commonest words of earlier processors' mnemonics, which the assembler still takes.
var olderWords = strings.NewReplacer(
	"dwordx16", "b512", "dwordx8", "b256", "dwordx4", "b128", "dwordx3", "b96", "dwordx2", "b64", "dword", "b32",
	"ds_read2_", "ds_load_2addr_", "ds_write2_", "ds_store_2addr_", "ds_read_", "ds_load_", "ds_write_", "ds_store_",
)

// forMnemonic returns nil for a name that is no mnemonic. A suffix such as _e64 or _dpp narrows one to those encodings.
func forMnemonic(name string) *Erratum {
	encoding, onlyDPP := strings.CutSuffix(name, "_dpp")
	e := &Erratum{Ops: encodings(encoding), Custom: true}
	if e.Ops == nil || onlyDPP && !strings.HasPrefix(name, "v_") {
		return nil
	}
	if onlyDPP {
		e.Where = func(in *isa.Inst) bool {
			_, isDPP := in.DPP()
			return isDPP
		}
	}
	return e
}

// encodings returns every opcode that a mnemonic stands for, the halves of dual instructions included.
func encodings(name string) []isa.Op {
	ops := isa.Lookup(name)
	operation, isVector := strings.CutPrefix(name, "v_")
	mnemonic, isLong := strings.CutSuffix(name, "_e64")
	switch {
	case isVector && isLong && ops == nil:
		// An opcode that has only the long encoding is printed with the suffix when it has DPP.
		return isa.Lookup(mnemonic)
	case isVector && ops != nil && ops[0].Mnemonic() == name:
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
