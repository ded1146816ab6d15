package script

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/test/command"
)

// cmpOrUpdate is cmp under --update. testscript's own would write the script
// in place, and even if a later line failed.
func (r *run) cmpOrUpdate(ts *testscript.TestScript, negated bool, args []string) {
	if len(args) != 2 || args[0] == args[1] {
		r.check("FILE OTHER-FILE", command.ErrUsage)
	}
	got, want, golden := ts.ReadFile(args[0]), ts.ReadFile(args[1]), ts.MkAbs(args[1])
	var err error
	// A file that an earlier line was content with must stay as it is.
	settled := slices.Contains(r.compared, golden)
	r.compared = append(r.compared, golden)
	switch {
	case got == want:
	case negated || settled || r.member(r.work, golden) < 0:
		err = command.Failuref("%s and %s differ\n%s", args[0], args[1], command.Excerpt(string(diff.Diff(args[0], []byte(got), args[1], []byte(want)))))
	case !CanHold([]byte(got)):
		err = fmt.Errorf("%s and %s differ, and an archive cannot hold the new contents as they are", args[0], args[1])
	default:
		r.test.Edit(golden, []byte(got))
		err = files.Write(golden, []byte(got))
	}
	r.check("", applyNegation(err, negated))
}

// applyEdits writes a passing script's renewed files back. Lines that stay keep their bytes.
func (r *run) applyEdits() error {
	edits := r.test.Edits()
	if len(edits) == 0 {
		return nil
	}
	if now, _ := files.Read(r.test.File, MaxSize); !bytes.Equal(now, r.raw) {
		return fmt.Errorf("%s: not updated: the file changed while it ran", r.test.File)
	}
	if bytes.IndexByte(r.raw, 0) >= 0 || bytes.IndexByte(r.raw, '\n') < 0 {
		return errors.New(r.test.File + ": not updated: save it as UTF-8 with LF or CRLF line endings first")
	}
	lines := slices.Collect(strings.Lines(string(r.raw)))
	for i, f := range slices.Backward(r.Files) {
		text, ok := edits[r.path(f)]
		if !ok {
			continue
		}
		start := r.firstLine[i] - 1
		end := start + bytes.Count(f.Data, []byte("\n"))
		if !strings.HasSuffix(lines[start-1], "\n") { // the file ends with the marker
			lines[start-1] += "\n"
		}
		lines = slices.Replace(lines, start, end, withEndings(text, lines[start:end], strings.HasSuffix(lines[start-1], "\r\n"))...)
	}
	updated := []byte(strings.Join(lines, ""))
	if err := files.Replace(r.test.File, updated); err != nil {
		return err
	}
	unix := func(text []byte) []byte { return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")) }
	r.test.Notef("updated:\n%s", bytes.TrimSpace(diff.Diff(r.test.File, unix(r.raw), r.test.File, unix(updated))))
	return nil
}

func withEndings(text []byte, old []string, crlf bool) (lines []string) {
	was := map[string]string{}
	for _, line := range old {
		if strings.HasSuffix(line, "\n") {
			was[strings.TrimRight(line, "\r\n")] = line
		}
	}
	for line := range strings.Lines(string(text)) {
		if same, ok := was[strings.TrimSuffix(line, "\n")]; ok {
			line = same
		} else if crlf {
			line = strings.TrimSuffix(line, "\n") + "\r\n"
		}
		lines = append(lines, line)
	}
	return lines
}
