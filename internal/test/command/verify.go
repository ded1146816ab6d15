package command

import (
	"bytes"
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/pflag"

	"github.com/hotlit/hotlit/internal/amdgpu/container"
	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/report/terminal"
	"github.com/hotlit/hotlit/internal/test/evidence"
	"github.com/hotlit/hotlit/internal/test/rewriter"
	"github.com/hotlit/hotlit/internal/test/session"
)

var verifyCommand = Command{
	Name:    "verify",
	Usage:   "IN OUT [FLAG...]",
	Flags:   verifyFlags,
	Asserts: true,
	Help: Help{
		Short: "Judge a rewrite's output against its input",
		Long:  "Judge a rewrite's output against its input. Every rule answers ok, unproven or wrong.\nThe exit status is 1 on wrong, and with --strict also on unproven.",
		Example: `  hotlit verify in.co out.co
  hotlit verify in.co out.co --entry-trampolines --trigger v_sqrt_f32 --json`,
	},
}

// Verify stands for the program "hotlit verify", and returns what Program would.
func Verify(ctx context.Context, c *session.Call) error { return verifyCommand.asProgram(ctx, c) }

// A verification prints the verdict of every rule on two files.
type verification struct {
	task rewriter.Task
	json bool
}

func verifyFlags(fs *pflag.FlagSet) Func {
	v := &verification{}
	v.task.Flags(fs)
	fs.BoolVar(&v.json, "json", false, "print the report as JSON")
	return v.run
}

func (v *verification) run(ctx context.Context, c *session.Call) error {
	if len(c.Args) != 2 {
		return ErrUsage
	}
	inFile, outFile, task := c.Args[0], c.Args[1], c.WithSuite(v.task)
	if err := task.Options().Validate(); err != nil {
		return err
	}
	in, err := container.ReadObject(c.Dir, inFile)
	if err != nil {
		return err
	}
	out, err := container.ReadObject(c.Dir, outFile)
	if err != nil {
		return err
	}
	report, err := c.Judge(ctx, in, out, task)
	if report == nil {
		return fmt.Errorf("%s: %w", inFile, err)
	}
	if e := c.Trace.MadeBy(c.Path(outFile)); e != nil && bytes.Equal(e.Input, in) {
		err = e.With(func(e *evidence.Evidence) { e.Step, e.Judged = evidence.Verify, task }).Attach(err)
	}
	if v.json {
		return cmp.Or(result.WriteJSON(c.Stdout, report), err)
	}
	fmt.Fprint(c.Stdout, terminal.Text(report.String()))
	return err
}
