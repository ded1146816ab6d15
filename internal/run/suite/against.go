package suite

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/pflag"

	"github.com/hotlit/hotlit/elfcheck/verify"
	"github.com/hotlit/hotlit/hotswap"
	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/report/sites"
	"github.com/hotlit/hotlit/internal/run/runner"
	"github.com/hotlit/hotlit/internal/test/rewriter"
	"github.com/hotlit/hotlit/internal/test/session"
)

// shownRewrites bounds the differing rewrites of one test that a report describes.
const shownRewrites = 8

// Against is --against: a second rewriter, which is sent each request that a test made.
// The test does not run again, so the other rewriter can change no verdict.
type Against struct {
	spec string
	// Both are nil without the flag.
	other    *rewriter.Chosen
	identity *result.Rewriter
}

// Flags defines the flag.
func (a *Against) Flags(fs *pflag.FlagSet) {
	fs.StringVar(&a.spec, "against", "", "give each test's inputs to the rewriter `SPEC` too, and show how the outputs differ")
}

func (a *Against) open(ctx context.Context, fs *pflag.FlagSet, s *session.Session) (err error) {
	switch {
	case !fs.Changed("against"):
		return nil
	case a.spec == "":
		return errors.New("--against is empty; is a variable unset?")
	}
	if a.other, err = rewriter.Choose(a.spec); err != nil {
		return fmt.Errorf("--against: %w", err)
	}
	identity, err := runner.RewriterOf(&session.Session{Rewriter: a.other, Cache: s.Cache})
	a.identity = &identity
	return cmp.Or(err, a.other.Probe(ctx))
}

// An answer is how a rewriter met one request.
type answer struct {
	output []byte
	// failure says in words why there is no output.
	failure string
}

// compare returns nil without the flag. Each further call of a rewriter or the verifier has the test's time limit.
func (a *Against) compare(ctx context.Context, t *session.Test, limit time.Duration) *result.Compared {
	if a.other == nil {
		return nil
	}
	ask := func(who *rewriter.Chosen, req hotswap.Request) answer {
		res, err := runner.Within(ctx, limit, func(ctx context.Context) (hotswap.Result, error) { return who.RewriteUnder(ctx, t.Policy, req) })
		if err == nil && res.Status != hotswap.Success {
			// Only some kinds of rewriter give a reason, so it is no difference.
			err = &session.Refusal{Status: res.Status}
		}
		if err != nil {
			return answer{failure: result.Headline(session.CausesOf(err))}
		}
		return answer{output: res.Object}
	}
	compared := &result.Compared{}
	for _, own := range firstRewrites(t) {
		here := answer{output: own.Output}
		if own.Output == nil { // It failed, or a driver kept the output to itself.
			here = ask(t.Rewriter, own.Request)
		}
		there := ask(a.other, a.translate(own.Request, t.Rewriter))
		compared.Rewrites++
		if here.failure == there.failure && bytes.Equal(here.output, there.output) {
			continue
		}
		compared.Differing++
		if len(compared.First) < shownRewrites {
			changed, _ := runner.Within(ctx, limit, func(ctx context.Context) (result.ChangedRewrite, error) {
				return describeChange(ctx, own.Request.Object, there, here, optionsFor(t, own.Request)), nil
			})
			changed.Line = own.Step.Line
			compared.First = append(compared.First, changed)
		}
	}
	return compared
}

// firstRewrites leaves out the rewrites of an output, which test stability and would repeat every difference.
func firstRewrites(t *session.Test) (first []session.Rewritten) {
	all := t.Record().Rewrites
	for i, r := range all {
		made := func(earlier session.Rewritten) bool {
			return bytes.Equal(earlier.Output, r.Request.Object) && !bytes.Equal(earlier.Output, earlier.Request.Object)
		}
		if len(r.Request.Object) > 0 && !r.Request.NullArgs && !slices.ContainsFunc(all[:i], made) {
			first = append(first, r)
		}
	}
	return first
}

// translate gives a request the other rewriter's environment, which leads to its own libraries, with the test's changes.
func (a *Against) translate(req hotswap.Request, own *rewriter.Chosen) hotswap.Request {
	asked := proc.Env(req.Env)
	env := a.other.Env.Only(func(key string) bool { return asked.Has(key) || !own.Env.Has(key) })
	for _, entry := range asked {
		if !slices.Contains(own.Env, entry) {
			env = append(env, entry)
		}
	}
	req.Env = env
	return req
}

// optionsFor returns how the test had a request judged, or else how its suite would.
func optionsFor(t *session.Test, req hotswap.Request) verify.Options {
	task := t.WithSuite(rewriter.Task{})
	for _, v := range t.Record().Verified {
		if bytes.Equal(v.Input, req.Object) {
			task = v.Task
		}
	}
	opts := task.Options()
	opts.Source, opts.Target, opts.Flags = req.Source, req.Target, req.Flags()
	return opts
}

func describeChange(ctx context.Context, in []byte, there, here answer, opts verify.Options) result.ChangedRewrite {
	changed := result.ChangedRewrite{There: there.verdict(ctx, in, opts), Here: here.verdict(ctx, in, opts)}
	if there.output == nil || here.output == nil {
		return changed
	}
	theirs, theirErr := sites.Changes(in, there.output, opts)
	ours, ourErr := sites.Changes(in, here.output, opts)
	if err := cmp.Or(theirErr, ourErr); err != nil {
		changed.Difference = sites.Unlisted(err)
	} else {
		changed.Difference = sites.Difference(theirs, ours)
	}
	return changed
}

// verdict describes an answer in the words of an audit.
func (a answer) verdict(ctx context.Context, in []byte, opts verify.Options) string {
	if a.output == nil {
		return a.failure
	}
	report, err := verify.Objects(ctx, in, a.output, opts)
	if err != nil {
		return "not verified: " + err.Error()
	}
	causes := slices.Concat(result.VerifierCauses(report, verify.Wrong), result.VerifierCauses(report, verify.Unproven))
	switch {
	case len(causes) > 0:
		return result.Headline(causes)
	case bytes.Equal(in, a.output):
		return string(result.Unchanged)
	}
	return string(result.Patched)
}
