package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/coord/driver"
)

var errDiffers = errors.New("the destination differs from the source")

// writesInFlight is enough for the client to fill its batches.
const writesInFlight = 4 * driver.MaxPaths

func (a *app) copyCommand() *cobra.Command {
	var dryRun, overwrite bool
	cmd := &cobra.Command{
		Use:   "copy SRC_URL DST_URL",
		Short: "Copy persistent nodes to another server or namespace",
		Long: `Copy the persistent nodes under one URL to another, then read both again and compare.

If the destination has a different value anywhere, nothing is written without --overwrite.
Nothing is ever deleted, and an interrupted copy can be run again. Ephemeral nodes, such as
locks, are left out. Versions and the order of sequential nodes do not carry over.`,
		Example: `  coordctl copy --dry-run zk://old/myapp etcd://new/myapp
  coordctl copy zk://old/myapp etcd://new/myapp`,
		Args:              takes(2, 2),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, urls []string) error {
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
				return a.copy(ctx, src, dst, dryRun, overwrite)
			}, os.Interrupt, syscall.SIGTERM)
		},
	}
	cmd.Flags().BoolVarP(&dryRun, "dry-run", "n", false, "list what would be written, and write nothing")
	cmd.Flags().BoolVar(&overwrite, "overwrite", false, "replace values that differ")
	return cmd
}

func (a *app) copy(ctx context.Context, src, dst *coord.Client, dryRun, overwrite bool) error {
	plan, err := planCopy(ctx, src, dst)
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
		if err := plan.apply(ctx, dst); err != nil {
			return fmt.Errorf("the copy is incomplete, and can be run again: %w", err)
		}
		if err := verifyCopy(ctx, src, dst); err != nil {
			return err
		}
		format = "created %d and overwrote %d; %d already equal, %d ephemeral left out; verified"
	}
	return printLines(a, []*copyPlan{plan}, func(p *copyPlan) string {
		return fmt.Sprintf(format, p.Created, p.Overwritten, p.Equal, p.Ephemeral)
	})
}

// A copyPlan is the writes that would make the destination match the source.
type copyPlan struct {
	steps       []copyStep
	rootValue   bool // the source's namespace is itself a node with data
	Created     int  `json:"created"`
	Overwritten int  `json:"overwritten"`
	Equal       int  `json:"equal"`
	Ephemeral   int  `json:"ephemeral"`
	DryRun      bool `json:"dry_run"`
}

type copyStep struct {
	Action string `json:"action"`
	Path   string `json:"path"`
	data   []byte
	over   coord.Version // of the value to replace
}

func (s copyStep) overwrites() bool { return s.over != 0 }

func planCopy(ctx context.Context, src, dst *coord.Client) (*copyPlan, error) {
	wanted, err := src.List(ctx, "/", coord.Subtree)
	if err != nil {
		return nil, fmt.Errorf("source: %w", err)
	}
	if !slices.ContainsFunc(wanted, func(n coord.Node) bool { return !n.Dir }) {
		return nil, advise(fmt.Errorf("source: namespace %q: %w", src.Namespace(), coord.ErrNotFound),
			"There is nothing to copy. Check the path of SRC_URL.")
	}
	found, err := dst.List(ctx, "/", coord.Subtree)
	if err != nil {
		return nil, fmt.Errorf("destination: %w", err)
	}
	existing := make(map[string]coord.Node, len(found))
	for _, n := range found {
		if !n.Dir {
			existing[n.Path] = n
		}
	}
	plan := &copyPlan{}
	for _, n := range wanted {
		old, exists := existing[n.Path]
		switch {
		case n.Dir:
		case n.Path == "/":
			plan.rootValue = len(n.Data) > 0
		case n.Ephemeral:
			plan.Ephemeral++
		case old.Ephemeral: // the data would go with someone else's session
			return nil, fmt.Errorf("%w: %q is ephemeral there", errDiffers, n.Path)
		case exists && bytes.Equal(old.Data, n.Data):
			plan.Equal++
		default:
			if err := checkFits(dst, n); err != nil {
				return nil, fmt.Errorf("cannot copy %q: %w", n.Path, err)
			}
			plan.add(copyStep{Path: n.Path, data: n.Data, over: old.Version})
		}
	}
	return plan, nil
}

// checkFits refuses, before the first write, what would fail half way.
func checkFits(dst *coord.Client, n coord.Node) error {
	there, err := dst.Sub(n.Path)
	if err == nil && len(there.Namespace())+len(n.Data) > driver.MaxBytes {
		err = fmt.Errorf("%w: it has %d bytes, and the limit is %d KiB", coord.ErrTooLarge, len(n.Data), driver.MaxBytes>>10)
	}
	return err
}

func (p *copyPlan) add(s copyStep) {
	if s.overwrites() {
		s.Action = "overwrite"
		p.Overwritten++
	} else {
		s.Action = "create"
		p.Created++
	}
	p.steps = append(p.steps, s)
}

// sequentialName matches how coord and ZooKeeper name sequential nodes, which
// have no other mark.
var sequentialName = regexp.MustCompile(`([A-Z2-7]{16}[^/]*|[0-9]{10})$`)

// warn tells of what the copy cannot carry over.
func (p *copyPlan) warn() {
	if p.rootValue {
		note(`the source's namespace has a value of its own, which is left out; copy it with "get" and "set"`)
	}
	if i := slices.IndexFunc(p.steps, func(s copyStep) bool { return sequentialName.MatchString(s.Path) }); i >= 0 {
		note("%q looks sequential, and the order of such nodes does not carry over; drain queues before you copy", p.steps[i].Path)
	}
}

// apply writes parents before their children, and each level concurrently.
func (p *copyPlan) apply(ctx context.Context, dst *coord.Client) error {
	bar := progressbar.NewOptions(len(p.steps),
		progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetVisibility(isTerminal(os.Stderr)),
		progressbar.OptionSetDescription("copying"), progressbar.OptionShowCount(),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
	defer func() { _ = bar.Clear() }()

	var levels [driver.MaxPathDepth + 1][]copyStep
	for _, s := range p.steps {
		depth := strings.Count(s.Path, "/")
		levels[depth] = append(levels[depth], s)
	}
	for _, steps := range levels {
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(writesInFlight)
		for _, s := range steps {
			group.Go(func() error {
				err := s.apply(ctx, dst)
				if err == nil {
					_ = bar.Add(1) // a broken display is no reason to stop
				}
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
	}
	return nil
}

// apply fails rather than replace what someone has written since the plan.
func (s copyStep) apply(ctx context.Context, dst *coord.Client) (err error) {
	if s.overwrites() {
		_, err = dst.Set(ctx, s.Path, s.data, s.over)
	} else {
		_, err = dst.Create(ctx, s.Path, s.data)
	}
	return err
}

func verifyCopy(ctx context.Context, src, dst *coord.Client) error {
	left, err := planCopy(ctx, src, dst)
	if err != nil {
		return fmt.Errorf("final check: %w", err)
	}
	if len(left.steps) > 0 {
		return advise(fmt.Errorf("final check: %w at %q (%d in all)", errDiffers, left.steps[0].Path, len(left.steps)),
			"Something wrote during the copy. Stop it, and copy again with --overwrite.")
	}
	return nil
}
