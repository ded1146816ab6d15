package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/report"
	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/report/summary"
	"github.com/hotlit/hotlit/internal/report/terminal"
)

func mergeCommand() *cobra.Command {
	var out report.Files
	var summarized summary.Options
	cmd := &cobra.Command{
		Use:     "merge REPORT...",
		Short:   "Join the JSON reports of shards",
		Long:    "Join the JSON reports of all shards of a run or an audit. It fails if a test failed, if a\nshard is missing or doubled, or if the shards were not judged alike.",
		Example: "  hotlit merge shard*.json --json all.json --junit all.xml --html all.html",
		Args:    arguments(1, -1),
		RunE: func(_ *cobra.Command, args []string) error {
			if err := cmp.Or(out.Check(), summarized.Check()); err != nil {
				return err
			}
			for _, path := range []string{out.JUnit, out.HTML, summarized.Markdown} {
				if slices.ContainsFunc(args, func(shard string) bool { return files.Same(path, shard) }) {
					return fmt.Errorf("%s is one of the reports to join, and would be overwritten", path)
				}
			}
			merged, err := result.MergeFiles(args)
			if err != nil {
				return err
			}
			terminal.New(os.Stdout, terminal.Options{}).End(merged, summarized.Text(merged, terminal.Width(os.Stdout)))
			return cmp.Or(out.Write(merged), summarized.WriteMarkdown(merged), verdict(merged, nil))
		},
	}
	cmd.Flags().StringVarP(&out.JSON, "json", "o", "", "write the joined JSON report to `FILE`")
	out.Flags(cmd.Flags())
	summarized.Flags(cmd.Flags())
	return cmd
}
