package session

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/elfcheck"
	"github.com/hotlit/hotlit/internal/host/lazy"
	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/llvm/filecheck"
	"github.com/hotlit/hotlit/internal/report/result"
)

// hasCauses is an error that knows its own causes, as the findings of the verifier do.
type hasCauses interface {
	error
	Causes() []result.CauseCount
}

// CausesOf returns the causes of an error of this package or of a command.
func CausesOf(err error) (causes []result.CauseCount) {
	if several, ok := errors.AsType[Failures](err); ok {
		for _, one := range several {
			causes = result.AddCauses(causes, CausesOf(one)...)
		}
		return causes
	}
	if findings, ok := errors.AsType[hasCauses](err); ok {
		return findings.Causes()
	}
	if mismatch, ok := errors.AsType[*elfcheck.Mismatch](err); ok {
		for _, key := range slices.Sorted(maps.Keys(mismatch.Want)) {
			causes = append(causes, result.CauseCount{Cause: result.NewCause(result.ClassCheck, "elfcheck "+key), Sites: 1})
		}
		return causes
	}
	if first, ok := errors.AsType[*filecheck.Mismatch](err); ok {
		for _, m := range append([]*filecheck.Mismatch{first}, first.Later...) {
			causes = result.AddCauses(causes, result.CauseCount{Cause: result.NewCause(result.ClassCheck, joinKind(m.Directive, m.Pattern)), Sites: 1})
		}
		return causes
	}
	if err == nil {
		return nil
	}
	return []result.CauseCount{{Cause: causeOf(err), Sites: 1}}
}

func causeOf(err error) result.Cause {
	if crash, ok := errors.AsType[*proc.Crash](err); ok {
		return result.NewCause(result.ClassCrash, joinKind(result.Generalize(crash.Cause), lastWords(crash.Stderr)))
	}
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return result.NewCause(result.ClassRefused, joinKind(refusal.Status.String(), generalize(refusal.Reason)))
	}
	switch {
	case errors.As(err, new(Timeout)):
		return result.NewCause(result.ClassTimeout, "")
	case errors.Is(err, ErrUnstable):
		return result.NewCause(result.ClassUnstable, "")
	}
	class := result.ClassError
	if errors.As(err, new(*Failure)) {
		class = result.ClassCheck
	}
	return result.NewCause(class, kindOf(err))
}

// A Summarized is an error whose message starts with what a program printed.
// That may differ from run to run, and be the same for two faults.
type Summarized interface {
	error
	// Summary says on one line what failed. It serves as the error's cause.
	Summary() string
}

// kindOf returns the words that stand for an error of no known sort.
func kindOf(err error) string {
	located, isLocated := errors.AsType[*Located](err)
	if isLocated {
		err = located.Err
	}
	text, _, _ := strings.Cut(err.Error(), "\n")
	if summarized, ok := errors.AsType[Summarized](err); ok {
		text = summarized.Summary()
	}
	if isLocated { // the test's name depends on the directory from which hotlit runs
		text = regexp.MustCompile(`(^|\s)`+regexp.QuoteMeta(located.File)+`:`).ReplaceAllString(text, "${1}_:")
	}
	// Programs tell "no" from "trouble" by their exit status, so that number stays.
	var kind strings.Builder
	start := 0
	for _, status := range exitStatus().FindAllStringIndex(text, -1) {
		kind.WriteString(generalize(text[start:status[0]]) + text[status[0]:status[1]])
		start = status[1]
	}
	return kind.String() + generalize(text[start:])
}

// generalize is result.Generalize for a message that may hold paths.
func generalize(message string) string {
	return result.Generalize(absolutePath().ReplaceAllString(message, "${1}_"))
}

func joinKind(first, second string) string { return strings.TrimSuffix(first+": "+second, ": ") }

var (
	// A test's directory has another name in each run.
	absolutePath = lazy.Regexp(`(^|[\s='"(\[<‘])/[^\s:'"]+`)
	exitStatus   = lazy.Regexp(`exit status \d+`)
	fatalMessage = lazy.Regexp(`Assertion .* failed|UNREACHABLE executed|LLVM ERROR: .*|\w+Sanitizer: [\w-]+`)
)

// lastWords finds in a crashed program's log what tells this crash from others with the same signal.
func lastWords(log string) string {
	said := fatalMessage().FindString(log)
	if strings.HasPrefix(said, "Assertion") { // its numbers are those of the source
		return said
	}
	return generalize(said)
}
