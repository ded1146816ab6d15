package verify

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hotlit/hotlit/hotswap"
	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// Options say what the rewriter was asked to do. The zero value is B0 to A0.
type Options struct {
	// Source and Target are ISA names. Empty means hotswap.GFX1250.
	Source, Target string
	Flags          hotswap.Flags
	// Errata says what a rewrite from B0 to A0 may and must change.
	Errata Errata
	// Triggers declares instructions that a patch unknown to hotlit may change.
	// Each is a mnemonic or, for an opcode that has none here, FAMILY:OPCODE as in vop3:0x3ab.
	Triggers []string
	// Allow names the rules that are waived. They still run, but do not count.
	Allow []string
}

// Validate reports a bad ISA name or flag, an unknown rule or a misspelt mnemonic.
func (o Options) Validate() error {
	_, err := o.parse()
	return err
}

// A request is what a rewrite has to achieve.
type request struct {
	// toA0 asks for every patch, strictB0 for B0's tensor mask, and entry for the entry workaround.
	toA0, strictB0, entry bool
	declaredOps           []isa.Op
	declaredOpcodes       []opcode
	// done has the kernels that the input already marks as A0, and allDone says that it marks all.
	done    map[string]bool
	allDone bool
}

// An opcode names an instruction without the help of a table.
type opcode struct {
	family isa.Family
	number uint32
}

func (o opcode) String() string {
	return fmt.Sprintf("%s:%#x", strings.ToLower(o.family.String()), o.number)
}

func (o Options) parse() (request, error) {
	from, to, err := hotswap.ParsePair(cmp.Or(o.Source, hotswap.GFX1250), cmp.Or(o.Target, hotswap.GFX1250))
	if err != nil {
		return request{}, err
	}
	if unknown := o.Flags &^ (hotswap.EntryTrampolines | hotswap.StrictMode); unknown != 0 {
		return request{}, fmt.Errorf("unknown rewrite flags %#x", uint64(unknown))
	}
	r := request{
		toA0:     from.Stepping == hotswap.B0 && to.Stepping == hotswap.A0,
		strictB0: to.Stepping == hotswap.B0 && o.Flags&hotswap.StrictMode != 0,
		entry:    o.Flags&hotswap.EntryTrampolines != 0,
	}
	for _, name := range o.Triggers {
		if err := r.declare(name); err != nil {
			return request{}, err
		}
	}
	var names []string
	for _, r := range rules {
		names = append(names, r.name)
	}
	for _, name := range o.Allow {
		if !slices.Contains(names, name) {
			return request{}, fmt.Errorf("unknown rule %q; the rules are %s", name, strings.Join(names, ", "))
		}
	}
	return r, nil
}

func (r *request) declare(name string) error {
	if ops := isa.Lookup(name); ops != nil {
		r.declaredOps = append(r.declaredOps, ops...)
		return nil
	}
	family, digits, _ := strings.Cut(name, ":")
	if number, err := strconv.ParseUint(digits, 0, 16); err == nil {
		for f := isa.SOP1; f <= isa.Tensor; f++ {
			if strings.EqualFold(family, f.String()) {
				r.declaredOpcodes = append(r.declaredOpcodes, opcode{f, uint32(number)})
				return nil
			}
		}
	}
	return fmt.Errorf("trigger %q is not a gfx1250 mnemonic; name an opcode that has none as FAMILY:OPCODE, such as vop3:0x3ab", name)
}

func (r *request) declares(in *isa.Inst) bool {
	if len(r.declaredOps)+len(r.declaredOpcodes) == 0 {
		return false
	}
	x, y, _ := in.Halves()
	return slices.Contains(r.declaredOpcodes, opcode{in.Family, in.Opcode()}) || slices.Contains(r.declaredOps, in.Op) ||
		slices.Contains(r.declaredOps, x.Op) || slices.Contains(r.declaredOps, y.Op)
}

// triggerName returns what Options.Triggers would need to declare in.
func triggerName(in isa.Inst) string {
	if in.Op == isa.V_DUAL {
		in, _, _ = in.Halves()
	}
	return cmp.Or(in.Mnemonic(), opcode{in.Family, in.Opcode()}.String())
}

const revisionKey = ".gfx1250_revision"

func (r *request) noteRevisions(f *codeobj.File) {
	r.done = map[string]bool{}
	for _, k := range f.Kernels {
		if revision, _ := k.Metadata.Get(revisionKey).Text(); revision == "A0" {
			r.done[k.Name] = true
		}
	}
	r.allDone = len(r.done) > 0 && len(r.done) == len(f.Kernels)
}

// owesA0 reports whether the named function must be free of A0's errata.
func (r *request) owesA0(function string) bool { return r.toA0 && !r.allDone && !r.done[function] }
