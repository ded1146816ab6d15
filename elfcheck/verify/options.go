package verify

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/elfcheck/verify/internal/errata"
	"github.com/hotlit/hotlit/elfcheck/verify/internal/rules"
	"github.com/hotlit/hotlit/internal/amdgpu/stepping"
)

// Options say what the rewriter was asked to do. The zero value is B0 to A0.
type Options struct {
	// Source and Target are ISA names. Empty means hotswap.GFX1250.
	Source, Target string
	// Flags has the type hotswap.Flags.
	Flags stepping.Flags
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

func (o Options) parse() (rules.Request, error) {
	from, to, err := stepping.ParsePair(cmp.Or(o.Source, stepping.GFX1250), cmp.Or(o.Target, stepping.GFX1250))
	if err != nil {
		return rules.Request{}, err
	}
	if unknown := o.Flags &^ (stepping.EntryTrampolines | stepping.StrictMode); unknown != 0 {
		return rules.Request{}, fmt.Errorf("unknown rewrite flags %#x", uint64(unknown))
	}
	var names []string
	for _, rule := range rules.All {
		names = append(names, rule.Name)
	}
	for _, name := range o.Allow {
		if !slices.Contains(names, name) {
			return rules.Request{}, fmt.Errorf("unknown rule %q; the rules are %s", name, strings.Join(names, ", "))
		}
	}
	return rules.NewRequest(errata.Task{
		ToA0:     from.Stepping == stepping.B0 && to.Stepping == stepping.A0,
		StrictB0: to.Stepping == stepping.B0 && o.Flags&stepping.StrictMode != 0,
		Profile:  o.Errata.resolved(),
		Triggers: o.Triggers,
	}, o.Flags&stepping.EntryTrampolines != 0)
}
