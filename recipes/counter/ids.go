package counter

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/internal/ctxs"
	"github.com/quorate-go/quorate/recipes/internal/fault"
)

// ErrRewound says that someone has deleted or lowered the counter behind [IDs].
var ErrRewound = errors.New("the counter has been set back")

// IDs hands out positive numbers that no generator at the same path repeats.
// Those of one generator rise, with gaps. It is safe for concurrent use.
type IDs struct {
	counter *Counter
	idSettings

	mu          chan struct{} // a mutex that a context can give up on
	last, limit int64         // the IDs after last, up to limit, are reserved
}

// An IDOption configures [IDs].
type IDOption func(*idSettings)

type idSettings struct{ block int64 }

// WithBlockSize reserves n IDs with each write, instead of 1,000. Those that a
// process has not used when it ends are never used.
func WithBlockSize(n int64) IDOption {
	return func(s *idSettings) { s.block = n }
}

// NewIDs returns a generator that keeps the highest reserved ID in the counter at path.
func NewIDs(c *coord.Client, path string, options ...IDOption) *IDs {
	g := &IDs{counter: New(c, path), idSettings: idSettings{block: 1000}, mu: make(chan struct{}, 1)}
	for _, option := range options {
		option(&g.idSettings)
	}
	return g
}

// Next returns a new ID. It needs the server only when its block is used up.
func (g *IDs) Next(ctx context.Context) (int64, error) {
	select {
	case g.mu <- struct{}{}:
		defer func() { <-g.mu }()
	case <-ctx.Done():
		return 0, fault.Name("next ID", g.counter.cell.path, ctxs.Ended(ctx))
	}
	if g.last == g.limit {
		if err := g.reserve(ctx); err != nil {
			return 0, fault.Name("next ID", g.counter.cell.path, err)
		}
	}
	g.last++
	return g.last, nil
}

func (g *IDs) reserve(ctx context.Context) error {
	block, floor := g.block, g.limit
	if block < 1 {
		return fmt.Errorf("%w: the block size is %d, and must be at least 1", coord.ErrConfig, block)
	}
	limit, err := g.counter.change(ctx, "reserve", func(n int64) (int64, error) {
		switch {
		case n < floor:
			return 0, fmt.Errorf("%w: it is %d, and was %d", ErrRewound, n, floor)
		case n > math.MaxInt64-block:
			return 0, fmt.Errorf("%w: %d%+d", ErrOverflow, n, block)
		}
		return n + block, nil
	})
	if err == nil {
		g.last, g.limit = limit-block, limit
	}
	return err
}
