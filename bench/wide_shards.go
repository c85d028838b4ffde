package main

import (
	"context"
	"slices"
	"strconv"
	"sync"

	"github.com/quorate-go/quorate/internal/wake"
	"github.com/quorate-go/quorate/recipes/lock"
	"github.com/quorate-go/quorate/recipes/shard"
)

// A tally counts the shards that each member serves.
type tally struct {
	mu      sync.Mutex
	served  []int
	changed chan struct{}
}

func (t *tally) add(member, shards int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.served[member] += shards
	wake.Up(t.changed)
}

// even reports whether the first members serve all the shards, in equal shares.
func (t *tally) even(members, shards int) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	shares, sum := t.served[:members], 0
	for _, share := range shares {
		sum += share
	}
	return sum == shards && slices.Max(shares)-slices.Min(shares) <= 1
}

// spreadShards makes each client a member, and returns once the shards are spread
// evenly. Its result stops the last member, and waits for the same.
func spreadShards(l *lab) (leave func()) {
	members := len(l.clients)
	t := &tally{served: make([]int, members), changed: make(chan struct{}, 1)}
	names := make([]string, l.n)
	for i := range names {
		names[i] = strconv.Itoa(i)
	}
	stops := make([]context.CancelFunc, members)
	for i := range members {
		var ctx context.Context
		ctx, stops[i] = context.WithCancel(l.ctx)
		l.spawn(func() {
			err := shard.New(l.client(i), l.subject()).Run(ctx, names, func(ctx context.Context, _ string, _ *lock.Hold) error {
				t.add(i, +1)
				defer t.add(i, -1)
				<-ctx.Done()
				return nil
			})
			if ctx.Err() == nil {
				l.check(err)
			}
		})
	}
	settle := func(members int) {
		for !t.even(members, l.n) {
			l.await(t.changed)
		}
	}
	settle(members)
	return func() {
		stops[members-1]()
		settle(members - 1)
	}
}
