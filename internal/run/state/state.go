// Package state records each test's progress durably, so that a run can be resumed.
//
// The file is a line that names the format, then a record a line: the CRC-32 of
// the JSON that follows, a space, and that JSON. A test's last record counts.
package state

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/report/result"
)

const (
	version   = 1
	headerFmt = `{"format":"hotlit-state","version":%d}` + "\n"
	maxRecord = 16 << 20
)

// A Status is how far a test got.
type Status string

// The statuses.
const (
	Running     Status = "running"
	Interrupted Status = "interrupted"
	Passed      Status = "passed"
	Failed      Status = "failed"
	Crashed     Status = "crashed"
	TimedOut    Status = "timed out"
)

// StatusOf returns the status of a test that finished.
func StatusOf(r result.Result) Status {
	switch {
	case r == result.Crash:
		return Crashed
	case r == result.Timeout:
		return TimedOut
	case r.Failed():
		return Failed
	}
	return Passed
}

// A Record is the news of one test.
type Record struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	// Key is a hash of the test, the rewriter, LLVM and the options.
	Key string `json:"key"`
	// Deaths counts the earlier runs that died while this test was running.
	Deaths int `json:"deaths,omitempty"`
	// Limit is the time that the test was given.
	Limit time.Duration `json:"limit_ns,omitempty"`
	// Inputs maps what else the test read to its hash; see Tracker.
	Inputs map[string]string `json:"inputs,omitempty"`
	Entry  *result.Entry     `json:"entry,omitempty"`
}

// A File is an open state file, locked against other runs.
type File struct {
	// Previous holds what earlier runs recorded, by name.
	Previous map[string]Record
	// Notice, if not empty, tells of a damaged file that was set aside.
	Notice string

	path string
	mu   sync.Mutex
	f    *os.File
}

// Open creates or resumes a state file.
func Open(path string) (*File, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("state file %s: not a regular file", path)
	}
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return nil, fmt.Errorf("state file %w", files.Plain(path, err))
	}
	s := &File{path: path, f: f}
	if !files.TryLock(f) {
		err = errors.New("another hotlit run is using it")
	} else {
		err = s.load()
	}
	if err != nil {
		s.Close()
		return nil, fmt.Errorf("state file %s: %w", path, err)
	}
	return s, nil
}

// Close releases the lock. Every record has been synced already.
func (s *File) Close() { _ = s.f.Close() }

type damage struct{ error }

func (s *File) load() error {
	var sound int64
	var err error
	s.Previous, sound, err = read(s.f)
	if errors.As(err, new(damage)) {
		aside, asideErr := s.setAside()
		s.Notice = fmt.Sprintf("state file %s is damaged (%v); it is kept as %s, and every test runs again", s.path, err, aside)
		s.Previous, sound, err = map[string]Record{}, 0, asideErr
	}
	if err != nil {
		return err
	}
	if err := s.f.Truncate(sound); err != nil || sound > 0 {
		return err
	}
	if _, err := fmt.Fprintf(s.f, headerFmt, version); err != nil {
		return err
	}
	if dir, err := os.Open(filepath.Dir(s.path)); err == nil { // a new file's name must last too
		_ = dir.Sync()
		_ = dir.Close()
	}
	return s.f.Sync()
}

// read returns the records, and the size of the whole lines. A last
// line with no end is a write that a dying run did not finish, not damage.
func read(r io.Reader) (records map[string]Record, sound int64, err error) {
	records = map[string]Record{}
	scanner := bufio.NewScanner(r)
	scanner.Buffer(nil, maxRecord)
	scanner.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		if i := bytes.IndexByte(data, '\n'); i >= 0 {
			return i + 1, data[:i+1], nil
		} else if atEOF && len(data) > 0 {
			return len(data), data, nil
		}
		return 0, nil, nil
	})
	lines := 0
	for ; scanner.Scan(); lines++ {
		line := scanner.Text()
		var found int
		switch _, notHeader := fmt.Sscanf(line, headerFmt, &found); {
		case lines == 0 && notHeader == nil && found > version:
			return nil, 0, fmt.Errorf("its version, %d, needs a newer hotlit", found)
		case lines == 0 && isForeign(line):
			return nil, 0, errForeign
		case lines == 0 && !strings.HasPrefix(fmt.Sprintf(headerFmt, version), line):
			return nil, 0, damage{errors.New("line 1 is not a state file's")}
		case !strings.HasSuffix(line, "\n"):
			return records, sound, nil
		case lines > 0:
			record, err := decode(line)
			if err != nil {
				return nil, 0, damage{fmt.Errorf("line %d: %w", lines+1, err)}
			}
			records[record.Name] = record
		}
		sound += int64(len(line))
	}
	if errors.Is(scanner.Err(), bufio.ErrTooLong) {
		if lines == 0 {
			return nil, 0, errForeign
		}
		return nil, 0, damage{fmt.Errorf("line %d is too long", lines+1)}
	}
	return records, sound, scanner.Err()
}

var errForeign = errors.New("it is not a state file, and is left as it is; name another, or remove it")

// isForeign tells someone else's file from a state file whose first line is damaged or cut short.
func isForeign(firstLine string) bool {
	const format = `{"format":"hotlit-state"`
	// A machine that is lost may leave zeros where it had not yet written.
	written := strings.TrimRight(firstLine, "\x00")
	return !strings.Contains(written, format) && !strings.HasPrefix(format, written)
}

func encode(r Record) []byte {
	text, _ := json.Marshal(r) // a Record always encodes
	return fmt.Appendf(nil, "%08x %s\n", crc32.ChecksumIEEE(text), text)
}

func decode(line string) (r Record, err error) {
	sum, text, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
	if sum != fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(text))) {
		return r, errors.New("the checksum does not match")
	}
	if err := json.Unmarshal([]byte(text), &r); err != nil {
		return r, err
	}
	if unfinished := r.Status == Running || r.Status == Interrupted; unfinished != (r.Entry == nil) {
		return r, fmt.Errorf("the status %q does not fit the record", r.Status)
	}
	return r, nil
}

// setAside copies the file, since moving it would give up the lock.
func (s *File) setAside() (string, error) {
	for n := 1; ; n++ {
		name := fmt.Sprintf("%s.damaged-%d", s.path, n)
		aside, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if errors.Is(err, fs.ErrExist) {
			continue
		} else if err != nil {
			return "", err
		}
		_, err = io.Copy(aside, io.NewSectionReader(s.f, 0, 1<<62))
		return name, errors.Join(err, aside.Sync(), aside.Close())
	}
}

// Append returns once the record would survive the loss of the machine.
func (s *File) Append(r Record) error {
	s.mu.Lock()
	_, err := s.f.Write(encode(r))
	s.mu.Unlock()
	if err == nil {
		err = s.f.Sync()
	}
	if err != nil {
		return fmt.Errorf("state file %w", files.Plain(s.path, err))
	}
	return nil
}
