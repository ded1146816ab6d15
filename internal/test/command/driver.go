package command

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/elfcheck"
	"github.com/hotlit/hotlit/hotswap"
	"github.com/hotlit/hotlit/internal/backend/worker"
	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/test/evidence"
	"github.com/hotlit/hotlit/internal/test/rewriter"
	"github.com/hotlit/hotlit/internal/test/session"
)

var driverCommand = Command{
	Name:      "hotswap-rewrite",
	Usage:     "IN [SOURCE-ISA TARGET-ISA] [FLAG...]",
	Run:       scriptDriver,
	Program:   "hotswap-rewrite",
	AsProgram: driverProgram,
}

// A driverRun is one run of hotswap-rewrite.
type driverRun struct {
	driverArgs
	call *session.Call
	// stdout is held back because fixtures expect the library's log before it.
	stdout bytes.Buffer
	input  []byte
	output []byte // nil unless a rewrite succeeded and we saw its output
	exit   proc.Exit
	// complaint is why a script should not go on, even if exit is 0.
	complaint error
}

// driverProgram is comgr's test driver.
func driverProgram(ctx context.Context, c *session.Call) error {
	if len(c.Args) < driverPositionals || parseDriverArgs(c.Args).written() == "" {
		c.Assert() // with no file to write, it is there for its exit status
	}
	run, err := drive(ctx, c)
	if err == nil && run.exit != 0 {
		return &Exited{run.exit, run.complaint}
	}
	return err
}

// scriptDriver differs in that what the driver merely prints, it fails on.
func scriptDriver(ctx context.Context, c *session.Call) error {
	omitsISAs := len(c.Args) == 1 || len(c.Args) > 1 && strings.HasPrefix(c.Args[1], "--")
	if omitsISAs {
		c.Args = slices.Insert(c.Args, 1, hotswap.GFX1250, hotswap.GFX1250)
	}
	if len(c.Args) == 2 {
		return ErrUsage
	}
	d := driverArgs{}
	if len(c.Args) > 0 {
		d = parseDriverArgs(c.Args)
	}
	if d.expect != "" {
		if _, err := hotswap.ParseStatus(d.expect); err != nil {
			return err
		}
	}
	lostToOutput := (d.idempotent || d.dump != "") && d.outputFile != ""
	lostToStatus := d.idempotent && d.expect != ""
	if lostToOutput || lostToStatus {
		return errors.New("the driver ignores --check-idempotent and --dump after --output or --expect-status; use --dump with --check-idempotent")
	}
	if d.written() == "" || d.idempotent || d.toggle || c.Verify {
		c.Assert()
	}
	run, err := drive(ctx, c)
	return cmp.Or(err, run.complaint)
}

func drive(ctx context.Context, c *session.Call) (*driverRun, error) {
	var log proc.Capture
	logged := *c
	logged.Stderr = io.MultiWriter(&log, c.Stderr)
	run := &driverRun{call: &logged}
	if len(c.Args) >= driverPositionals {
		run.driverArgs = parseDriverArgs(c.Args)
	}
	steps := run.inProcess
	if c.Rewriter.Kind == rewriter.Driver {
		steps = run.passOn
	}
	err := steps(ctx)
	_, _ = c.Stdout.Write(run.stdout.Bytes())

	e := run.trace(c, log.Bytes())
	run.complaint = e.Attach(run.complaint)
	if err != nil || !c.Watches() || run.output == nil {
		return run, e.Attach(err)
	}
	return run, c.Oversee(ctx, run.input, run.output, run.task, e)
}

// trace records the rewrite, the file that it wrote, and what it printed on c's streams.
func (r *driverRun) trace(c *session.Call, log []byte) *evidence.Evidence {
	e := c.Evidence(evidence.Driver, r.input, r.output, r.task)
	if e == nil {
		return nil
	}
	e.DriverArgs, e.DriverFailed = c.Args[driverPositionals:], r.exit != 0
	e.Earlier = c.Trace.MadeBy(c.Path(r.in))
	if file := r.written(); file != "" {
		c.Trace.Wrote(c.Path(file), e)
	}
	stdout, stderr := evidence.StreamOf(c.Stdout), evidence.StreamOf(c.Stderr)
	if stdout.Is(stderr) {
		c.Trace.Printed(stdout, len(log)+r.stdout.Len(), e.Viewed(evidence.ViewBoth))
	} else {
		c.Trace.Printed(stdout, r.stdout.Len(), e.Viewed(evidence.ViewStdout))
		c.Trace.Printed(stderr, len(log), e.Viewed(evidence.ViewStderr))
	}
	return e
}

// fail prints as the driver does. The complaint decides whether "!" accepts it.
func (r *driverRun) fail(complaint error, format string, args ...any) error {
	message := fmt.Sprintf(format, args...)
	fmt.Fprintf(&r.stdout, "FAILED: %s\n", message)
	r.exit, r.complaint = 1, cmp.Or(complaint, session.Failuref("%s", message))
	return nil
}

func (r *driverRun) inProcess(ctx context.Context) (err error) {
	c := r.call
	switch {
	case len(c.Args) == 0:
		return r.nullArgs(ctx)
	case len(c.Args) < driverPositionals:
		return r.fail(ErrUsage, "usage: hotswap-rewrite <elf_file> <source_isa> <target_isa> [flag...]")
	case len(r.unknown) > 0:
		fmt.Fprintf(c.Stderr, "error: unknown argument: %s\n", r.unknown[0])
		r.exit, r.complaint = 1, fmt.Errorf("unknown argument: %s", r.unknown[0])
		return nil
	}
	if r.input, err = files.Read(c.Path(r.in), elfcheck.MaxSize); err != nil {
		return r.fail(err, "fopen : %s", r.in)
	}
	if len(r.input) == 0 {
		return r.fail(fmt.Errorf("%s is empty; --zero-size passes no bytes", r.in), "fread")
	}
	req := r.request(c, r.input)
	if r.toggle {
		c.Pin = new(worker.Pin)
		defer c.Pin.Close()
		req = withDisplacement(req, "1")
	}
	res, err := c.Rewrite(ctx, req)
	r.output = res.Object
	switch {
	case err != nil:
		return err
	case r.expect != "":
		fmt.Fprintf(&r.stdout, "RESULT: %v\n", res.Status)
		if res.Status.String() != r.expect {
			return r.fail(r.unexpected(ctx, req, res), "expected status %s, saw %v", r.expect, res.Status)
		}
		return nil
	case res.Status == hotswap.InvalidArgument:
		fmt.Fprintf(&r.stdout, "RESULT: %v\n", res.Status)
		r.complaint = r.unexpected(ctx, req, res)
		return nil
	case res.Status != hotswap.Success:
		return r.fail(r.unexpected(ctx, req, res), "unexpected error status %v", res.Status)
	}
	if r.toggle {
		if err := r.checkToggle(ctx, req); err != nil || r.exit != 0 {
			return err
		}
	}
	return r.finish(ctx, req)
}

func (r *driverRun) unexpected(ctx context.Context, req hotswap.Request, res hotswap.Result) error {
	if res.Status == hotswap.Success {
		return nil
	}
	return r.call.Refusal(ctx, req, res)
}

func (r *driverRun) nullArgs(ctx context.Context) error {
	for _, options := range []*hotswap.Options{nil, {}} {
		req := r.call.Request(nil, rewriter.Task{})
		req.NullArgs, req.Options = true, options
		res, err := r.call.Rewrite(ctx, req)
		if err != nil {
			return err
		}
		if res.Status != hotswap.InvalidArgument {
			return r.fail(nil, "null arguments gave %v, not INVALID_ARGUMENT", res.Status)
		}
	}
	fmt.Fprintln(&r.stdout, "NULL_ARGS: INVALID_ARGUMENT")
	return nil
}

func withDisplacement(req hotswap.Request, disabled string) hotswap.Request {
	req.Env = proc.Env(req.Env).With("AMD_COMGR_HOTSWAP_DISABLE_DISPLACEMENT=" + disabled)
	return req
}

func (r *driverRun) checkToggle(ctx context.Context, req hotswap.Request) error {
	off, err := r.call.Rewrite(ctx, withDisplacement(req, "0"))
	if err != nil {
		return err
	}
	if off.Status != hotswap.Success || bytes.Equal(off.Object, r.output) {
		return r.fail(nil, "the displacement toggle had no effect")
	}
	unset, err := r.call.Rewrite(ctx, withDisplacement(req, ""))
	if err != nil {
		return err
	}
	if !bytes.Equal(unset.Object, off.Object) {
		return r.fail(nil, "an empty displacement toggle differs from 0")
	}
	fmt.Fprintln(&r.stdout, "DISPLACEMENT_TOGGLE: OBSERVED")
	return nil
}

// finish is what the driver does with a successful rewrite.
func (r *driverRun) finish(ctx context.Context, req hotswap.Request) error {
	file := r.written()
	again := r.outputFile == "" && (r.dump != "" || r.idempotent)
	if again {
		fmt.Fprintln(&r.stdout, "REWRITE: SUCCESS")
	}
	if file != "" {
		if err := files.Write(r.call.Path(file), r.output); err != nil {
			return r.fail(err, "fopen : %s", file)
		}
	}
	switch {
	case again && r.idempotent:
		return r.checkIdempotent(ctx, req)
	case again:
	case file == "" && len(r.output) != len(r.input):
		return r.fail(nil, "output size %d != input size %d", len(r.output), len(r.input))
	case file == "" && !bytes.Equal(r.output, r.input):
		return r.fail(nil, "output content differs from input")
	default:
		fmt.Fprintln(&r.stdout, "RESULT: SUCCESS")
	}
	return nil
}

func (r *driverRun) checkIdempotent(ctx context.Context, req hotswap.Request) error {
	req.Object = r.output
	second, err := r.call.Rewrite(ctx, req)
	switch {
	case err != nil:
		return err
	case second.Status != hotswap.Success:
		return r.fail(session.Failuref("%w: it gives %v", session.ErrUnstable, second.Status), "idempotent rewrite failed with status %d", int(second.Status))
	case bytes.Equal(second.Object, r.output):
		fmt.Fprintln(&r.stdout, "IDEMPOTENT: YES")
	default:
		fmt.Fprintf(&r.stdout, "IDEMPOTENT: NO (%d vs %d)\n", len(second.Object), len(r.output))
		r.complaint = &session.Failure{Err: session.ErrUnstable}
	}
	return nil
}
