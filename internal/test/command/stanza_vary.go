package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/test/session"
	"github.com/hotlit/hotlit/internal/test/space"
)

// A variantFailure is the first variant that failed with some causes, and the later ones that added none to them.
type variantFailure struct {
	name   string
	err    error
	causes []result.CauseCount
	alike  []string
}

// tryVariants allows a refusal, which is safe, and fails on anything else that
// Try finds. It passes over a variant that only repeats own, the stanza's own failure.
func (s *stanza) tryVariants(ctx context.Context, stem string, own error) error {
	opts := s.WithSuite(s.task).Options()
	sp, err := space.Of(opts)
	if err != nil {
		return err
	}
	variants, err := sp.Variants(s.in, opts)
	if err != nil {
		return fmt.Errorf("--vary: %w", err)
	}
	failures := []*variantFailure{{causes: session.CausesOf(own)}}
	refusedBy := map[string][]string{}
	var refusals []string
	for _, v := range variants {
		object := v.Program.Object()
		if err := s.keepVariant(stem, v, object); err != nil {
			return err
		}
		_, err := s.Try(ctx, object, s.task)
		if refusal, ok := errors.AsType[*session.Refusal](err); ok {
			reason := result.Generalize(refusal.Error())
			if refusedBy[reason] == nil {
				refusals = append(refusals, refusal.Error())
			}
			refusedBy[reason] = append(refusedBy[reason], v.Name)
		} else if err != nil {
			failures = addFailure(failures, v.Name, err)
		}
		if ctx.Err() != nil {
			break
		}
	}
	for _, refusal := range refusals {
		s.Notef("variant %s of %s: %s", strings.Join(refusedBy[result.Generalize(refusal)], ", "), s.file, refusal)
	}
	var errs []error
	for _, f := range failures[1:] {
		errs = append(errs, f.explain(stem))
	}
	return session.Join(errs...)
}

// keepVariant leaves a variant's source and object in the test's directory.
func (s *stanza) keepVariant(stem string, v space.Variant, object []byte) error {
	path := s.Path(stem + "." + v.Name)
	return cmp.Or(files.Write(path+".s", []byte(v.Program.Source(space.Unspellable))), files.Write(path+".co", object))
}

func addFailure(failures []*variantFailure, name string, err error) []*variantFailure {
	causes := session.CausesOf(err)
	for _, earlier := range failures {
		isNew := func(count result.CauseCount) bool { return !result.HasCause(earlier.causes, count.Cause) }
		if !slices.ContainsFunc(causes, isNew) {
			earlier.alike = append(earlier.alike, name)
			return failures
		}
	}
	return append(failures, &variantFailure{name: name, err: err, causes: causes})
}

func (f *variantFailure) explain(stem string) error {
	heading := fmt.Sprintf("variant %s (run with --keep, and its source is %s.%[1]s.s in the test's directory)", f.name, stem)
	if len(f.alike) > 0 {
		heading += ", and likewise " + strings.Join(f.alike, ", ")
	}
	return fmt.Errorf("%s: %w", heading, f.err)
}
