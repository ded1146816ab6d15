package command

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/hotlit/hotlit/elfcheck/verify"
	"github.com/hotlit/hotlit/internal/amdgpu/container"
	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/report/terminal"
)

// Rejected is a rewrite that the verifier did not accept.
type Rejected struct {
	Report *verify.Report
	// Verdict is Wrong, or Unproven if nothing was wrong but that was not enough.
	Verdict verify.Verdict
	changes string
}

// Rules returns the names of the rules, not waived, that gave a verdict.
func Rules(r *verify.Report, verdict verify.Verdict) (names []string) {
	for _, rule := range r.Rules {
		if rule.Verdict == verdict && !rule.Waived {
			names = append(names, rule.Name)
		}
	}
	return names
}

func (e *Rejected) signature() string {
	return fmt.Sprintf("%v: %s", e.Verdict, strings.Join(Rules(e.Report, e.Verdict), ", "))
}

func (e *Rejected) Error() string {
	failed := verify.Report{Rules: slices.DeleteFunc(slices.Clone(e.Report.Rules), func(r verify.RuleResult) bool { return r.Verdict != e.Verdict })}
	return strings.TrimRight(fmt.Sprintf("verify: %s\n%v%s", e.signature(), &failed, e.changes), "\n")
}

// Judge verifies a rewrite. Its Failure is a *Rejected.
func (t *Test) Judge(ctx context.Context, in, out []byte, asked Asked) (*verify.Report, error) {
	asked = t.withSuite(asked)
	r, err := verify.Objects(ctx, in, out, asked.Options())
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case err != nil:
		return nil, err
	case r.Count(verify.Wrong) > 0:
		return r, &Failure{&Rejected{r, verify.Wrong, changesNear(in, out, asked, firstFinding(r, verify.Wrong))}}
	case asked.Strict && r.Count(verify.Unproven) > 0:
		return r, &Failure{&Rejected{Report: r, Verdict: verify.Unproven}}
	}
	return r, nil
}

func firstFinding(r *verify.Report, verdict verify.Verdict) uint64 {
	for _, rule := range r.Rules {
		for _, f := range rule.Findings {
			if f.Verdict == verdict && !rule.Waived && f.Address != 0 {
				return f.Address
			}
		}
	}
	return 0
}

// changesNear returns the part of the diff that starts with the site at or before addr.
func changesNear(in, out []byte, asked Asked, addr uint64) string {
	const shown = 2
	if len(in) > 16<<20 { // not worth a second pass
		return ""
	}
	changes, _ := verify.Diff(in, out, asked.Options())
	if len(changes) == 0 {
		return ""
	}
	first := 0
	for i, change := range changes {
		if change.Address != 0 && change.Address <= addr {
			first = i
		}
	}
	var b strings.Builder
	fmt.Fprintf(&b, "\nwhat the rewrite changed (%d of %d):\n", min(shown, len(changes)-first), len(changes))
	for _, change := range changes[first:min(first+shown, len(changes))] {
		b.WriteString(strings.TrimRight(change.String(), "\n") + "\n")
	}
	return b.String()
}

func newFlags() *pflag.FlagSet {
	fs := pflag.NewFlagSet("", pflag.ContinueOnError)
	fs.SetOutput(io.Discard)
	return fs
}

func scriptVerify(ctx context.Context, c *Call) error {
	var v Verification
	fs := newFlags()
	v.Flags(fs)
	if err := fs.Parse(c.Args); err != nil {
		return err
	}
	if fs.NArg() != 2 {
		return ErrUsage
	}
	return v.Run(ctx, c, fs.Arg(0), fs.Arg(1))
}

// A Verification is the verify command, for scripts and the command line.
type Verification struct {
	Asked
	JSON bool
}

// Flags defines the command's flags.
func (v *Verification) Flags(fs *pflag.FlagSet) {
	v.Asked.Flags(fs)
	fs.BoolVar(&v.JSON, "json", false, "print the report as JSON")
}

// Run prints the verdict of every rule on two files.
func (v *Verification) Run(ctx context.Context, c *Call, inFile, outFile string) error {
	if err := c.withSuite(v.Asked).Options().Validate(); err != nil {
		return err
	}
	in, err := container.ReadObject(c.Dir, inFile)
	if err != nil {
		return err
	}
	out, err := container.ReadObject(c.Dir, outFile)
	if err != nil {
		return err
	}
	r, err := c.Judge(ctx, in, out, v.Asked)
	if r == nil {
		return fmt.Errorf("%s: %w", inFile, err)
	}
	if e := c.madeBy(c.Path(outFile), out); e != nil && bytes.Equal(e.Input, in) {
		e.Step, e.Judged = stepVerify, c.withSuite(v.Asked)
		c.blame(e, err)
	}
	if v.JSON {
		return cmp.Or(result.WriteJSON(c.Stdout, r), err)
	}
	fmt.Fprint(c.Stdout, terminal.Text(r.String()))
	return err
}
