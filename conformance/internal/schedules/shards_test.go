package schedules

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/quorate-go/quorate/recipes/lock"
	"github.com/quorate-go/quorate/recipes/shard"
)

// shards makes every process a member, and has actors come and go as further ones.
func shards(*world) workload {
	names := []string{"a", "b", "c"}
	rooms := map[string]*room{}
	for _, name := range names {
		rooms[name] = newRoom("/shards/locks/"+name, 1)
	}
	var members atomic.Int64
	run := func(ctx context.Context, a *actor) {
		set := shard.New(a.client, "/shards", shard.WithID(fmt.Sprint(a.name, "-", members.Add(1))))
		a.ok(ctx, "runs shards", set.Run(ctx, names, func(ctx context.Context, name string, h *lock.Hold) error {
			rooms[name].enter(a, h, 1)
			<-ctx.Done()
			return nil
		}))
	}
	return workload{
		reside: func(a *actor) (func() error, func()) {
			ctx, stop := context.WithCancel(a.ctx)
			stopped := make(chan struct{})
			go func() {
				defer close(stopped)
				run(ctx, a)
			}()
			return func() error { return settled(a, rooms) }, func() { stop(); <-stopped }
		},
		act: func(ctx context.Context, a *actor) {
			ctx, cancel := a.bounded(ctx)
			defer cancel()
			run(ctx, a)
		},
	}
}

// settled wants each shard's work running where the plan says.
func settled(a *actor, rooms map[string]*room) error {
	owners, err := shard.New(a.client, "/shards").Owners(a.ctx)
	if err != nil || len(owners) != len(rooms) {
		return fmt.Errorf("the owners are %+v, with error %w", owners, err)
	}
	for _, o := range owners {
		if o.Owner != o.Planned || !rooms[o.Shard].holds(o.Token) {
			return fmt.Errorf("%+v has not settled", o)
		}
	}
	return nil
}
