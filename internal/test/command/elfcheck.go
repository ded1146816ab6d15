package command

import (
	"context"
	"errors"

	"github.com/hotlit/hotlit/elfcheck"
	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/test/evidence"
	"github.com/hotlit/hotlit/internal/test/session"
)

var elfCheckCommand = Command{Name: "elfcheck", Usage: "FILE KEY=VALUE...", Run: elfCheck, Asserts: true}

func elfCheck(_ context.Context, c *session.Call) error {
	if len(c.Args) < 2 {
		return ErrUsage
	}
	name, expressions := c.Args[0], c.Args[1:]
	data, err := files.Read(c.Path(name), elfcheck.MaxSize)
	if err != nil {
		return err
	}
	e := c.Trace.MadeBy(c.Path(name)).With(func(e *evidence.Evidence) { e.Step, e.Expressions = evidence.ElfCheck, expressions })
	return e.Attach(checkObject(name, data, expressions))
}

// checkObject takes a malformed object for a Failure: "! elfcheck" is how a test says so.
func checkObject(name string, data []byte, expressions []string) error {
	object, err := elfcheck.Parse(data)
	if err != nil {
		return session.Failuref("%s: %w", name, err)
	}
	err = object.Check(expressions...)
	if errors.As(err, new(*elfcheck.Mismatch)) {
		return session.Failuref("%s: %w", name, err)
	}
	return err
}
