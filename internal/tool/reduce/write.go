package reduce

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/hotlit/hotlit/internal/amdgpu/listing"
	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/report/terminal"
	"github.com/hotlit/hotlit/internal/run/runner"
	"github.com/hotlit/hotlit/internal/test/command"
	"github.com/hotlit/hotlit/internal/test/config"
	"github.com/hotlit/hotlit/internal/test/lit"
	"github.com/hotlit/hotlit/internal/test/script"
	"github.com/hotlit/hotlit/internal/test/session"
)

// A draft is one way to make a test of the reduced source.
type draft struct {
	text []byte
	// byChecks is set if the test sees the fault through checks of its own, so that its failure has another cause.
	byChecks bool
	// note is what the user should know before committing it.
	note string
}

// write takes the first draft that fails with the suspect, and passes with the reference if any can.
func (r *reduction) write(ctx context.Context, best program) error {
	source := best.source()
	drafts := r.scripts
	if r.LIT {
		drafts = r.fixtures
	}
	for _, d := range drafts(ctx, source) {
		failure := r.failureOf(ctx, d)
		if failure == nil {
			continue
		}
		var referenceFailure error
		if r.reference != nil {
			referenceFailure = r.rehearse(ctx, r.reference, d.text)
		}
		if referenceFailure != nil && (r.fair || d.byChecks) {
			continue
		}
		if err := files.Create(r.Output, d.text); err != nil {
			return err
		}
		fmt.Fprintf(r.out, "\n%s\n\n", terminal.Text(session.Excerpt(string(d.text))))
		r.printf("wrote %s (%s), which fails with rewriter: %v", r.Output, best.size(), r.suspect.Rewriter)
		r.printReference(referenceFailure)
		if others := r.otherCauses(session.CausesOf(failure)); len(others) > 0 && !d.byChecks {
			fmt.Fprintf(r.out, "its failure has these causes too:%s\n", listCauses(others))
		}
		if d.note != "" {
			r.printf("note: %s", d.note)
		}
		return nil
	}
	return session.Failuref("no file written: found no test that fails in the same way and passes with a correct rewriter. "+
		"The reduced source is:\n%s", session.Excerpt(string(source)))
}

func (r *reduction) printReference(failure error) {
	switch {
	case r.reference == nil:
		r.printf("warning: it was not seen to pass with a correct rewriter; name one with --against")
	case failure == nil:
		r.printf("and passes with rewriter: %v", r.reference.Rewriter)
	default:
		r.printf("warning: it also fails with %v (%s), so no rewriter was seen to pass it", r.reference.Rewriter, session.CausesOf(failure)[0].Cause)
	}
}

// failureOf returns the draft's failure with the suspect, or nil if it does not fail as the input did.
func (r *reduction) failureOf(ctx context.Context, d draft) error {
	// A failure that comes and goes gets more chances here, since all the work is lost otherwise.
	for range 2*r.chances - 1 {
		err := r.rehearse(ctx, r.suspect, d.text)
		checksSaidNo := d.byChecks && session.IsFailure(err)
		if checksSaidNo || hasCause(err, r.want) {
			return err
		}
	}
	return nil
}

// rehearse runs a test as hotlit run would, in a session whose workers have served nothing yet.
func (r *reduction) rehearse(ctx context.Context, like *session.Session, test []byte) error {
	s, err := session.Open(config.Tools{Rewriter: like.Rewriter.Spec}, nil)
	if err != nil {
		return err
	}
	defer s.Close()
	s.LLVM = like.LLVM
	t := s.NewTest(filepath.Join(s.Root, filepath.Base(r.Output)), &config.Config{}, filepath.Join(s.Root, "rehearsal"))
	if err := cmp.Or(os.Mkdir(t.Scratch, 0o777), command.WriteShims(s), files.Write(t.File, test)); err != nil {
		return err
	}
	// The limit for a candidate leaves no time to compile, which matters unless a hang is expected.
	limit := r.timeout
	expectsHang := like == r.suspect && r.wantsHang()
	if limit > 0 && !expectsHang {
		limit += runner.DefaultTimeout
	}
	run := script.Run
	if r.LIT {
		run = lit.Run
	}
	_, err = runner.Within(ctx, limit, func(ctx context.Context) (result.Result, error) { return run(ctx, t) })
	return err
}

// origin is the comment with which a test starts.
func (r *reduction) origin() string {
	text := fmt.Sprintf("Reduced from %s. The failure was: %s", filepath.Base(r.Input), r.want)
	if r.wantsHang() {
		text += fmt.Sprintf(", with --timeout %v", r.timeout)
	}
	return terminal.Name(text)
}

// A model is what the reference makes of the best object.
type model struct {
	output []byte
	// before and after are nil if the objects cannot be listed.
	before, after listing.Listing
}

func (r *reduction) model(ctx context.Context) (m model, err error) {
	if m.output, err = r.patch(ctx, r.reference, r.object); err != nil {
		return m, err
	}
	m.before, m.after, _ = r.referenceCall().List(ctx, r.object, m.output, r.task.Options())
	return m, nil
}

func (r *reduction) referenceCall() *session.Call {
	return r.reference.NewTest("", &config.Config{}, r.reference.Root).NewCall()
}
