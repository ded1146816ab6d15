package main

import (
	"context"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/hotlit/hotlit/internal/test/config"
	"github.com/hotlit/hotlit/internal/test/session"
	"github.com/hotlit/hotlit/internal/tool/author"
)

func newCommand() *cobra.Command {
	var flags sessionFlags
	var draft author.Draft
	cmd := &cobra.Command{
		Use:   "new OUT.txtar SRC",
		Short: "Write a stanza test from what the rewriter does to SRC",
		Long:  "Write a stanza test from what the rewriter does to SRC: a source file, or - for instructions\non standard input. OUT is never overwritten.",
		Example: `  echo 'ds_load_2addr_b32 v[0:1], v2 offset1:1' | hotlit new ds.txtar -
  hotlit new sqrt.txtar sqrt.s --rewriter build --trigger v_sqrt_f32
  hotlit new --lit hotswap-ds.s ds.s`,
		Args: arguments(2, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			draft.Output, draft.Source = args[0], args[1]
			if err := draft.Read(stdin{cmd.Context()}); err != nil {
				return err
			}
			return flags.with(cmd.Context(), filepath.Dir(draft.Output), func(s *session.Session, cfg *config.Config) error {
				return flags.limited(cmd.Context(), func(ctx context.Context) error { return draft.Write(ctx, s, cfg, os.Stdout) })
			})
		},
	}
	flags.define(cmd.Flags(), true)
	draft.Task.Flags(cmd.Flags())
	cmd.Flags().BoolVar(&draft.LIT, "lit", false, "write a LIT fixture for comgr's own tree")
	return cmd
}
