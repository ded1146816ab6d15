// Package verify judges a hotswap rewrite by comparing its input with its output.
//
// It needs neither LLVM nor a GPU, and knows no rewriter's habits: it follows
// every changed instruction through whatever detours the output takes, and
// replays what it finds there against what the input would have done.
// Each of its rules answers OK, Unproven or Wrong; docs/verify.md describes them.
package verify

import (
	"context"
	"errors"
	"fmt"

	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A rule is one thing that must hold of a rewrite.
type rule struct {
	name, doc string
	// run checks the objects as a whole. It is nil for a rule that only has a
	// part in judging each changed window of code.
	run func(*pass)
}

// A ruleID is a rule's place in rules and in a Report.
type ruleID uint8

const (
	identity ruleID = iota
	layout
	symbols
	references
	untouched
	flow
	residue
	state
	effects
	values
	waits
	resources
	numRules
)

var rules = [numRules]*rule{
	&identityRule, &layoutRule, &symbolsRule, &referencesRule, &untouchedRule, &flowRule,
	&residueRule, &stateRule, &effectsRule, &valuesRule, &waitsRule, &resourcesRule,
}

// A pass is one comparison of two objects.
type pass struct {
	request
	in, out *image
	placement
	results [numRules]tally

	live    liveness
	tracer  tracer
	replay  replay
	samples sampleCache
	// maskChecked has the places from which a cleared multicast mask has been followed: true if it does no harm.
	maskChecked map[regAt]bool
	collector   collector
	// onChange, if set, receives each changed window.
	onChange func(Change)
}

// Objects judges the rewrite of in to out.
//
// It returns an error only if the options are bad, the input is unusable or
// ctx ends. A damaged output is a Wrong finding.
func Objects(ctx context.Context, in, out []byte, opts Options) (*Report, error) {
	p, err := newPass(in, opts)
	if err != nil {
		return nil, err
	}
	if p.out, err = load(out); err != nil {
		p.unreadable(err)
		return p.report(opts.Allow), nil
	}
	if err := p.compareCode(ctx); err != nil {
		return nil, err
	}
	p.releaseInput()
	p.out.explore(false)
	for _, r := range rules {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if r.run != nil {
			r.run(p)
		}
	}
	return p.report(opts.Allow), nil
}

func newPass(in []byte, opts Options) (*pass, error) {
	req, err := opts.parse()
	if err != nil {
		return nil, err
	}
	p := &pass{request: req, maskChecked: map[regAt]bool{}}
	if p.in, err = load(in); err != nil {
		return nil, fmt.Errorf("input: %w", err)
	}
	if !decodable(p.in.File) && len(p.in.regions) > 0 {
		return nil, fmt.Errorf("input: the code is for %s, and only gfx1250 and its family can be decoded", p.in.Processor())
	}
	p.in.explore(true)
	p.in.sweep()
	p.noteRevisions(p.in.File)
	p.live.in, p.tracer.p, p.replay.p = p.in, p, p
	return p, nil
}

func decodable(f *codeobj.File) bool {
	name := f.Processor()
	return name == "gfx1250" || name == "gfx1251" || name == "gfx12-5-generic"
}

// unreadable blames the rule that covers the damaged part. No other can be judged.
func (p *pass) unreadable(err error) {
	blamed := layout
	if e, ok := errors.AsType[*codeobj.FormatError](err); ok {
		switch e.Part {
		case codeobj.NotELF64, codeobj.Machine, codeobj.Metadata:
			blamed = identity
		case codeobj.SymbolTable:
			blamed = symbols
		case codeobj.RelocationTable:
			blamed = references
		}
	}
	for id := range numRules {
		if id == blamed {
			p.add(id.wrong(place{}, "the output is malformed: %v", err))
		} else {
			p.add(id.unproven(place{}, "the output cannot be read"))
		}
	}
}

// A regAt is a register at an address.
type regAt struct {
	addr isa.Addr
	reg  isa.Reg
}
