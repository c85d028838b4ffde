// Package shards checks package shard.
package shards

import (
	"context"
	"errors"
	"slices"

	"github.com/quorate-go/quorate/conformance/internal/kit"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/internal/faults"
	"github.com/quorate-go/quorate/recipes/lock"
	"github.com/quorate-go/quorate/recipes/shard"
)

// Cases lists this package's cases, those that take longest first.
var Cases = []kit.Case{
	{Name: "SweepMember", Run: sweepMember},
	{Name: "MembersComeAndGo", Run: membersComeAndGo},
	{Name: "ListsDiffer", Run: listsDiffer},
	{Name: "HandOverWaitsForTheWork", Run: handOverWaitsForTheWork},
	{Name: "LostHoldIsFencedAndRegained", Run: lostHoldIsFencedAndRegained},
	{Name: "FollowerSeesEachOwner", Run: followerSeesEachOwner},
	{Name: "Calls", Run: calls},
}

func membersComeAndGo(e *kit.Env) {
	f, shards := newFleet(e), numbered(0, 25)
	a, b, c := f.join("a", shards), f.join("b", shards), f.join("c", shards)
	f.awaitSettled(8, 8, 9)
	d := f.join("d", shards)
	a.leave()
	again := f.join("a", shards)
	f.awaitSettled(6, 6, 6, 7)
	b.leave()
	c.leave()
	f.awaitSettled(12, 13)
	d.leave()
	again.leave()
	e.WantClean()
}

func listsDiffer(e *kit.Env) {
	f, before, after := newFleet(e), numbered(0, 6), numbered(2, 9)
	a, b := f.join("a", before), f.join("b", before)
	f.awaitSettled(3, 3)
	a.leave()
	f.join("a", after)
	f.awaitSettled(4, 5) // each has half of the four in common, and all that only it lists
	b.leave()
	f.join("b", after)
	f.awaitSettled(3, 4)
}

func handOverWaitsForTheWork(e *kit.Env) {
	a, shards := e.Client(), numbered(0, 2)
	woundUp, windUp := context.WithCancel(e.Context())
	defer windUp()
	started, moved, taken := make(chan *lock.Hold, 2), make(chan *lock.Hold, 2), make(chan *lock.Hold, 2)
	start(e, a, "a", shards, func(ctx context.Context, _ string, h *lock.Hold) error {
		started <- h
		if <-ctx.Done(); errors.Is(context.Cause(ctx), shard.ErrMoved) {
			moved <- h
		}
		<-woundUp.Done()
		return nil
	})
	for range shards {
		kit.Await(e, started, "a lone member owns every shard")
	}
	start(e, e.Client(), "b", shards, report(taken))
	old := kit.Await(e, moved, "an owner is told that its shard has moved")
	e.AwaitEntries(5, "the next owner waits in line")
	kit.Quiet(e, taken, "the next owner starts only once the work has returned")
	owners := kit.Must(shard.New(a.Client, path).Owners(e.Context()))
	e.Require(slices.ContainsFunc(owners, func(o shard.Ownership) bool {
		return o.Owner == "a" && o.Planned == "b" && o.Token == old.Token()
	}), "Owners shows a shard that is on its way: got %+v", owners)
	e.NoError(guardedWrite(e.Context(), a, old), "a hold lasts until the work has returned")

	windUp()
	next := kit.Await(e, taken, "the next owner starts once the work has returned")
	e.Require(next.Token() > old.Token(), "tokens rise with each owner: %d came after %d", next.Token(), old.Token())
	kit.Equal(e, len(moved), 0, "the other shard stays where it is")
}

func lostHoldIsFencedAndRegained(e *kit.Env) {
	a, holds := e.Client(), make(chan *lock.Hold, 8)
	start(e, a, "a", numbered(0, 1), report(holds))
	first := kit.Await(e, holds, "a lone member owns every shard")
	e.NoError(lock.Evict(e.Context(), a.Client, path+"/locks/0", first.Token()), "an owner can be evicted")
	second := kit.Await(e, holds, "work starts again after an eviction")
	e.WantError(guardedWrite(e.Context(), a, first), coord.ErrFenced, "an evicted owner is fenced")
	a.Link.Expire()
	third := kit.Await(e, holds, "work starts again after the session is lost")
	e.WantError(guardedWrite(e.Context(), a, second), coord.ErrFenced, "an owner that has lost its session is fenced")
	e.Require(third.Token() > second.Token(), "tokens rise with each hold: %d came after %d", third.Token(), second.Token())
}

func followerSeesEachOwner(e *kit.Env) {
	ctx, stop := context.WithCancel(e.Context())
	defer stop()
	onlooker, seen := e.Client(), make(chan []shard.Ownership, 64)
	following := kit.Start(e, func() (struct{}, error) {
		for owners, err := range shard.New(onlooker.Client, path).Watch(ctx) {
			if err != nil {
				return struct{}{}, err
			}
			seen <- owners
		}
		return struct{}{}, nil
	})
	kit.Equal(e, len(kit.Await(e, seen, "a follower starts with what is there")), 0, "a set with no members has no shards")
	for _, id := range []string{"a", "b"} {
		holds := make(chan *lock.Hold, 1)
		m := start(e, e.Client(), id, numbered(0, 1), report(holds))
		token := kit.Await(e, holds, "a lone member owns every shard").Token()
		for want := []shard.Ownership{{Shard: "0", Owner: id, Token: token, Planned: id}}; ; {
			if slices.Equal(kit.Await(e, seen, "a follower comes to see the owner, whatever befalls its session"), want) {
				break
			}
		}
		onlooker.Link.Expire()
		m.leave()
	}
	stop()
	e.WantError(following.Err("Watch ends with its context"), context.Canceled, "Watch ends with its context")
	e.WantClean()
}

func calls(e *kit.Env) {
	a, holds := e.Client(), make(chan *lock.Hold, 1)
	m := start(e, a, "a", numbered(0, 1), report(holds))
	kit.Await(e, holds, "a lone member owns every shard")
	kit.Equal(e, a.Link.Calls(faults.Commit), 2, "joining costs one commit, and taking a shard another")
	e.Sleep(kit.Moment)
	kit.Equal(e, a.Link.Calls(faults.Commit), 2, "keeping a shard costs no commit")

	onlooker := e.Client()
	kit.Must(shard.New(onlooker.Client, path).Owners(e.Context()))
	kit.Equal(e, onlooker.Link.Calls(faults.Read), 2, "Owners costs two reads")
	m.leave()
	e.WantClean()
}

func sweepMember(e *kit.Env) {
	kit.Sweep(e, func(t *kit.Trial) {
		ctx, stop := context.WithCancel(t.Ctx)
		defer stop()
		var last int64
		err := shard.New(t.Victim.Client, path).Run(ctx, numbered(0, 1), func(ctx context.Context, _ string, h *lock.Hold) error {
			last = h.Token()
			err := guardedWrite(ctx, t.Victim, h)
			if err == nil {
				stop()
			}
			return err
		})
		t.WantError(err, context.Canceled, "no fault but cancellation ends a member")
		t.Settle()
		holds := make(chan *lock.Hold, 1)
		heir := start(t.Env, t.Client(), "heir", numbered(0, 1), report(holds))
		next := kit.Await(t.Env, holds, "a member that has left keeps no shard")
		t.Require(next.Token() > last, "tokens rise with each owner: %d came after %d", next.Token(), last)
		heir.leave()
	})
}
