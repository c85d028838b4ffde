package elections

import (
	"context"
	"slices"

	"github.com/quorate-go/quorate/conformance/internal/kit"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/coord/driver"
	"github.com/quorate-go/quorate/internal/faults"
	"github.com/quorate-go/quorate/recipes/election"
	"github.com/quorate-go/quorate/recipes/lock"
)

func latchRejoinsAfterEviction(e *kit.Env) {
	b := e.Client()
	one, two := join(e, e.Client(), "one"), join(e, b, "two")
	first := await(e, one, "the first candidate leads")
	e.Require(two.Term() == nil, "there is one leader")
	e.NoError(lock.Evict(e.Context(), b.Client, path, first.Token()), "a leader can be evicted")
	kit.Await(e, first.Context().Done(), "a leader notices that its entry is deleted")
	second := await(e, two, "an eviction elects the next candidate")
	e.Require(one.Term() == nil, "there is one leader")

	two.Close()
	e.WantError(second.Err(), coord.ErrReleased, "closing a latch ends its term")
	_, err := two.Await(e.Context())
	e.WantError(err, coord.ErrClosed, "a closed latch never leads")
	wantLater(e, await(e, one, "a latch joins again after a loss"), second)
	one.Close()
	e.WantClean()
}

// oldSessionsEntryDoesNotElect has the client give up a session that lives on at the server.
func oldSessionsEntryDoesNotElect(e *kit.Env) {
	a := e.Client()
	latch := join(e, a, "a")
	first := await(e, latch, "a lone candidate leads")
	a.Link.On(faults.Is(faults.Close), faults.LoseRequest)
	a.Link.On(faults.Is(faults.Read), func(context.Context, *faults.Link, faults.Send) error { return driver.ErrExpired })
	kit.Must(a.Exists(e.Context(), path))
	e.AwaitEntries(2, "a latch joins again with its new session")
	e.Sleep(kit.Moment)
	e.Require(latch.Term() == nil, "a candidate does not lead through the entry of its old session")

	e.NoError(lock.Evict(e.Context(), a.Client, path, first.Token()), "an old entry can be removed")
	wantLater(e, await(e, latch, "a candidate leads once its old entry has gone"), first)
}

func onlookersSeeTheLeader(e *kit.Env) {
	c, ctx := e.Client(), e.Context()
	onlooker := election.New(c.Client, path)
	kit.Must(e.Client().Create(ctx, path+"/0", []byte("stray")))
	seen := make(chan election.Candidate, 8)
	e.Go(func() {
		for now, err := range onlooker.Watch(ctx) {
			if err == nil && !now.Stale {
				seen <- now.Leader
			}
		}
	})
	kit.Equal(e, kit.Await(e, seen, "Watch starts with the present"), election.Candidate{}, "a stray child does not lead")
	_, err := onlooker.Leader(ctx)
	e.WantError(err, election.ErrNoLeader, "there is no leader without candidates")

	latch := join(e, e.Client(), "go")
	ours := election.Candidate{ID: "go", Token: await(e, latch, "a lone candidate leads").Token()}
	kit.Equal(e, kit.Await(e, seen, "Watch reports a new leader"), ours, "Watch reports the leader's ID and token")
	entry, _, err := e.Client().Claim(ctx, path+"/*-latch-", []byte("java"), coord.Sequential)
	e.NoError(err, "an entry can be made with a bare ID, as Curator stores it")
	theirs := election.Candidate{ID: "java", Token: entry.Token()}
	all := kit.Must(onlooker.Candidates(ctx))
	e.Require(slices.Equal(all, []election.Candidate{ours, theirs}), "candidates are listed in order, Curator's too: got %v", all)
	kit.Equal(e, kit.Must(onlooker.Leader(ctx)), ours, "the first candidate is the leader")

	latch.Close()
	kit.Equal(e, kit.Await(e, seen, "Watch reports a new leader"), theirs, "Watch reports only changes of leader")
	kit.Equal(e, c.Link.Calls(faults.Commit), 0, "an onlooker writes nothing")
}

func sweepLatch(e *kit.Env) {
	kit.Sweep(e, func(t *kit.Trial) {
		rival := join(t.Env, t.Client(), "rival")
		defer rival.Close()
		first := await(t.Env, rival, "a lone candidate leads")
		latch, err := as(t.Victim, "victim").Join(t.Ctx)
		if !t.Succeeded(err, "joining outlasts a fault") {
			return
		}
		defer latch.Close()
		t.Eventually("a candidate watches the line", func() bool { return t.Victim.Link.Calls(faults.Update) > 0 })
		t.Require(latch.Term() == nil, "no fault makes a second leader")
		rival.Close()
		wantLater(t.Env, await(t.Env, latch, "a resignation reaches the next candidate despite a fault"), first)
	})
}
