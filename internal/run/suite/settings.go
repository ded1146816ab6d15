package suite

import (
	"maps"
	"slices"

	"github.com/hotlit/hotlit/internal/test/config"
)

// byConfig groups the tests' paths by the settings that govern them.
func byConfig(tests []File) map[*config.Config][]string {
	groups := map[*config.Config][]string{}
	for _, test := range tests {
		groups[test.Config] = append(groups[test.Config], test.Path)
	}
	return groups
}

// judging returns, as flags, what the flags and settings come to that can change a verdict.
// It leaves out where the settings lie, as shards may run on other machines.
func (o *Options) judging(tests []File) (flags []string) {
	if o.Verify || o.Update {
		flags = append(flags, "--verify")
	}
	if o.Update {
		flags = append(flags, "--update")
	}
	if o.Isolate {
		flags = append(flags, "--isolate")
	}
	flags = slices.Concat(flags, o.Lit.Args(), o.Space.Args())
	var suites [][]string
	for cfg := range byConfig(tests) {
		own := cfg.Judging().Identity()
		for _, feature := range slices.Sorted(slices.Values(cfg.Features)) {
			own = append(own, "--feature", feature)
		}
		for _, name := range slices.Sorted(maps.Keys(cfg.Substitutions)) {
			own = append(own, "--subst", name+"="+cfg.Substitutions[name])
		}
		for _, pattern := range cfg.ExpectedSkips {
			own = append(own, "expected-skips="+pattern)
		}
		suites = append(suites, own)
	}
	slices.SortFunc(suites, slices.Compare)
	return append(flags, slices.Concat(slices.CompactFunc(suites, slices.Equal)...)...)
}

func stalePatterns(tests []File) (notes []string) {
	for cfg, paths := range byConfig(tests) {
		notes = append(notes, cfg.StalePatterns(paths)...)
	}
	slices.Sort(notes)
	return notes
}
