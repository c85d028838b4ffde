package shard

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/lock"
)

// A member is one call of Run.
type member struct {
	set     *Set
	id      string
	work    Work
	fail    context.CancelCauseFunc // ends the Run
	posts   []*post
	working sync.WaitGroup
}

// A post is a shard that the member can serve.
type post struct {
	shard string
	stop  context.CancelCauseFunc // nil unless the plan gives it to the member
	// turn keeps two calls of work apart when the first has lost its lock.
	turn chan struct{}
}

func newMember(s *Set, id string, shards []string, work Work, fail context.CancelCauseFunc) *member {
	m := &member{set: s, id: id, work: work, fail: fail}
	for _, shard := range shards {
		m.posts = append(m.posts, &post{shard: shard, turn: make(chan struct{}, 1)})
	}
	return m
}

// follow starts and stops work to match the plan, and waits for none of it.
func (m *member) follow(ctx context.Context, now plan) {
	for _, p := range m.posts {
		switch mine := now[p.shard] == m.id; {
		case mine && p.stop == nil:
			var assigned context.Context
			assigned, p.stop = context.WithCancelCause(ctx)
			m.working.Go(func() { m.serve(assigned, p) })
		case !mine && p.stop != nil:
			p.stop(ErrMoved)
			p.stop = nil
		}
	}
}

// serve keeps work running on one shard until ctx ends.
func (m *member) serve(ctx context.Context, p *post) {
	select {
	case p.turn <- struct{}{}:
		defer func() { <-p.turn }()
	case <-ctx.Done():
		return
	}
	log := m.set.client.Logger()
	for setbacks := 1; ; setbacks++ {
		lasted, err := m.own(ctx, p.shard)
		if ctx.Err() != nil {
			if err != nil && !errors.Is(err, ctx.Err()) && !errors.Is(err, context.Cause(ctx)) {
				log.Warn("work on a shard failed as it stopped", "path", m.set.path, "shard", p.shard, "cause", err)
			}
			return
		}
		log.Warn("work on a shard has stopped, and will start again", "path", m.set.path, "shard", p.shard, "cause", err)
		if lasted >= longestPause {
			setbacks = 1
		}
		if pause(ctx, setbacks); ctx.Err() != nil {
			return
		}
	}
}

// own calls work once, under the shard's lock, and returns how long that took.
func (m *member) own(ctx context.Context, shard string) (lasted time.Duration, err error) {
	c, path, held := m.set.client, m.set.lockPath(shard), false
	err = lock.NewMutex(c, path, lock.WithLabel(m.id)).Do(ctx, func(ctx context.Context, h *lock.Hold) error {
		held = true
		start := time.Now()
		ctx, end := c.Observe(ctx, "shard.work", path)
		err := m.work(ctx, shard, h)
		if lasted = time.Since(start); ctx.Err() != nil && errors.Is(err, ctx.Err()) {
			end(nil) // it stopped as it was told to
		} else {
			end(err)
		}
		return err
	})
	// A member that can never take its shards must leave them to the others.
	if !held && (errors.Is(err, coord.ErrDenied) || errors.Is(err, coord.ErrInvalidPath) || errors.Is(err, coord.ErrClosed)) {
		m.fail(err)
	}
	return lasted, err
}
