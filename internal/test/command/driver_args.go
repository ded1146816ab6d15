package command

import (
	"github.com/hotlit/hotlit/hotswap"
	"github.com/hotlit/hotlit/internal/test/rewriter"
	"github.com/hotlit/hotlit/internal/test/session"
)

// driverArgs is the command line of comgr's hotswap-rewrite.
type driverArgs struct {
	in                       string
	task                     rewriter.Task
	outputFile, dump, expect string
	idempotent, toggle       bool
	zeroSize                 bool
	badSize, badFlags        bool
	unknown                  []string
}

// driverPositionals counts the input and the two ISA names, which always come first.
const driverPositionals = 3

// parseDriverArgs takes at least those.
func parseDriverArgs(args []string) driverArgs {
	d := driverArgs{in: args[0], task: rewriter.Task{From: args[1], To: args[2]}}
	values := map[string]*string{"--output": &d.outputFile, "--dump": &d.dump, "--expect-status": &d.expect}
	switches := map[string]*bool{
		"--check-idempotent": &d.idempotent, "--check-displacement-toggle": &d.toggle, "--zero-size": &d.zeroSize,
		"--entry-trampolines": &d.task.EntryTrampolines, "--strict-mode": &d.task.StrictMode,
		"--bad-options-size": &d.badSize, "--bad-options-flags": &d.badFlags,
	}
	for rest := args[driverPositionals:]; len(rest) > 0; rest = rest[1:] {
		if value, ok := values[rest[0]]; ok && len(rest) > 1 {
			*value, rest = rest[1], rest[1:]
		} else if on, ok := switches[rest[0]]; ok {
			*on = true
		} else {
			d.unknown = append(d.unknown, rest[0])
		}
	}
	return d
}

// written returns the file that a successful run leaves, or "".
func (d driverArgs) written() string {
	switch {
	case d.expect != "":
		return ""
	case d.outputFile != "":
		return d.outputFile
	}
	return d.dump
}

func (d driverArgs) request(c *session.Call, object []byte) hotswap.Request {
	if d.zeroSize {
		object = nil
	}
	req := c.Request(object, d.task)
	if (d.badSize || d.badFlags) && req.Options == nil {
		req.Options = &hotswap.Options{Size: hotswap.OptionsSize}
	}
	if d.badSize {
		req.Options.Size = 0
	}
	if d.badFlags {
		req.Options.Flags = hotswap.StrictMode << 1 // the first bit that comgr does not know
	}
	return req
}
