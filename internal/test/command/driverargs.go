package command

import (
	"github.com/hotlit/hotlit/hotswap"
)

// driverArgs is the command line of comgr's hotswap-rewrite.
type driverArgs struct {
	in                       string
	asked                    Asked
	outputFile, dump, expect string
	idempotent, toggle       bool
	zeroSize                 bool
	badSize, badFlags        bool
	unknown                  []string
}

// parseDriverArgs takes at least three arguments, which are always positional.
func parseDriverArgs(args []string) driverArgs {
	d := driverArgs{in: args[0], asked: Asked{From: args[1], To: args[2]}}
	values := map[string]*string{"--output": &d.outputFile, "--dump": &d.dump, "--expect-status": &d.expect}
	switches := map[string]*bool{
		"--check-idempotent": &d.idempotent, "--check-displacement-toggle": &d.toggle, "--zero-size": &d.zeroSize,
		"--entry-trampolines": &d.asked.EntryTrampolines, "--strict-mode": &d.asked.StrictMode,
		"--bad-options-size": &d.badSize, "--bad-options-flags": &d.badFlags,
	}
	for rest := args[3:]; len(rest) > 0; rest = rest[1:] {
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

func (d driverArgs) request(c *Call, object []byte) hotswap.Request {
	if d.zeroSize {
		object = nil
	}
	req := c.Request(object, d.asked)
	if (d.badSize || d.badFlags) && req.Options == nil {
		req.Options = &hotswap.Options{Size: hotswap.OptionsSize}
	}
	if d.badSize {
		req.Options.Size = 0
	}
	if d.badFlags {
		req.Options.Flags = 0x4
	}
	return req
}
