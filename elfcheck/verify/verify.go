package verify

import (
	"context"
	"slices"

	"github.com/hotlit/hotlit/elfcheck/verify/internal/finding"
	"github.com/hotlit/hotlit/elfcheck/verify/internal/rules"
)

// Objects judges the rewrite of in to out.
//
// It returns an error only if the options are bad, the input is unusable or
// ctx ends. A damaged output is a Wrong finding.
func Objects(ctx context.Context, in, out []byte, opts Options) (*Report, error) {
	report, err := judge(ctx, in, out, opts)
	if err != nil {
		return nil, err
	}
	if err := report.noteRival(ctx, in, out, opts); err != nil {
		return nil, err
	}
	return report, nil
}

func judge(ctx context.Context, in, out []byte, opts Options) (*Report, error) {
	p, err := newPass(in, opts)
	if err != nil {
		return nil, err
	}
	results, err := p.Run(ctx, out)
	if err != nil {
		return nil, err
	}
	report := &Report{Version: reportVersion}
	for i := range results {
		result := publicResult(&results[i])
		result.Waived = slices.Contains(opts.Allow, result.Name)
		report.Rules = append(report.Rules, result)
	}
	return report, nil
}

const reportVersion = 1

func newPass(in []byte, opts Options) (*rules.Pass, error) {
	request, err := opts.parse()
	if err != nil {
		return nil, err
	}
	input, err := rules.LoadInput(in)
	if err != nil {
		return nil, err
	}
	return rules.NewPass(input, request), nil
}

func publicResult(r *rules.Result) RuleResult {
	result := RuleResult{Name: r.Rule.Name, Doc: r.Rule.Doc, Note: r.Note, Findings: []Finding{}}
	worded := slices.Concat(r.Worded[finding.Wrong], r.Worded[finding.Unproven])
	for _, w := range worded[:min(len(worded), rules.MaxFindings)] {
		result.Findings = append(result.Findings, publicFinding(w))
		result.Verdict = max(result.Verdict, Verdict(w.Verdict))
	}
	result.Omitted = r.Count - len(result.Findings)
	for _, c := range r.Causes {
		result.Causes = append(result.Causes, Cause{
			Verdict: Verdict(c.Verdict), Mnemonic: c.Mnemonic, Kind: string(c.Kind), Sites: c.Sites, Example: publicFinding(c.Example),
		})
	}
	return result
}

func publicFinding(w rules.Worded) Finding {
	return Finding{Verdict: Verdict(w.Verdict), Kernel: w.Kernel, Address: uint64(w.Addr), Instruction: w.Instruction, Reason: w.Reason}
}
