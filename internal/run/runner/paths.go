package runner

import (
	"errors"
	"io"
	"os"
	"strings"

	"github.com/hotlit/hotlit/internal/host/textfile"
)

const maxList = 64 << 20

// Paths replaces "-" by the paths on stdin, one a line. Blank lines and lines that start with # are passed over.
func Paths(args []string, stdin io.Reader) (paths []string, err error) {
	for _, arg := range args {
		if arg == "" {
			return nil, errors.New("a path is empty; is a variable unset?")
		} else if arg != "-" {
			paths = append(paths, arg)
			continue
		}
		data, err := textfile.ReadAll("the list on standard input", stdin, maxList)
		if err != nil {
			return nil, err
		}
		for _, line := range strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' || r == '\r' }) {
			if _, err := os.Lstat(line); err != nil { // blanks at an end may be part of a name, but seldom are
				line = strings.TrimSpace(line)
			}
			if line != "" && line[0] != '#' {
				paths = append(paths, line)
			}
		}
	}
	if len(paths) == 0 {
		return nil, errors.New("the list on standard input is empty")
	}
	return paths, nil
}
