package main

import (
	"context"

	"github.com/spf13/pflag"

	"github.com/hotlit/hotlit/internal/host/cache"
	"github.com/hotlit/hotlit/internal/run/runner"
	"github.com/hotlit/hotlit/internal/test/config"
	"github.com/hotlit/hotlit/internal/test/session"
)

// sessionFlags serve the subcommands that do one thing with a rewriter.
type sessionFlags struct {
	tools   config.Tools
	timeout config.Timeout
}

func (f *sessionFlags) define(fs *pflag.FlagSet, withLLVM bool) {
	fs.StringVar(&f.tools.Rewriter, "rewriter", "", config.RewriterUsage)
	f.timeout.Duration = runner.DefaultTimeout
	fs.Var(&f.timeout, "timeout", "time limit, in seconds or as 2m; 0 for none")
	if withLLVM {
		fs.StringVar(&f.tools.LLVM, "llvm", "", config.LLVMUsage)
	}
}

// with gives use a session on a rewriter that has passed the probe, and the
// settings of the suite that dir is in.
func (f *sessionFlags) with(ctx context.Context, dir string, use func(*session.Session, *config.Config) error) error {
	cfg, err := config.For(dir)
	if err != nil {
		return err
	}
	s, err := session.Open(f.tools.Resolve(cfg.Defaults), cache.Open())
	if err != nil {
		return err
	}
	defer s.Close()
	if err := s.Rewriter.Probe(ctx); err != nil {
		return err
	}
	return use(s, cfg)
}

// limited runs f within the time limit.
func (f *sessionFlags) limited(ctx context.Context, run func(context.Context) error) error {
	_, err := runner.Within(ctx, f.timeout.Duration, func(ctx context.Context) (struct{}, error) { return struct{}{}, run(ctx) })
	return err
}
