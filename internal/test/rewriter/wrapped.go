package rewriter

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/proc"
)

// Wrapped returns the scripts through which the rewriter is reached, and the programs that
// their text names. A script may run others too, by names that it works out.
func (c *Chosen) Wrapped() (scripts, named []string) {
	seen := map[string]bool{}
	queue := append([]string{c.Path}, c.named...)
	for len(queue) > 0 {
		script := proc.Abs("", queue[0])
		queue = queue[1:]
		if seen[script] || !files.HasPrefix(script, "#!") {
			continue
		}
		seen[script] = true
		found := c.programsNamedBy(script)
		scripts, named, queue = append(scripts, script), append(named, found...), append(queue, found...)
	}
	return scripts, named
}

func (c *Chosen) programsNamedBy(script string) (found []string) {
	const maxScript = 1 << 20
	text, _ := files.Read(script, maxScript)
	separates := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`"'$(){}[]=,;|&<>!`, r) }
	words := slices.Compact(slices.Sorted(strings.FieldsFuncSeq(string(text), separates)))
	for _, word := range words {
		// In $dir/rewriter, the directory is most often the script's own.
		_, afterVariable, _ := strings.Cut(word, "/")
		beside := filepath.Dir(script)
		program, _ := c.Env.LookPath("", word)
		for _, path := range []string{proc.Abs("", word), filepath.Join(beside, word), filepath.Join(beside, afterVariable), program} {
			// Only a program, since other files may be the script's own logs.
			if _, err := exec.LookPath(path); err == nil {
				found = append(found, path)
			}
		}
	}
	return found
}
