package litflags

import (
	"fmt"
	"strings"
)

// A refusal is a flag of lit's that hotlit does not obey.
type refusal struct {
	name, short string
	takesValue  bool
	instead     string
}

func (r refusal) error() error {
	flag := "--" + r.name
	if r.short != "" {
		flag = fmt.Sprintf("-%s (%s)", r.short, flag)
	}
	return fmt.Errorf("lit's %s is not supported: %s", flag, r.instead)
}

// CheckParams accepts -D only if lit too would make no use of it, which unread says.
func (o *Options) CheckParams(unread func() bool) error {
	if len(o.params) == 0 {
		return nil
	}
	if !unread() {
		return refusal{"param", "D", true, "parameters are for a lit.cfg.py, which is never run; use --feature, --subst or hotlit.toml"}.error()
	}
	o.Notes = append(o.Notes, fmt.Sprintf("-D %s has no effect, for the suite's configuration reads no parameter", strings.Join(o.params, " -D ")))
	return nil
}

const (
	useAmount   = "use -s, -v or -a"
	useJSON     = "use --json or --junit"
	useValgrind = "use --rewriter with a script that starts the driver under valgrind"
	useState    = "use --state FILE with --retry-failed"
)

var refusals = []refusal{
	{"config-prefix", "", true, "use --config FILE"},
	{"path", "", true, "put the directory into PATH"},
	{"test-output", "", true, useAmount},
	{"print-result-after", "", true, useAmount},
	{"diagnostic-level", "", true, useAmount},
	{"terse-summary", "", false, useAmount},
	{"no-terse-summary", "", false, useAmount},
	{"debug", "", false, "use -a and --keep"},
	{"relative-paths", "r", false, "name the tests by a relative path"},
	{"resultdb-output", "", true, useJSON},
	{"time-trace-output", "", true, useJSON},
	{"report-failures-only", "", false, "a report holds every test; use -s to show only failures"},
	{"use-unique-output-file-name", "", false, "give each run's report a name of its own"},
	{"vg", "", false, useValgrind},
	{"vg-leak", "", false, useValgrind},
	{"vg-arg", "", true, useValgrind},
	{"per-test-coverage", "", false, "set LLVM_PROFILE_FILE to a name with %p"},
	{"no-execute", "", false, "it would pass tests that did not run; use --list"},
	{"ignore-fail", "", false, "it would hide new failures; use --known FILE"},
	{"allow-empty-runs", "", false, "a filter that leaves no test is always an error; ask with --list first"},
	{"update-tests", "", false, "use --update, which renews scripts"},
	{"max-retries-per-test", "", true, "use ALLOW_RETRIES: in the test, or --repeat to find flaky ones"},
	{"max-tests", "", true, "use --filter or --shard"},
	{"max-time", "", true, "use --timeout for each test, or timeout(1) with --state for the run"},
	{"incremental", "i", false, useState},
	{"filter-failed", "", false, useState},
	{"exclude-xfail", "", false, "use --filter-out"},
	{"show-excluded", "", false, "use --list with and without the filters"},
	{"show-suites", "", false, "use --list for the tests, and hotlit doctor for the tools"},
	{"show-used-features", "", false, "use --show-unsupported; each skip names the feature that it wants"},
}
