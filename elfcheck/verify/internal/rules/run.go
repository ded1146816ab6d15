package rules

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/hotlit/hotlit/elfcheck/verify/internal/align"
	"github.com/hotlit/hotlit/elfcheck/verify/internal/finding"
	"github.com/hotlit/hotlit/elfcheck/verify/internal/image"
	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// LoadInput loads and explores the input of a rewrite.
func LoadInput(data []byte) (*image.Image, error) {
	in, err := image.Load(data)
	if err != nil {
		return nil, fmt.Errorf("input: %w", err)
	}
	name := in.Processor()
	if in.CodeSize() > 0 && name != "gfx1250" && name != "gfx1251" && name != "gfx12-5-generic" {
		return nil, fmt.Errorf("input: the code is for %s, and only gfx1250 and its family can be decoded", name)
	}
	in.ExploreInput()
	return in, nil
}

// NewPass prepares to judge a rewrite of in, which LoadInput has returned.
func NewPass(in *image.Image, request Request) *Pass {
	p := &Pass{In: in, Request: request, results: make([]Result, len(All))}
	p.traits.memo = isa.NewMemo[traits](in.CodeSize())
	p.counting.traits = &p.traits
	for i, rule := range All {
		p.results[i].Rule = rule
	}
	return p
}

// Run judges an output, and returns what each rule found. A damaged output is a finding, so the only error is that of ctx.
func (p *Pass) Run(ctx context.Context, out []byte) ([]Result, error) {
	m, err := image.Load(out)
	if err != nil {
		p.blameUnreadable(err)
		return p.results, nil
	}
	if err := p.Align(ctx, m, nil); err != nil {
		return nil, err
	}
	for p.rule = range p.results {
		rule := p.results[p.rule].Rule
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if rule.Object != nil {
			rule.Object(p)
		}
		if rule.Region != nil && rule != &untouched && rule != &flow {
			p.reportNotFollowed()
		}
	}
	return p.results, nil
}

// Align walks both objects and runs the region hooks. It calls accepted, if that is not nil, for each region.
func (p *Pass) Align(ctx context.Context, out *image.Image, accepted func(*align.Region)) (err error) {
	p.Out = out
	p.Alignment, err = align.Walk(ctx, p.In, out, judge{p, accepted})
	return err
}

// reportNotFollowed says that the running rule has not seen all the regions.
func (p *Pass) reportNotFollowed() {
	for _, fault := range p.Alignment.Faults {
		if fault.Lost {
			at := finding.Place{Kernel: cmp.Or(fault.Kernel, p.In.Name(fault.Addr)), Addr: fault.Addr}
			p.Unproven(finding.NotFollowed, at, "the output cannot be followed from here")
		}
	}
}

// blameUnreadable blames the rule that covers the damaged part of an output. No other can be judged.
func (p *Pass) blameUnreadable(err error) {
	blamed := &layout
	if e, ok := errors.AsType[*codeobj.FormatError](err); ok {
		switch e.Part {
		case codeobj.NotELF64, codeobj.Machine, codeobj.Metadata:
			blamed = &identity
		case codeobj.SymbolTable:
			blamed = &symbols
		case codeobj.RelocationTable:
			blamed = &references
		}
	}
	for p.rule = range p.results {
		if p.results[p.rule].Rule == blamed {
			p.Wrong("malformed", finding.Place{}, "the output is malformed: %v", err)
		} else {
			p.Unproven(finding.NotFollowed, finding.Place{}, "the output cannot be read")
		}
	}
}

// A judge offers the walk's regions to the rules.
type judge struct {
	*Pass
	accepted func(*align.Region)
}

func (j judge) MayChange(in *isa.Inst) bool { return j.Request.MayChange(j.In, in) }

func (j judge) Try(region *align.Region) align.Score {
	j.Trial++
	j.held, j.onTrial = j.held[:0], true
	for j.rule = range j.results {
		if hook := j.results[j.rule].Rule.Region; hook != nil {
			hook(j.Pass, region)
		}
	}
	j.onTrial = false
	var score align.Score
	for _, f := range j.held {
		switch {
		case f.Verdict == finding.Unproven:
			score.Doubts++
		case j.results[f.rule].Rule == &untouched:
			score.Needless++
		default:
			score.Harmful++
		}
	}
	return score
}

func (j judge) Accept(region *align.Region) {
	for _, f := range j.held {
		if region.Dead && !j.In.JumpsWildlyNear(region.Start) {
			break // it cannot run
		}
		if region.Dead {
			f.Soften("only an unresolved jump could lead here")
		}
		j.record(f.rule, f.Finding)
	}
	if j.accepted != nil {
		j.accepted(region)
	}
}
