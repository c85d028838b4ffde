package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/sync/errgroup"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/coord/driver"
)

// writesInFlight is enough for the client to fill its batches.
const writesInFlight = 4 * driver.MaxPaths

// A copyPlan is the writes that would make the destination match the source.
type copyPlan struct {
	steps       []copyStep
	rootValue   bool   // the source's namespace is itself a node with data
	unplaced    string // a node that may lose its place in line
	Created     int    `json:"created"`
	Overwritten int    `json:"overwritten"`
	Equal       int    `json:"equal"`
	Ephemeral   int    `json:"ephemeral"`
	DryRun      bool   `json:"dry_run"`
}

type copyStep struct {
	Action string `json:"action"`
	Path   string `json:"path"`
	data   []byte
	over   coord.Version // of the value to replace
	inLine bool          // its order among its siblings may matter
}

func (s copyStep) overwrites() bool { return s.over != 0 }

// follows reports whether s must be written after previous, and not along with it.
func (s copyStep) follows(previous copyStep) bool {
	return s.inLine && previous.inLine && path.Dir(s.Path) == path.Dir(previous.Path)
}

func (r route) plan(ctx context.Context) (*copyPlan, error) {
	wanted, err := r.src.List(ctx, "/", coord.Subtree)
	if err != nil {
		return nil, fmt.Errorf("source: %w", err)
	}
	if !slices.ContainsFunc(wanted, func(n coord.Node) bool { return !n.Dir }) {
		return nil, advise(fmt.Errorf("source: namespace %q: %w", r.src.Namespace(), coord.ErrNotFound),
			"There is nothing to copy. Check the path of SRC_URL.")
	}
	found, err := r.dst.List(ctx, "/", coord.Subtree)
	if err != nil {
		return nil, fmt.Errorf("destination: %w", err)
	}
	sortForCopy(wanted)
	places, plan := newPlacer(wanted, found, r.numbered), &copyPlan{}
	for _, n := range wanted {
		to := places.place(n)
		old, exists := places.existing[to]
		switch {
		case n.Dir:
		case n.Path == "/":
			plan.rootValue = len(n.Data) > 0
		case n.Ephemeral:
			plan.Ephemeral++
		case old.Ephemeral: // the data would go with someone else's session
			return nil, fmt.Errorf("%w: %q is ephemeral there", errDiffers, to)
		case exists && bytes.Equal(old.Data, n.Data):
			plan.Equal++
		default:
			step := copyStep{Path: to, data: n.Data, over: old.Version, inLine: looksSequential(n)}
			if err := step.checkFits(r.dst); err != nil {
				return nil, fmt.Errorf("cannot copy %q: %w", n.Path, err)
			}
			plan.add(step)
		}
	}
	plan.unplaced = places.unplaced
	return plan, nil
}

// checkFits refuses, before the first write, what would fail half way.
func (s copyStep) checkFits(dst *coord.Client) error {
	there, err := dst.Sub(s.Path)
	if err == nil && len(there.Namespace())+len(s.data) > driver.MaxBytes {
		err = fmt.Errorf("%w: it has %d bytes, and the limit is %d KiB", coord.ErrTooLarge, len(s.data), driver.MaxBytes>>10)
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

// warn tells of what the copy cannot carry over.
func (p *copyPlan) warn() {
	if p.rootValue {
		note(`the source's namespace has a value of its own, which is left out; copy it with "get" and "set"`)
	}
	if p.unplaced != "" {
		note("%q keeps its name; if it is sequential, it loses its place in line, as ZooKeeper takes that from the name", p.unplaced)
	}
}

// levels sorts the steps by depth, into lanes whose steps must go in turn.
func (p *copyPlan) levels() (levels [driver.MaxPathDepth + 1][][]copyStep) {
	for i, s := range p.steps {
		lanes := &levels[strings.Count(s.Path, "/")]
		if i == 0 || !s.follows(p.steps[i-1]) {
			*lanes = append(*lanes, nil)
		}
		last := &(*lanes)[len(*lanes)-1]
		*last = append(*last, s)
	}
	return levels
}

// apply writes parents before their children, and each level concurrently.
func (p *copyPlan) apply(ctx context.Context, dst *coord.Client) error {
	bar := progressbar.NewOptions(len(p.steps),
		progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetVisibility(isTerminal(os.Stderr)),
		progressbar.OptionSetDescription("copying"), progressbar.OptionShowCount(),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
	defer func() { _ = bar.Clear() }()

	for _, lanes := range p.levels() {
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(writesInFlight)
		for _, lane := range lanes {
			group.Go(func() error {
				for _, s := range lane {
					if err := s.apply(ctx, dst); err != nil {
						return err
					}
					_ = bar.Add(1) // a broken display is no reason to stop
				}
				return nil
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
