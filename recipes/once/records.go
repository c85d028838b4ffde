package once

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/codec"
)

const (
	doneDir    = "done"
	runningDir = "running"
	markName   = "horizon"

	maxKeyBytes = 200
	// prunings is how many times records are listed and pruned in one horizon.
	prunings = 4
	// concurrentDeletes is enough to fill the client's batches.
	concurrentDeletes = 120
)

// nameOf turns any text into a name, and no two into the same.
func nameOf(key string) (string, error) {
	if key == "" || len(key) > maxKeyBytes {
		return "", fmt.Errorf("%w: the key has %d bytes, and must have 1 to %d", coord.ErrInvalidPath, len(key), maxKeyBytes)
	}
	return "key-" + url.PathEscape(key), nil
}

func (r *Runner) under(dir, name string) string { return coord.Join(coord.Join(r.path, dir), name) }

// A stamp is a node that holds a time: a key's record, or the mark before which
// records may be gone. A missing one is zero.
type stamp struct {
	due     time.Time
	version coord.Version
}

func encode(t time.Time) []byte { return t.UTC().AppendFormat(nil, time.RFC3339Nano) }

func decode(n coord.Node) (stamp, error) {
	due, err := time.Parse(time.RFC3339Nano, string(n.Data))
	if err != nil {
		return stamp{}, fmt.Errorf("%w: %q does not hold a time", codec.ErrMalformed, n.Path)
	}
	return stamp{due, n.Version}, nil
}

func (r *Runner) read(ctx context.Context, path string) (stamp, error) {
	n, err := r.client.Get(ctx, path)
	if errors.Is(err, coord.ErrNotFound) || n.Dir {
		return stamp{}, nil
	}
	if err != nil {
		return stamp{}, err
	}
	return decode(n)
}

func (r *Runner) recorded(ctx context.Context, name string) (bool, error) {
	record, err := r.read(ctx, r.under(doneDir, name))
	return record.version != 0, err
}

func (r *Runner) readMark(ctx context.Context) (stamp, error) {
	return r.read(ctx, coord.Join(r.path, markName))
}

// prune moves the mark on if it has fallen behind, and deletes the records
// before it. What a failure leaves is for the next pruning.
func (r *Runner) prune(ctx context.Context, mark stamp, due time.Time) {
	// Neither a clock nor a key that is far ahead can by itself shut out current keys.
	if now := time.Now(); now.Before(due) {
		due = now
	}
	oldest := due.Add(-r.horizon)
	if oldest.Sub(mark.due) < r.horizon/prunings {
		return
	}
	move := coord.SetOp(coord.Join(r.path, markName), encode(oldest), mark.version)
	if mark.version == 0 {
		move = coord.CreateOp(coord.Join(r.path, markName), encode(oldest))
	}
	_, err := r.client.Commit(ctx, move)
	if err == nil {
		err = r.deleteBefore(ctx, oldest)
	}
	if err != nil && ctx.Err() == nil && !errors.Is(err, coord.ErrConflict) && !errors.Is(err, coord.ErrExists) {
		r.client.Logger().Warn("old records were not pruned", "path", r.path, "cause", err)
	}
}

func (r *Runner) deleteBefore(ctx context.Context, oldest time.Time) error {
	nodes, err := r.client.List(ctx, coord.Join(r.path, doneDir), coord.Children)
	if err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(concurrentDeletes)
	for _, n := range nodes {
		if record, err := decode(n); err != nil {
			r.client.Logger().Warn("skipping a node that is no record", "cause", err)
		} else if record.due.Before(oldest) {
			group.Go(func() error {
				if err := r.client.Delete(ctx, n.Path, n.Version); !errors.Is(err, coord.ErrNotFound) {
					return err
				}
				return nil
			})
		}
	}
	return group.Wait()
}
