package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/coord/driver"
)

var errDiffers = errors.New("the destination differs from the source")

// A route is the two ends of a copy.
type route struct {
	src, dst *coord.Client
	// numbered says that the destination reads a node's place in line from its name.
	numbered bool
}

func (a *app) copyCommand() *cobra.Command {
	var dryRun, overwrite bool
	cmd := &cobra.Command{
		Use:   "copy SRC_URL DST_URL",
		Short: "Copy persistent nodes to another server or namespace",
		Long: `Copy the persistent nodes under one URL to another, then read both again and compare.

If the destination has a different value anywhere, nothing is written without --overwrite.
Nothing is ever deleted, and an interrupted copy can be run again. Ephemeral nodes, such as
locks, are left out. Queues keep their order. Versions do not carry over.`,
		Example: `  coordctl copy --dry-run zk://old/myapp etcd://new/myapp
  coordctl copy zk://old/myapp etcd://new/myapp`,
		Args:              takes(2, 2),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, urls []string) error {
			from, err := driver.ParseURL(urls[0])
			if err != nil {
				return fmt.Errorf("source: %w", err)
			}
			to, err := driver.ParseURL(urls[1])
			if err != nil {
				return fmt.Errorf("destination: %w", err)
			}
			if within(from, to) || within(to, from) {
				return usagef("the source and the destination are the same, or one is inside the other; " +
					"for two servers on one host, give both ports")
			}
			return interruptible(cmd.Context(), func(ctx context.Context) error {
				src, err := a.open(ctx, cmd, urls[0], a.impatience())
				if err != nil {
					return fmt.Errorf("source: %w", err)
				}
				defer src.Close()
				dst, err := a.open(ctx, cmd, urls[1], a.impatience())
				if err != nil {
					return fmt.Errorf("destination: %w", err)
				}
				defer dst.Close()
				return a.copy(ctx, route{src, dst, to.Scheme == "zk"}, dryRun, overwrite)
			}, os.Interrupt, syscall.SIGTERM)
		},
	}
	cmd.Flags().BoolVarP(&dryRun, "dry-run", "n", false, "list what would be written, and write nothing")
	cmd.Flags().BoolVar(&overwrite, "overwrite", false, "replace values that differ")
	return cmd
}

// within reports whether inner's namespace is in outer's, as far as their URLs tell.
func within(inner, outer driver.Config) bool {
	// A port that is left out may be the other URL's. For equal namespaces no
	// guess is needed, as a copy onto itself writes nothing.
	nested := inner.Namespace != outer.Namespace
	inOuter := func(a driver.Host) bool {
		return slices.ContainsFunc(outer.Hosts, func(b driver.Host) bool {
			return strings.EqualFold(a.Name, b.Name) && (a.Port == b.Port || nested && min(a.Port, b.Port) == 0)
		})
	}
	sameServer := inner.Address() == outer.Address() || inner.Scheme == outer.Scheme && slices.ContainsFunc(inner.Hosts, inOuter)
	return sameServer && strings.HasPrefix(driver.Prefix(inner.Namespace), driver.Prefix(outer.Namespace))
}

func (a *app) copy(ctx context.Context, r route, dryRun, overwrite bool) error {
	plan, err := r.plan(ctx)
	if err != nil {
		return err
	}
	plan.warn()
	if dryRun {
		err := printLines(a, plan.steps, func(s copyStep) string { return s.Action + "\t" + escape(s.Path) })
		if err != nil {
			return err
		}
	}
	if plan.Overwritten > 0 && !overwrite {
		first := plan.steps[slices.IndexFunc(plan.steps, copyStep.overwrites)]
		return advise(fmt.Errorf("%w at %q (%d in all); nothing was written", errDiffers, first.Path, plan.Overwritten),
			"--dry-run lists them, and --overwrite replaces them.")
	}
	format := "would create %d and overwrite %d; %d already equal, %d ephemeral left out"
	if plan.DryRun = dryRun; !dryRun {
		if err := plan.apply(ctx, r.dst); err != nil {
			return fmt.Errorf("the copy is incomplete, and can be run again: %w", err)
		}
		if err := r.verify(ctx); err != nil {
			return err
		}
		format = "created %d and overwrote %d; %d already equal, %d ephemeral left out; verified"
	}
	return printLines(a, []*copyPlan{plan}, func(p *copyPlan) string {
		return fmt.Sprintf(format, p.Created, p.Overwritten, p.Equal, p.Ephemeral)
	})
}

func (r route) verify(ctx context.Context) error {
	left, err := r.plan(ctx)
	if err != nil {
		return fmt.Errorf("final check: %w", err)
	}
	if len(left.steps) > 0 {
		return advise(fmt.Errorf("final check: %w at %q (%d in all)", errDiffers, left.steps[0].Path, len(left.steps)),
			"Something wrote during the copy. Stop it, and copy again with --overwrite.")
	}
	return nil
}
