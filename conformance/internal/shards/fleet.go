package shards

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"sync"

	"github.com/quorate-go/quorate/conformance/internal/kit"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/lock"
	"github.com/quorate-go/quorate/recipes/shard"
)

const path = "/shards/mail"

func numbered(from, to int) (names []string) {
	for i := from; i < to; i++ {
		names = append(names, strconv.Itoa(i))
	}
	return names
}

type member struct{ leave func() }

func start(e *kit.Env, c *kit.Client, id string, shards []string, work shard.Work) member {
	ctx, stop := context.WithCancel(e.Context())
	running := kit.Start(e, func() (struct{}, error) {
		return struct{}{}, shard.New(c.Client, path, shard.WithID(id)).Run(ctx, shards, work)
	})
	return member{leave: func() {
		stop()
		e.WantError(running.Err("Run ends with its context"), context.Canceled, "Run ends with its context")
	}}
}

// report is work that only hands over its hold.
func report(holds chan<- *lock.Hold) shard.Work {
	return func(ctx context.Context, _ string, h *lock.Hold) error {
		select {
		case holds <- h:
		case <-ctx.Done():
		}
		<-ctx.Done()
		return nil
	}
}

func guardedWrite(ctx context.Context, c *kit.Client, h *lock.Hold) error {
	_, err := c.Commit(ctx, h.Guard(), coord.CreateOp("/mail/*", nil, coord.Sequential))
	return err
}

// A fleet is members whose work checks that it is alone on its shard.
type fleet struct {
	*kit.Env
	onlooker *shard.Set

	mu      sync.Mutex
	working map[string]string
}

func newFleet(e *kit.Env) *fleet {
	return &fleet{Env: e, onlooker: shard.New(e.Client().Client, path), working: map[string]string{}}
}

func (f *fleet) join(id string, shards []string) member { return f.joinOn(f.Client(), id, shards) }

func (f *fleet) joinOn(c *kit.Client, id string, shards []string) member {
	return start(f.Env, c, id, shards, func(ctx context.Context, name string, _ *lock.Hold) error {
		f.mu.Lock()
		if other, taken := f.working[name]; taken {
			f.Errorf("a shard has one owner: %s started on %s beside %s", id, name, other)
		}
		f.working[name] = id
		f.mu.Unlock()

		<-ctx.Done()
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.working, name)
		return nil
	})
}

// awaitSettled waits until every shard is served as planned, with these counts, least first.
func (f *fleet) awaitSettled(want ...int) {
	f.Eventually("every shard comes to be served, and the members have even shares", func() bool {
		owners := kit.Must(f.onlooker.Owners(f.Context()))
		f.mu.Lock()
		defer f.mu.Unlock()
		counts := map[string]int{}
		for _, o := range owners {
			if o.Owner != o.Planned || o.Owner != f.working[o.Shard] {
				return false
			}
			counts[o.Owner]++
		}
		return slices.Equal(slices.Sorted(maps.Values(counts)), want)
	})
}
