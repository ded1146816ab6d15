package suite

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/spf13/pflag"

	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/test/config"
	"github.com/hotlit/hotlit/internal/test/rewriter"
	"github.com/hotlit/hotlit/internal/test/session"
	"github.com/hotlit/hotlit/internal/test/space"
)

// SpaceOptions are the flags that draw on the test space.
type SpaceOptions struct{ Coverage, Vary bool }

// Flags defines the flags.
func (o *SpaceOptions) Flags(fs *pflag.FlagSet) {
	fs.BoolVar(&o.Coverage, "coverage", false, "show which forms and surroundings of each erratum the tests' rewrites reach")
	fs.BoolVar(&o.Vary, "vary", false, "also verify the code of every stanza in other surroundings")
}

// Args is the inverse of Flags.
func (o SpaceOptions) Args() (args []string) {
	if o.Coverage {
		args = append(args, "--coverage")
	}
	if o.Vary {
		args = append(args, "--vary")
	}
	return args
}

// totalCoverage adds up the entries. It starts from all that the suites' errata allow, which is the same in every shard.
func totalCoverage(tests []File, entries []result.Entry) result.Coverage {
	var parts []result.Coverage
	seen := map[*config.Config]bool{}
	for _, test := range tests {
		if seen[test.Config] {
			continue
		}
		seen[test.Config] = true
		// The settings were checked when they were read.
		if sp, err := space.Of(test.Config.Judging().Options()); err == nil {
			parts = append(parts, unreached(sp, sp.Errata()...))
		}
	}
	for _, e := range entries {
		parts = append(parts, e.Coverage)
	}
	return result.SumCoverage(parts...)
}

// unreached lists every form and surrounding of some errata, with no site.
func unreached(sp *space.Space, errata ...string) (all result.Coverage) {
	for _, name := range errata {
		e := result.ErratumCoverage{Name: name}
		for _, form := range sp.Forms(name) {
			e.Forms = append(e.Forms, result.Reach{Name: form.String(), Example: sp.ExampleText(form)})
		}
		for _, surrounding := range sp.SurroundingsOf(name) {
			e.Surroundings = append(e.Surroundings, result.Reach{Name: surrounding.Name, Example: surrounding.Doc})
		}
		all = append(all, e)
	}
	return all
}

// coverageOf returns what a test's rewrites reached. For an erratum or a trigger
// that only the test declares, it also lists what they did not, as nobody else can.
func coverageOf(t *session.Test) result.Coverage {
	suite, err := space.Of(t.Config.Judging().Options())
	if err != nil {
		return nil
	}
	record := t.Record()
	var parts []result.Coverage
	surveyed := map[string]bool{}
	for _, offered := range record.Offered {
		offered.Task = withDeclarations(offered, record.Verified)
		key := files.HashStrings(append(offered.Task.Identity(), files.Hash(offered.Input), fmt.Sprint(offered.Refused))...)
		if !surveyed[key] {
			surveyed[key] = true
			parts = append(parts, survey(offered, suite.Errata()))
		}
	}
	return result.SumCoverage(parts...)
}

// withDeclarations adds the errata and triggers that a later verify step named for the same input.
func withDeclarations(offered session.Offered, verified []session.Verified) rewriter.Task {
	task := offered.Task
	for _, v := range verified {
		if bytes.Equal(v.Input, offered.Input) {
			task.Errata = v.Task.Errata
			return task.With(v.Task)
		}
	}
	return task
}

// survey counts an input's sites. One that is no sound object, as some tests have on purpose, has none.
func survey(offered session.Offered, suiteErrata []string) (all result.Coverage) {
	opts := offered.Task.Options()
	sp, err := space.Of(opts)
	if err != nil {
		return nil
	}
	sightings, _ := sp.Survey(offered.Input, opts)
	one := result.Reach{Sites: 1}
	if offered.Refused {
		// A refusal ends at one site, so among several there is no telling which the rewriter has met.
		if slices.ContainsFunc(sightings, func(s space.Sighting) bool { return s.Addr != sightings[0].Addr }) {
			return nil
		}
		one.Refused = 1
	}
	listed := slices.Clone(suiteErrata)
	for _, s := range sightings {
		if !slices.Contains(listed, s.Erratum) {
			listed = append(listed, s.Erratum)
			all = append(all, unreached(sp, s.Erratum)...)
		}
		all = append(all, coverageOfSite(s, one))
	}
	return result.SumCoverage(all)
}

// coverageOfSite gives each of a site's forms and surroundings the counts of one.
func coverageOfSite(s space.Sighting, one result.Reach) result.ErratumCoverage {
	e := result.ErratumCoverage{Name: s.Erratum, Sites: 1}
	if len(s.Forms) == 0 { // Such an erratum has no list of surroundings to be measured against.
		return e
	}
	for _, form := range s.Forms {
		one.Name = form.String()
		e.Forms = append(e.Forms, one)
	}
	for _, surrounding := range s.Surroundings {
		one.Name = surrounding.Name
		e.Surroundings = append(e.Surroundings, one)
	}
	return e
}
