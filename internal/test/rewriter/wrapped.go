package rewriter

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/hotlit/hotlit/internal/host/cache"
	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/proc"
)

// Wrapped returns the scripts through which the rewriter is reached, and the code that their text names,
// with the libraries which that loads. A script may run other code too, by names that it works out.
func (c *Chosen) Wrapped(store *cache.Cache) (scripts, code []string) {
	seen := map[string]bool{}
	queue := append([]string{c.Path}, c.named...)
	for len(queue) > 0 {
		path := proc.Abs("", queue[0])
		queue = queue[1:]
		if seen[path] || !isScript(path) {
			continue
		}
		seen[path] = true
		found := c.codeNamedBy(path)
		scripts, code, queue = append(scripts, path), append(code, found...), append(queue, found...)
	}
	for _, path := range code {
		code = append(code, store.Libraries(path, c.Env)...)
	}
	return scripts, code
}

// isScript also takes a file that an interpreter is given, or that another script reads in.
func isScript(path string) bool {
	extension := filepath.Ext(path)
	return files.HasPrefix(path, "#!") || (extension == ".sh" || extension == ".py") && isRegular(path)
}

func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// isCode leaves out other files, since they may be the script's own logs and outputs.
func isCode(path string) bool {
	_, notAProgram := exec.LookPath(path)
	isLibrary := strings.Contains(filepath.Base(path)+".", ".so.") && isRegular(path)
	return notAProgram == nil || isLibrary || isScript(path)
}

func (c *Chosen) codeNamedBy(script string) (found []string) {
	const maxScript = 1 << 20
	text, _ := files.Read(script, maxScript)
	separates := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`"'$(){}[]=,;|&<>!`, r) }
	words := slices.Compact(slices.Sorted(strings.FieldsFuncSeq(string(text), separates)))
	for _, word := range words {
		// In $dir/rewriter, the directory is the script's own, or else a variable of the caller's holds it.
		variable, afterVariable, _ := strings.Cut(word, "/")
		beside := filepath.Dir(script)
		program, _ := c.Env.LookPath("", word)
		candidates := []string{proc.Abs("", word), filepath.Join(beside, word), filepath.Join(beside, afterVariable), program}
		if value := c.Env.Get(variable); value != "" && variable != "_" { // a shell keeps its last command in $_
			candidates = append(candidates, proc.Abs("", filepath.Join(value, afterVariable)))
		}
		for _, path := range candidates {
			if path != "" && isCode(path) {
				found = append(found, path)
			}
		}
	}
	return found
}
