package reduce

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/hotswap"
	"github.com/hotlit/hotlit/internal/amdgpu/container"
	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/host/textfile"
	"github.com/hotlit/hotlit/internal/llvm/toolchain"
	"github.com/hotlit/hotlit/internal/run/bundle"
	"github.com/hotlit/hotlit/internal/test/config"
	"github.com/hotlit/hotlit/internal/test/evidence"
	"github.com/hotlit/hotlit/internal/test/rewriter"
	"github.com/hotlit/hotlit/internal/test/session"
)

func (o *Options) check() error {
	if o.Workers < 1 {
		return fmt.Errorf("-j %d: at least one worker is needed", o.Workers)
	}
	if _, err := os.Lstat(o.Output); err == nil {
		return fmt.Errorf("%s exists, and is never overwritten", o.Output)
	}
	switch suffix := filepath.Ext(o.Output); {
	case o.LIT && suffix != litSuffix:
		return errors.New("with --lit, -o must name a file that ends in .s, or lit and clang would not know what it is")
	case !o.LIT && !strings.EqualFold(suffix, ".txtar"):
		return errors.New("-o must name a file that ends in .txtar, or hotlit run would not know what it is; --lit writes a .s file")
	}
	return files.Writable(o.Output)
}

// An input is the object to be reduced, and what else its file held.
type input struct {
	object []byte
	source []byte
	bundle *bundle.Bundle
}

func (o *Options) read(ctx context.Context, s *session.Session) (in input, err error) {
	switch {
	case bundle.Is(o.Input):
		if in.bundle, err = bundle.Read(o.Input); err != nil {
			return in, err
		}
		if in.object = in.bundle.Evidence.Input; in.object == nil {
			err = fmt.Errorf("%s holds no code object: its test failed before any rewrite", o.Input)
		}
	case toolchain.IsSource(o.Input):
		if in.source, err = textfile.Read(o.Input, toolchain.MaxSource); err != nil {
			return in, err
		}
		// It is compiled where it lies, so that it finds what it includes.
		in.object, err = s.NewTest("", &config.Config{}, s.Root).NewCall().Compile(ctx, proc.Abs("", o.Input), "input.co", nil)
	default:
		in.object, err = container.ReadObject("", o.Input)
	}
	return in, session.NotFailure(err)
}

// setUp prepares the bench. b is nil unless the input is a bundle.
func (r *reduction) setUp(ctx context.Context, s *session.Session, cfg *config.Config, b *bundle.Bundle) error {
	llvmDir, err := s.LLVM.Dir()
	if err != nil {
		return err
	}
	s.LLVM = toolchain.New(llvmDir, nil) // No candidate comes twice, so a cache would only fill.
	r.bench = bench{suspect: s, compares: r.Against != "" && r.Cause == "", task: r.Task, timeout: r.Timeout.Duration}
	variables := s.Rewriter.Env
	if b != nil {
		r.task = taskOf(b, r.Task)
		r.timeout = b.Limit(r.Timeout)
		variables = variables.With(b.Evidence.Variables...)
		s.Policy.MemoryLimit = b.MemoryLimit
	}
	r.variables, _ = evidence.Switches(variables)
	r.task = r.task.With(cfg.Judging())
	if err := r.task.Options().Validate(); err != nil {
		return err
	}
	if r.Against == "" && s.Rewriter.Kind == rewriter.Builtin {
		return nil
	}
	return r.openReference(ctx, config.Tools{Rewriter: cmp.Or(r.Against, string(rewriter.Builtin)), LLVM: llvmDir})
}

// taskOf returns what a bundle recorded, as far as the flags do not ask for something else.
func taskOf(b *bundle.Bundle, flags rewriter.Task) rewriter.Task {
	task := flags
	asksForAnotherRewrite := !slices.Equal(flags.DriverArgs(), []string{hotswap.GFX1250, hotswap.GFX1250})
	if !asksForAnotherRewrite {
		task = b.Evidence.Task
		task.Errata = flags.Errata
	}
	return task.With(b.Evidence.Judged).With(flags)
}

func (r *reduction) openReference(ctx context.Context, tools config.Tools) error {
	reference, err := session.Open(tools, nil)
	if err != nil {
		return err
	}
	if err := reference.Rewriter.Probe(ctx); err != nil {
		reference.Close()
		return err
	}
	reference.Policy = r.suspect.Policy
	r.reference = reference
	return nil
}
