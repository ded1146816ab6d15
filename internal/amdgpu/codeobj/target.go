package codeobj

import (
	"slices"
	"strings"
)

// CanonicalTarget spells equal targets alike. An environment of "unknown",
// which clang 23 writes, becomes the empty one of clang 22, and features are sorted.
func CanonicalTarget(target string) string {
	parts := strings.Split(target, ":")
	slices.Sort(parts[1:])
	if triple := strings.SplitN(parts[0], "-", 5); len(triple) == 5 && triple[3] == "unknown" {
		triple[3] = ""
		parts[0] = strings.Join(triple, "-")
	}
	return strings.Join(parts, ":")
}
