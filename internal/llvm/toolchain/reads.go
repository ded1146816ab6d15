package toolchain

import (
	"bytes"
	"io"
	"path/filepath"
)

// A ReadsFunc hears which files a step reads, or would read if they existed. all
// is false if the tool's arguments or its sources may lead it to other files too.
type ReadsFunc func(tool string, paths []string, all bool)

// Follows reports whether path is one of the tools for which Exec calls Step.Reads.
func (l *LLVM) Follows(path string) bool {
	_, known := grammarOf(filepath.Base(path))
	return known && l.owns(path)
}

// reportReads returns the step with its standard input as it was.
func (s Step) reportReads(tool string) (Step, error) {
	p, all := planStep(tool, s)
	var stdin []byte
	if p.stdin && s.Stdin != nil {
		var err error
		if stdin, err = io.ReadAll(io.LimitReader(s.Stdin, maxInput)); err != nil {
			return s, err
		}
		s.Stdin = io.MultiReader(bytes.NewReader(stdin), s.Stdin)
	}
	d := digester{dir: s.Dir, includes: p.includes, seen: map[source]bool{}}
	for _, src := range p.sources {
		if src.path == "-" {
			all = d.text(src, stdin) && len(stdin) < maxInput && all
		} else {
			_, followed := d.file(src)
			all = followed && all
		}
	}
	s.Reads(tool, d.tried, all)
	return s, nil
}
