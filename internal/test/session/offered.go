package session

import (
	"github.com/hotlit/hotlit/hotswap"
	"github.com/hotlit/hotlit/internal/test/rewriter"
)

// Offered is an input that the rewriter rewrote or refused, whether or not an output was verified.
type Offered struct {
	Input []byte
	// Task includes the suite's settings.
	Task    rewriter.Task
	Refused bool
}

// Watches reports whether the driver must hand each of its rewrites to Oversee.
func (s *Session) Watches() bool { return s.Verify || s.Coverage || s.KeepRewrites }

func (t *Test) noteOffered(o Offered) {
	if t.Coverage {
		o.Task = t.WithSuite(o.Task)
		t.locked(func() { t.record.Offered = append(t.record.Offered, o) })
	}
}

func (t *Test) noteIfRefused(req hotswap.Request, res hotswap.Result) {
	if res.Status == hotswap.Error {
		t.noteOffered(Offered{Input: req.Object, Task: rewriter.Task{From: req.Source, To: req.Target}, Refused: true})
	}
}
