package main

import (
	"cmp"
	"os"

	"github.com/spf13/cobra"

	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/report/terminal"
	"github.com/hotlit/hotlit/internal/tool/audit"
)

func mergeCommand() *cobra.Command {
	var out result.Files
	var markdown audit.MarkdownFile
	cmd := &cobra.Command{
		Use:     "merge REPORT...",
		Short:   "Join the JSON reports of shards",
		Long:    "Join the JSON reports of all shards of a run or an audit. It fails if a test failed, if a\nshard is missing or doubled, or if the shards were not judged alike.",
		Example: "  hotlit merge shard*.json --json all.json --junit all.xml",
		Args:    arguments(1, -1),
		RunE: func(_ *cobra.Command, args []string) error {
			if err := cmp.Or(out.Check(), markdown.Check()); err != nil {
				return err
			}
			merged, err := result.MergeFiles(args)
			if err != nil {
				return err
			}
			d := terminal.New(os.Stdout, terminal.Options{})
			d.Failures(merged)
			d.Printf("%s", audit.Summary(merged))
			d.Notes(merged)
			d.Summary(merged)
			return cmp.Or(out.Write(merged), markdown.Write(merged), verdict(merged, nil))
		},
	}
	cmd.Flags().StringVarP(&out.JSON, "json", "o", "", "write the joined JSON report to `FILE`")
	cmd.Flags().StringVar(&out.JUnit, "junit", "", "write a JUnit report to `FILE`")
	markdown.Flag(cmd.Flags())
	return cmd
}
