package bundle

import (
	"slices"
	"strings"

	"github.com/hotlit/hotlit/internal/report/result"
)

// Recorded reports whether a cause is one of those that the bundle's failure had.
func (b *Bundle) Recorded(cause result.Cause) bool {
	if b.Evidence.Causes == nil {
		return fitsSignature(cause, b.Evidence.Signature)
	}
	return slices.Contains(b.Evidence.Causes, cause)
}

// SameFailure reports whether any of the recorded causes is among these.
func (b *Bundle) SameFailure(causes []result.CauseCount) bool {
	return slices.ContainsFunc(causes, func(c result.CauseCount) bool { return b.Recorded(c.Cause) })
}

// fitsSignature reads the one line that the first release stored in place of causes.
func fitsSignature(cause result.Cause, signature string) bool {
	switch {
	case cause.FromVerifier(): // as in "wrong: residue, values"
		rules, found := strings.CutPrefix(signature, string(cause.Class)+": ")
		return found && slices.Contains(strings.Split(rules, ", "), cause.Rule)
	case signature == "second rewrite differs":
		return cause.Class == result.ClassUnstable
	case signature == "elfcheck":
		return strings.HasPrefix(cause.Kind, "elfcheck ")
	}
	parsed, _ := result.ParseCause(signature)
	return cause == parsed || cause == result.NewCause(cause.Class, signature)
}
