package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"

	"github.com/hotlit/hotlit/elfcheck"
	"github.com/hotlit/hotlit/hotswap"
	"github.com/hotlit/hotlit/internal/backend/worker"
	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/test/session"
)

// passOn gives the command line to the user's own driver, flags that we do not
// know included, and reads what happened from what it prints.
func (r *driverRun) passOn(ctx context.Context) error {
	c := r.call
	var unreadable error
	if r.in != "" {
		r.input, unreadable = files.Read(c.Path(r.in), elfcheck.MaxSize)
	}
	stdout, stderr := proc.Capture{Limit: 16 << 20}, proc.Capture{}
	cmd := exec.Command(c.Rewriter.Path, c.Args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = c.Dir, c.RewriterEnv(), &stdout, io.MultiWriter(&stderr, c.Stderr)
	usage, err := worker.Run(ctx, c.Policy, cmd)
	r.stdout.Write(stdout.Bytes())

	err = proc.SeeThroughShell(c.Rewriter.Spec, err)
	failed := lineAfter(r.stdout.String(), "FAILED: ")
	exit, exited := errors.AsType[proc.Exit](err)
	switch {
	case exited && failed == "" && strings.Contains(stderr.String(), "unknown argument"):
		r.exit, r.complaint = exit, errors.New(strings.TrimSpace(stderr.String()))
		return nil
	case exited && failed == "": // as a sanitizer ends it
		err = &proc.Crash{Program: c.Rewriter.Spec, Cause: "it ended with " + exit.Error()}
	case exited:
		r.exit, err = exit, nil
	}
	if crash, ok := errors.AsType[*proc.Crash](err); ok {
		crash.Stderr = strings.TrimSpace(stderr.String())
	}
	if err != nil {
		return err
	}

	req := r.request(c, r.input)
	res := hotswap.Result{Usage: hotswap.Usage(usage)}
	name := lineAfter(r.stdout.String(), "RESULT: ") + lineAfter(r.stdout.String(), "FAILED: unexpected error status ")
	res.Status, _ = hotswap.ParseStatus(name)
	switch {
	case unreadable != nil || strings.HasPrefix(failed, "fopen") || failed == "fread":
		r.complaint = errors.Join(unreadable, errors.New(failed))
		return nil
	case res.Status != hotswap.Success && name != r.expect:
		r.complaint = c.Refusal(ctx, req, res)
	case lineAfter(r.stdout.String(), "IDEMPOTENT: NO") != "":
		r.complaint = &session.Failure{Err: session.ErrUnstable}
	case failed != "":
		r.complaint = session.Failuref("%s", failed)
	case len(c.Args) == 0:
		r.expectLine("NULL_ARGS: INVALID_ARGUMENT")
	case r.expect != "":
		r.expectLine("RESULT: " + r.expect)
	case r.idempotent && r.outputFile == "":
		r.expectLine("IDEMPOTENT: YES")
	default:
		r.expectLine(": SUCCESS")
	}
	if r.in != "" && res.Status == hotswap.Success && r.exit == 0 {
		err = r.collect(ctx, req)
		res.Object = r.output
	}
	c.NoteRewrite(req, res)
	return err
}

// expectLine keeps a program that exits 0 and does nothing from passing for a driver.
func (r *driverRun) expectLine(text string) {
	if !strings.Contains(r.stdout.String(), text) {
		r.complaint = fmt.Errorf("%s did not print %q", r.call.Rewriter.Spec, text)
	}
}

// collect finds the output, rewriting again if it must be verified and the driver kept it.
func (r *driverRun) collect(ctx context.Context, req hotswap.Request) error {
	if file := r.written(); file != "" {
		r.output, _ = files.Read(r.call.Path(file), elfcheck.MaxSize)
	}
	if r.output != nil || !r.call.Watches() {
		return nil
	}
	res, err := r.call.Rewriter.RewriteUnder(ctx, r.call.Policy, req)
	r.output = res.Object
	return err
}

func lineAfter(text, prefix string) string {
	for line := range strings.Lines(text) {
		if rest, ok := strings.CutPrefix(line, prefix); ok {
			return strings.TrimRight(rest, "\r\n")
		}
	}
	return ""
}
