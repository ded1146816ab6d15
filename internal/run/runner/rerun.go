package runner

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/test/litsite"
	"github.com/hotlit/hotlit/internal/test/rewriter"
	"github.com/hotlit/hotlit/internal/test/session"
)

// Rerun returns a line for a shell that runs a subcommand on one input, with
// the session's rewriter and the variables that steer it.
func (o *Options) Rerun(s *session.Session, subcommand string, flags []string, input string) string {
	var words []string
	variables := rewriter.Variables(os.Environ())
	if served := s.Rewriter.Env.Get("HOTLIT_REWRITER"); served != "" && s.Rewriter.Kind == rewriter.Driver {
		variables = variables.With("HOTLIT_REWRITER=" + served)
	}
	for _, entry := range variables {
		key, value, _ := strings.Cut(entry, "=")
		words = append(words, key+"="+proc.Quote(value))
	}
	start := []string{os.Args[0], subcommand}
	if litsite.StartedAsLit() { // and then this program is hotlit run
		start = start[:1]
	}
	args := slices.Concat(start, flags, []string{"--rewriter", s.Rewriter.Spec})
	if o.CI {
		args = append(args, "--ci")
	}
	args = append(args, o.Known.args()...)
	if o.Repeat > 1 {
		args = append(args, "--repeat", strconv.Itoa(o.Repeat))
	}
	if o.Timeout.Given {
		args = append(args, "--timeout", o.Timeout.String())
	}
	if strings.HasPrefix(input, "-") {
		input = "./" + input
	}
	return strings.Join(append(words, proc.Quote(append(args, input)...)), " ")
}
