package queue_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/quorate-go/quorate/backends/memory"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/coord/driver"
	"github.com/quorate-go/quorate/recipes/queue"
)

// slowDeletes makes an acknowledgement take longer than the next claim.
type slowDeletes struct{ driver.Session }

func (s slowDeletes) Commit(ctx context.Context, ops []driver.Op) ([]driver.Result, error) {
	for _, op := range ops {
		if op.Kind == driver.Delete {
			time.Sleep(100 * time.Millisecond)
		}
	}
	return s.Session.Commit(ctx, ops)
}

func TestRunStartsWorkOnlyOnceTheItemBeforeIsAcknowledged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const items = 5
		ctx, cluster := t.Context(), memory.NewCluster()
		c := must(coord.Open(ctx, "mem://", coord.WithDriver(func(ctx context.Context, cfg driver.Config) (driver.Session, error) {
			s, err := cluster.Open(ctx, cfg)
			return slowDeletes{s}, err
		})))
		defer c.Close()
		q := queue.New[int](c, "/q")
		for i := range items {
			if err := q.Put(ctx, i); err != nil {
				t.Fatal(err)
			}
		}
		consumer, started := must(q.Consume(ctx)), 0
		err := consumer.Run(ctx, func(ctx context.Context, _ int) error {
			if left := len(must(c.Children(ctx, "/q/items"))); left != items-started {
				t.Errorf("work %d started with %d items left, want %d", started+1, left, items-started)
			}
			if started++; started == items {
				return consumer.Close()
			}
			return nil
		})
		if !errors.Is(err, coord.ErrClosed) || started != items {
			t.Errorf("Run ended with %v after %d items", err, started)
		}
	})
}
