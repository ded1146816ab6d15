package lit

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/hotlit/hotlit/internal/host/lazy"
	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/test/command"
	"github.com/hotlit/hotlit/internal/test/session"
	"github.com/hotlit/hotlit/internal/test/shell"
)

// A lineFailure is a RUN line that ended with an exit status.
type lineFailure struct {
	printed string
	// failed has a line for each program that failed.
	failed string
	// cause is the mismatch or the refusal behind it, if there is one.
	cause error
}

func lineFailed(printed, failed string, cause error) error {
	return &session.Failure{Err: &lineFailure{printed, failed, cause}}
}

func (e *lineFailure) Error() string { return strings.TrimSpace(e.printed + "\n" + e.failed) }
func (e *lineFailure) Unwrap() error { return e.cause }

// diagnostic finds an error in the form that LLVM's tools give it. A pattern that FileCheck quotes is indented, and is none.
var diagnostic = lazy.Regexp(`(?m)^(?:\S+ )?(error: .*)`)

// Summary implements session.Summarized.
func (e *lineFailure) Summary() string {
	parts := strings.Split(e.failed, "\n")
	if m := diagnostic().FindStringSubmatch(e.printed); m != nil {
		parts = append(parts, m[1])
	}
	return strings.Join(parts, "; ")
}

// worseThanFailing completes an error that "!" could not hide with what the line printed.
func worseThanFailing(err error, printed string) error {
	if err == nil {
		return nil
	}
	crash, crashed := errors.AsType[*proc.Crash](err)
	if alreadyShown := crashed && crash.Stderr != ""; printed != "" && !alreadyShown {
		err = fmt.Errorf("%w\n%s", err, printed)
	}
	if errors.Is(err, command.ErrNoProgram) || errors.Is(err, shell.ErrNotStarted) {
		return &session.Failure{Err: err} // XFAIL may expect it, as under lit
	}
	return err
}

// unwritten holds the temporary files that failed lines have named and not made.
// A later line that fails for want of one is no fault of its own.
type unwritten map[string]bool

var tempFile = lazy.Regexp(`%t([\w./-]*)`)

// add takes a line that has failed, and reports whether an earlier failure explains that.
func (u unwritten) add(t *session.Test, line runLine) (explained bool) {
	var missing []string
	for _, m := range tempFile().FindAllStringSubmatch(line.Text, -1) {
		// A redirection leaves an empty file even if its program writes nothing.
		if info, err := os.Stat(tempName(t) + m[1]); err != nil || info.Size() == 0 {
			missing = append(missing, m[0])
			explained = explained || u[m[0]]
		}
	}
	for _, name := range missing {
		u[name] = true
	}
	return explained
}
