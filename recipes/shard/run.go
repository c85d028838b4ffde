package shard

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/internal/ctxs"
	"github.com/quorate-go/quorate/recipes/group"
	"github.com/quorate-go/quorate/recipes/internal/fault"
	"github.com/quorate-go/quorate/recipes/internal/line"
)

// maxShards bounds a member's list, and with it the cost of a plan.
const maxShards = 10_000

// longestPause is also how long work must last for the pauses to start afresh.
const longestPause = 5 * time.Second

var pacing = coord.ExponentialBackoff(20*time.Millisecond, longestPause)

// Run joins the set and calls work, on a goroutine of its own, for each shard
// that falls to this member. The shards are those that it can serve: up to
// 10,000 distinct names that pass [coord.CheckName]. Members may list different
// ones, and each shard goes to a member that lists it.
//
// The context of work ends when the shard moves, with [ErrMoved] as its cause,
// when the hold is lost, or when ctx ends. If work returns before that, with an
// error or without, Run logs it and calls it again with a new hold, after a
// pause that grows to five seconds.
//
// Run outlasts any outage. It fails when ctx ends, the client is closed, the
// server refuses it, or its ID stays in use; see [group.Group.Join]. It never
// returns nil, and returns only once every call of work has.
func (s *Set) Run(ctx context.Context, shards []string, work Work) error {
	return fault.Name("run shards", s.path, s.run(ctx, shards, work))
}

func (s *Set) run(ctx context.Context, shards []string, work Work) error {
	if err := checkShards(shards); err != nil {
		return err
	}
	if work == nil {
		return fmt.Errorf("%w: the work is nil", coord.ErrConfig)
	}
	membership, err := s.join(ctx, offer{Shards: shards})
	if err != nil {
		return err
	}
	running, fail := context.WithCancelCause(ctx)
	m := newMember(s, membership.ID(), shards, work, fail)
	defer m.working.Wait()
	// Leaving before the wait lets each shard go as soon as its own work has stopped.
	defer membership.Close()

	for members, err := range s.members.Watch(running) {
		if err != nil {
			fail(err)
			break
		}
		m.follow(running, makePlan(members))
	}
	if ctx.Err() != nil {
		return ctxs.Ended(ctx)
	}
	return context.Cause(running)
}

func checkShards(shards []string) error {
	if len(shards) == 0 || len(shards) > maxShards {
		return fmt.Errorf("%w: %d shards are listed, and there must be from 1 to %d", coord.ErrConfig, len(shards), maxShards)
	}
	listed := make(map[string]bool, len(shards))
	for i, shard := range shards {
		if err := coord.CheckName(shard); err != nil {
			return fmt.Errorf("the shard at index %d: %w", i, err)
		}
		if listed[shard] {
			return fmt.Errorf("%w: the shard %q is listed twice", coord.ErrConfig, shard)
		}
		listed[shard] = true
	}
	return nil
}

// join outlasts the client's retry policy, which bounds calls and not a Run.
func (s *Set) join(ctx context.Context, mine offer) (*group.Membership[offer], error) {
	id := s.id
	if id == "" {
		self := line.Self("")
		id = fmt.Sprintf("%s:%d:%.8s", self.Host, self.PID, rand.Text())
	}
	for failures := 1; ctx.Err() == nil; failures++ {
		membership, err := s.members.Join(ctx, id, mine)
		if !errors.Is(err, coord.ErrUnavailable) && !errors.Is(err, coord.ErrSessionLost) {
			return membership, err
		}
		pause(ctx, failures)
	}
	return nil, ctxs.Ended(ctx)
}

func pause(ctx context.Context, failures int) {
	wait, _ := pacing(failures)
	ctxs.Sleep(ctx, wait)
}
