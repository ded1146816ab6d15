package evidence

import (
	"bytes"
	"io/fs"
	"os"
	"reflect"
	"slices"
	"sync"

	"github.com/hotlit/hotlit/internal/host/files"
)

// A Trace knows which of a test's files and streams came from which rewrite.
// The stages of a pipeline use it at the same time.
type Trace struct {
	mu      sync.Mutex
	last    *Evidence
	outputs map[string]*Evidence // by path
	printed []printed            // oldest first
}

// printed is the text that one step wrote to one stream.
type printed struct {
	to   Stream
	size int
	view *Evidence // nil if the text shows no rewrite
}

// A Stream identifies where a text went, so that its writer and its reader agree.
type Stream struct {
	file  fs.FileInfo // the two ends of a pipe are one file
	other any
}

// StreamOf identifies a reader or a writer that is still open.
func StreamOf(end any) Stream {
	if f, ok := end.(*os.File); ok {
		if info, err := f.Stat(); err == nil {
			return Stream{file: info}
		}
	}
	if end == nil || !reflect.ValueOf(end).Comparable() {
		return Stream{}
	}
	return Stream{other: end}
}

// Is reports whether two streams are known to be the same.
func (s Stream) Is(other Stream) bool {
	return os.SameFile(s.file, other.file) || s.other != nil && s.other == other.other
}

func (t *Trace) locked(f func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	f()
}

// Rewrote records a rewrite.
func (t *Trace) Rewrote(e *Evidence) { t.locked(func() { t.last = e }) }

// Last returns the latest rewrite.
func (t *Trace) Last() (e *Evidence) {
	t.locked(func() { e = t.last })
	return e
}

// Wrote records that a rewrite's output went to path.
func (t *Trace) Wrote(path string, e *Evidence) {
	t.locked(func() {
		if t.outputs == nil {
			t.outputs = map[string]*Evidence{}
		}
		t.outputs[path] = e
	})
}

// MadeBy returns the rewrite that wrote a file, unless that has changed since.
func (t *Trace) MadeBy(path string) (e *Evidence) {
	t.locked(func() { e = t.outputs[path] })
	if e == nil || e.Output == nil || !Holds(path, e.Output) {
		return nil
	}
	return e
}

// Holds reports whether a file has exactly these contents.
func Holds(path string, contents []byte) bool {
	now, err := files.Read(path, int64(len(contents)))
	return err == nil && bytes.Equal(now, contents)
}

// Printed records that a step wrote size bytes to a stream, and which view of a rewrite they are.
func (t *Trace) Printed(to Stream, size int, view *Evidence) {
	// A check comes soon after its text, and a stream may hold much memory.
	const kept = 16
	t.locked(func() {
		t.printed = append(t.printed, printed{to, size, view})
		t.printed = slices.Delete(t.printed, 0, max(len(t.printed)-kept, 0))
	})
}

// ViewOn returns the view that was last printed to a stream, if the size bytes read from it were that alone.
func (t *Trace) ViewOn(from Stream, size int) (view *Evidence) {
	t.locked(func() {
		for _, p := range slices.Backward(t.printed) {
			if p.to.Is(from) {
				if p.size == size {
					view = p.view
				}
				return
			}
		}
	})
	return view
}
