package runner

import "github.com/hotlit/hotlit/internal/test/session"

// Recover turns a panic into *err, so that it costs one job and not the whole run.
// The function that is given to Within defers it, since that runs on a goroutine of its own.
func Recover(err *error) {
	if value := recover(); value != nil {
		*err = session.Panicked(value)
	}
}
