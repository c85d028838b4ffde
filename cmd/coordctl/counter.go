package main

import (
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/counter"
)

func (a *app) counterCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "counter",
		Short: "Read or add to an atomic counter",
		Example: `  coordctl counter add /counters/builds
  coordctl counter get /counters/builds`,
		// Left to itself, cobra answers a mistyped subcommand with help and success.
		RunE: func(*cobra.Command, []string) error { return usagef(`counter needs "get" or "add"`) },
	}
	cmd.AddCommand(a.counterGetCommand(), a.counterAddCommand())
	return cmd
}

func (a *app) counterGetCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "get PATH",
		Short:             "Print a counter, which starts at 0",
		Example:           "  coordctl counter get /counters/builds",
		Args:              takes(1, 1),
		ValidArgsFunction: a.completePath,
		RunE: onPath(func(cmd *cobra.Command, path string, _ []string) error {
			return a.count(cmd, path, (*counter.Counter).Get)
		}),
	}
}

func (a *app) counterAddCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "add PATH [DELTA]",
		Short: "Add DELTA, or 1, to a counter and print the sum",
		Example: `  coordctl counter add /counters/builds
  coordctl counter add /counters/stock -5`,
		Args:              takes(1, 2),
		ValidArgsFunction: a.completePath,
		RunE: onPath(func(cmd *cobra.Command, path string, rest []string) (err error) {
			delta := int64(1)
			if len(rest) > 0 {
				if delta, err = strconv.ParseInt(rest[0], 10, 64); err != nil {
					return usagef("DELTA must be a whole number that fits in 64 bits, and not %q", rest[0])
				}
			}
			return a.count(cmd, path, func(c *counter.Counter, ctx context.Context) (int64, error) { return c.Add(ctx, delta) })
		}),
	}
}

// count prints the value that op gives for the counter at path.
func (a *app) count(cmd *cobra.Command, path string, op func(*counter.Counter, context.Context) (int64, error)) error {
	type reading struct {
		Path  string `json:"path"`
		Value int64  `json:"value"`
	}
	return a.connect(cmd, func(ctx context.Context, c *coord.Client) error {
		ctx, cancel := a.bounded(ctx)
		defer cancel()
		n, err := op(counter.New(c, path), ctx)
		if err != nil {
			return err
		}
		return printLines(a, []reading{{path, n}}, func(r reading) string { return fmt.Sprint(r.Value) })
	})
}
