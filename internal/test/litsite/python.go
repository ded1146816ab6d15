package litsite

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/hotlit/hotlit/internal/host/textfile"
)

const maxFile = 1 << 20

// settings are the "config.NAME = VALUE" lines of a Python file, by name. The last of a name counts.
type settings map[string]setting

// A setting is judged only when it is asked for, so a file may hold any Python in its other lines.
type setting struct {
	file       string
	line       int
	name       string
	expression string
	// indented is set for a line that runs only under some condition.
	indented bool
}

func readSettings(file string) (settings, error) {
	text, err := textfile.Read(file, maxFile)
	if err != nil {
		return nil, err
	}
	assignment := regexp.MustCompile(`^([ \t]*)config\.(\w+)[ \t]*=([^=].*)`)
	found := settings{}
	for i, line := range strings.Split(string(text), "\n") {
		if m := assignment.FindStringSubmatch(line); m != nil {
			found[m[2]] = setting{file: file, line: i + 1, name: m[2], expression: strings.TrimSpace(m[3]), indented: m[1] != ""}
		}
	}
	return found, nil
}

func (s setting) notA(kind string) error {
	if s.indented {
		return fmt.Errorf("%s:%d: config.%s is set under a condition, and hotlit runs no Python", s.file, s.line, s.name)
	}
	return fmt.Errorf("%s:%d: config.%s is %s, not %s, and hotlit runs no Python", s.file, s.line, s.name, s.expression, kind)
}

// text reads a string, bare or inside comgr's _fwd(), which only turns a Windows path's backslashes around.
func (s setting) text() (string, error) {
	const quoted = `(r?)(?:'([^']*)'|"([^"]*)")`
	literal := regexp.MustCompile(`^(?:` + quoted + `|_fwd\(\s*` + quoted + `\s*\))\s*(?:#.*)?$`)
	m := literal.FindStringSubmatch(s.expression)
	if m == nil || s.indented {
		return "", s.notA("a plain string")
	}
	isRaw, text := m[1]+m[4] != "", m[2]+m[3]+m[5]+m[6]
	if !isRaw && strings.Contains(text, `\`) {
		return "", s.notA("a string without escapes")
	}
	return text, nil
}

func (s setting) boolean() (bool, error) {
	value, _, _ := strings.Cut(s.expression, "#")
	if !s.indented {
		switch strings.TrimSpace(value) {
		case "1", "True":
			return true, nil
		case "0", "False":
			return false, nil
		}
	}
	return false, s.notA("0 or 1")
}
