package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/quorate-go/quorate/cmd/coordctl/internal/job"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/election"
)

func (a *app) electCommand() *cobra.Command {
	var id string
	var oneTerm bool
	cmd := &cobra.Command{
		Use:   "elect PATH [flags] -- COMMAND...",
		Short: "Run a command while this process leads",
		Long: `Campaign at PATH, and run COMMAND as "coordctl lock" does while this process leads.

If leadership is lost, COMMAND is stopped, and started again with a new COORD_TOKEN after
the next win. When COMMAND ends by itself, coordctl resigns and exits with its status.`,
		Example: `  coordctl elect /leaders/scheduler -- ./scheduler
  coordctl elect /leaders/db --id 10.0.0.7:5432 --once -- ./primary.sh`,
		Args:              takesCommand(1),
		ValidArgsFunction: a.completePath,
		RunE: onPath(func(cmd *cobra.Command, path string, argv []string) error {
			var options []election.Option
			if id != "" {
				options = append(options, election.WithID(id))
			}
			return withRunner(argv, func(runner *job.Runner) error {
				return a.lasting(cmd, func(ctx context.Context, c *coord.Client) error {
					return lead(ctx, election.New(c, path, options...), runner, oneTerm)
				})
			})
		}),
	}
	cmd.Flags().StringVar(&id, "id", "", "the `name` under which others see this candidate (default host:pid)")
	cmd.Flags().BoolVar(&oneTerm, "once", false, "exit with 75 when leadership is lost, rather than campaign again")
	return cmd
}

func lead(ctx context.Context, e *election.Election, runner *job.Runner, oneTerm bool) error {
	latch, err := e.Join(ctx)
	if err != nil {
		return err
	}
	defer latch.Close()
	for {
		term, err := await(ctx, latch.Await)
		if err != nil {
			return err
		}
		if err = runUnder(runner, term); !errors.Is(err, job.ErrLost) {
			return err
		}
		if oneTerm || ctx.Err() != nil {
			return fmt.Errorf("leadership %w", err)
		}
		note("leadership %v; campaigning again", err)
	}
}
