package session

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/hotlit/hotlit/elfcheck"
	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/llvm/filecheck"
	"github.com/hotlit/hotlit/internal/report/result"
)

// hasCauses is an error that stands for findings of the verifier.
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
	if err == nil {
		return nil
	}
	return []result.CauseCount{{Cause: causeOf(err), Sites: 1}}
}

func causeOf(err error) result.Cause {
	if crash, ok := errors.AsType[*proc.Crash](err); ok {
		return result.NewCause(result.ClassCrash, joinKind(result.Generalize(crash.Cause), lastWords(crash.Stderr)))
	}
	if m, ok := errors.AsType[*filecheck.Mismatch](err); ok {
		return result.NewCause(result.ClassCheck, joinKind(m.Directive, m.Pattern))
	}
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return result.NewCause(result.ClassRefused, joinKind(refusal.Status.String(), result.Generalize(refusal.Reason)))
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
	if located, ok := errors.AsType[*Located](err); ok {
		err = located.Err
	}
	headline, _, _ := strings.Cut(err.Error(), "\n")
	return result.NewCause(class, result.Generalize(absolutePath().ReplaceAllString(headline, "${1}_")))
}

func joinKind(first, second string) string { return strings.TrimSuffix(first+": "+second, ": ") }

var (
	// A test's directory has another name in each run.
	absolutePath = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(^|[\s='"])/[^\s:'"]+`) })
	fatalMessage = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`Assertion .* failed|UNREACHABLE executed|LLVM ERROR: .*|\w+Sanitizer: [\w-]+`)
	})
)

// lastWords finds in a crashed program's log what tells this crash from others with the same signal.
func lastWords(log string) string {
	said := fatalMessage().FindString(log)
	if strings.HasPrefix(said, "Assertion") { // its numbers are those of the source
		return said
	}
	return result.Generalize(said)
}
