package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/hotlit/hotlit"
	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/tool/author"
)

func initCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "init DIR",
		Short:   "Write the standard suite into DIR",
		Example: "  hotlit init suite && hotlit run suite",
		Args:    arguments(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			n, err := author.Unpack(hotlit.Suite(), args[0])
			if err == nil {
				fmt.Printf("wrote %d files; run them with: %s\n", n, proc.Quote("hotlit", "run", args[0]))
			}
			return err
		},
	}
}
