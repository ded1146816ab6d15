package checkgen

import (
	"bytes"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Generated checks lie between these two comments.
const (
	beginMark = "COM: generated checks; hotlit run --update renews them"
	endMark   = "COM: end of generated checks"
)

// Leader returns what starts a comment in a source file.
func Leader(file string) string {
	switch strings.ToLower(filepath.Ext(file)) {
	case ".ll":
		return "; "
	case ".yaml":
		return "# "
	}
	return "// "
}

// Block returns directives as the comments that follow a source.
func Block(leader string, directives []string) string {
	return comments(leader, slices.Concat([]string{beginMark}, directives, []string{endMark}))
}

// comments aligns the patterns.
func comments(leader string, lines []string) string {
	var b strings.Builder
	for _, line := range lines {
		if name, pattern, _ := strings.Cut(line, ": "); name != "COM" && name != "RUN" {
			line = fmt.Sprintf("%-11s %s", name+":", pattern)
		}
		b.WriteString(leader + line + "\n")
	}
	return b.String()
}

// HasBlock reports whether a source holds generated checks.
func HasBlock(text []byte) bool {
	_, rest, _ := bytes.Cut(text, []byte(beginMark))
	return bytes.Contains(rest, []byte(endMark))
}

// Replace renews the generated checks of a source that has them. Any other line
// in the block stays, after as many checks as before. It also returns the old
// checks whose instruction is now checked less often.
func Replace(text []byte, directives []string) (updated []byte, dropped []string) {
	lines := slices.Collect(strings.Lines(string(text)))
	begin := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, beginMark) })
	leader, _, _ := strings.Cut(lines[begin], beginMark)
	generated := regexp.MustCompile(`^\s*` + regexp.QuoteMeta(strings.TrimSpace(leader)) + `\s*(BEFORE|CHECK|CHECK-NEXT|CHECK-LABEL):\s*(.*\S)`)
	key := func(name, pattern string) string { return name[:1] + strings.Fields(pattern)[0] }
	left := map[string]int{}
	for _, directive := range directives {
		name, pattern, _ := strings.Cut(directive, ": ")
		left[key(name, pattern)]++
	}

	out, rest := slices.Clone(lines[:begin+1]), lines[begin+1:]
	for ; !strings.Contains(rest[0], endMark); rest = rest[1:] {
		m := generated.FindStringSubmatch(rest[0])
		if m == nil {
			out = append(out, rest[0])
			continue
		}
		name, pattern := m[1], m[2]
		left[key(name, pattern)]--
		if left[key(name, pattern)] < 0 {
			dropped = append(dropped, name+": "+pattern)
		}
		if len(directives) > 0 {
			out = append(out, comments(leader, directives[:1]))
			directives = directives[1:]
		}
	}
	return []byte(strings.Join(out, "") + comments(leader, directives) + strings.Join(rest, "")), dropped
}
