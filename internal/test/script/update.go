package script

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/tempdir"
	"github.com/hotlit/hotlit/internal/test/command"
	"github.com/hotlit/hotlit/internal/test/session"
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
		err = session.Failuref("%s and %s differ\n%s", args[0], args[1], session.Excerpt(string(diff.Diff(args[0], []byte(got), args[1], []byte(want)))))
	case !CanHold([]byte(got)):
		err = fmt.Errorf("%s and %s differ, and an archive cannot hold the new contents as they are", args[0], args[1])
	default:
		r.test.Edit(golden, []byte(got))
		err = files.Write(golden, []byte(got))
	}
	r.check("", applyNegation(err, negated))
}

// update writes a passing script's renewed files back, if the new text passes too when it is run from the start.
func (r *run) update(ctx context.Context) error {
	file := r.test.File
	updated, err := r.edited()
	if err != nil {
		return fmt.Errorf("%s: not updated: %w", file, err)
	}
	if err := r.rehearse(ctx, updated); err != nil {
		return fmt.Errorf("%s: not updated: the renewed script would fail its next run:\n%w", file, err)
	}
	if now, _ := files.Read(file, MaxSize); !bytes.Equal(now, r.raw) {
		return fmt.Errorf("%s: not updated: the file changed while it ran", file)
	}
	if err := files.Replace(file, updated); err != nil {
		return err
	}
	unix := func(text []byte) []byte { return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")) }
	r.test.Notef("updated:\n%s", bytes.TrimSpace(diff.Diff(file, unix(r.raw), file, unix(updated))))
	return nil
}

// rehearse runs a text as the next run would: without --update, and in another directory.
func (r *run) rehearse(ctx context.Context, text []byte) error {
	scratch, err := os.MkdirTemp(r.test.Root, "rehearsal-")
	if err != nil {
		return err
	}
	defer tempdir.RemoveAll(scratch)
	next := *r.test.Session
	next.Update = false
	t := next.NewTest(r.test.File, r.test.Config, scratch)
	_, got, err := r.run(ctx, t, text)
	_, err = t.Entry(got, err)
	return err
}

// edited returns the script with its renewed files. Lines that stay keep their bytes.
func (r *run) edited() ([]byte, error) {
	if bytes.IndexByte(r.raw, 0) >= 0 || bytes.IndexByte(r.raw, '\n') < 0 {
		return nil, errors.New("save it as UTF-8 with LF or CRLF line endings first")
	}
	lines := slices.Collect(strings.Lines(string(r.raw)))
	for i, f := range slices.Backward(r.Files) {
		text, ok := r.test.Edits()[r.path(f)]
		if !ok {
			continue
		}
		start := r.firstLine[i] - 1
		end := start + bytes.Count(f.Data, []byte("\n"))
		if !strings.HasSuffix(lines[start-1], "\n") { // the file ends with the marker
			lines[start-1] += "\n"
		}
		crlf := strings.HasSuffix(lines[start-1], "\r\n")
		lines = slices.Replace(lines, start, end, withEndings(text, lines[start:end], crlf)...)
	}
	return []byte(strings.Join(lines, "")), nil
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
