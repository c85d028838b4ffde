// Package barriers has the cases for recipes/barrier.
package barriers

import (
	"context"
	"sync/atomic"

	"github.com/quorate-go/quorate/conformance/internal/kit"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/internal/faults"
	"github.com/quorate-go/quorate/recipes/barrier"
)

// Cases are the rules of gates and double barriers.
var Cases = []kit.Case{
	{Name: "gate", Run: gate},
	{Name: "gate opens for a moment", Run: gateOpensForAMoment},
	{Name: "gate sweep", Run: gateSweep},
	{Name: "rounds", Run: rounds},
	{Name: "no early entry", Run: noEarlyEntry},
	{Name: "gave up", Run: gaveUp},
	{Name: "died", Run: died},
	{Name: "latecomer", Run: latecomer},
	{Name: "slow leaver", Run: slowLeaver},
	{Name: "foreign member", Run: foreignMember},
	{Name: "calls", Run: calls},
	{Name: "sweep", Run: sweep},
}

const path = "/b"

func start(e *kit.Env, f func() error) *kit.Pending[struct{}] {
	return kit.Start(e, func() (struct{}, error) { return struct{}{}, f() })
}

func enter(ctx context.Context, e *kit.Env, c *kit.Client, size int) *kit.Pending[*barrier.Member] {
	return kit.Start(e, func() (*barrier.Member, error) { return barrier.NewDouble(c.Client, path, size).Enter(ctx) })
}

func leave(e *kit.Env, m *barrier.Member) *kit.Pending[struct{}] {
	return start(e, func() error { return m.Leave(e.Context()) })
}

func pair(e *kit.Env, a, b *kit.Client) (_, _ *barrier.Member) {
	first, second := enter(e.Context(), e, a, 2), enter(e.Context(), e, b, 2)
	return first.Value("two members enter a barrier of two"), second.Value("two members enter a barrier of two")
}

// complete sees members through their round.
func complete(e *kit.Env, members ...*kit.Pending[*barrier.Member]) {
	e.Parallel(len(members), func(i int) {
		e.NoError(members[i].Value("a full barrier lets its members in").Leave(e.Context()), "members leave together")
	})
}

// waitAt returns once c has seen the gate shut.
func waitAt(e *kit.Env, c *kit.Client) *kit.Pending[struct{}] {
	seen := c.Link.On(faults.Is(faults.Update), faults.Before(func() {}))
	waiter := start(e, func() error { return barrier.NewGate(c.Client, path).Wait(e.Context()) })
	kit.Await(e, seen, "a waiter watches the gate")
	kit.Quiet(e, waiter.Done, "a shut gate holds a waiter back")
	return waiter
}

func gate(e *kit.Env) {
	a, ctx := e.Client(), e.Context()
	g := barrier.NewGate(a.Client, path)
	e.NoError(g.Wait(ctx), "a gate starts open")
	e.NoError(g.Open(ctx), "an open gate can be opened")
	e.NoError(g.Shut(ctx), "a gate can be shut")
	e.NoError(g.Shut(ctx), "a shut gate can be shut")
	kit.Equal(e, kit.Must(g.IsOpen(ctx)), false, "a shut gate is not open")
	waiter := waitAt(e, e.Client())
	kit.Must(a.Put(ctx, path, []byte("other data")))
	a.Link.Expire()
	kit.Quiet(e, waiter.Done, "a gate stays shut when it is written, or its keeper dies")
	e.NoError(barrier.NewGate(e.Client().Client, path).Open(ctx), "anyone can open a gate")
	waiter.Value("an open gate releases its waiters")
	e.WantClean()
}

func gateOpensForAMoment(e *kit.Env) {
	g, b, ctx := barrier.NewGate(e.Client().Client, path), e.Client(), e.Context()
	e.NoError(g.Shut(ctx), "a gate can be shut")
	waiter := waitAt(e, b)
	b.Link.Cut()
	b.Link.Reset()
	e.NoError(g.Open(ctx), "a gate can be opened")
	e.NoError(g.Shut(ctx), "a gate can be shut")
	b.Link.Heal()
	waiter.Value("a gate that has been open releases a waiter that did not see it so")
}

func gateSweep(e *kit.Env) {
	kit.Sweep(e, func(t *kit.Trial) {
		g := barrier.NewGate(t.Victim.Client, path)
		if t.Succeeded(g.Shut(t.Ctx), "a gate can be shut") && t.Succeeded(g.Open(t.Ctx), "a gate can be opened") {
			t.Succeeded(g.Wait(t.Ctx), "an open gate holds nobody back")
		}
		t.Settle()
	})
}

func rounds(e *kit.Env) {
	const size, rounds = 4, 6
	clients := []*kit.Client{e.Client(), e.Client(), e.Client()}
	var came, finished [rounds]atomic.Int64
	e.Parallel(size, func(i int) {
		d := barrier.NewDouble(clients[i%len(clients)].Client, path, size)
		for round := range rounds {
			came[round].Add(1)
			m := kit.Must(d.Enter(e.Context()))
			kit.Equal(e, came[round].Load(), size, "nobody enters before all have come")
			finished[round].Add(1)
			e.NoError(m.Leave(e.Context()), "members leave together")
			kit.Equal(e, finished[round].Load(), size, "nobody leaves before all have finished")
		}
	})
	kit.Equal(e, len(kit.Must(clients[0].Children(e.Context(), path))), 0, "a finished round leaves nothing")
	e.WantClean()
}

func noEarlyEntry(e *kit.Env) {
	a, b, ctx := e.Client(), e.Client(), e.Context()
	kit.Must(b.Create(ctx, path+"/ready", []byte("left over")))
	first := enter(ctx, e, a, 2)
	e.Eventually("a leftover ready is removed", func() bool { return !kit.Must(b.Exists(ctx, path+"/ready")) })
	e.AwaitEntries(1, "a member waits")
	kit.Must(b.Create(ctx, path+"/stray", []byte("x")))
	a.Net.Reset()
	kit.Quiet(e, first.Done, "neither a leftover, a stray node nor a reconnection admits a lone member")
	a.Link.Expire()
	kit.Quiet(e, first.Done, "a new session does not admit a lone member")
	complete(e, first, enter(ctx, e, b, 2))
	e.WantClean()
}

func gaveUp(e *kit.Env) {
	a, b := e.Client(), e.Client()
	ctx, cancel := context.WithCancel(e.Context())
	quitter := enter(ctx, e, a, 2)
	e.AwaitEntries(1, "a member waits")
	cancel()
	e.WantError(quitter.Err("a member gives up"), context.Canceled, "a member that gives up says why")
	e.AwaitEntries(0, "a member that gives up leaves no node")
	next := enter(e.Context(), e, b, 2)
	kit.Quiet(e, next.Done, "a member that gave up does not count")
	complete(e, next, enter(e.Context(), e, a, 2))
	e.WantClean()
}

func died(e *kit.Env) {
	a, b := e.Client(), e.Client()
	survivor, dead := pair(e, a, b)
	leaving := leave(e, survivor)
	kit.Quiet(e, leaving.Done, "a member waits for the others to leave")
	b.Link.Expire()
	leaving.Value("a member that died does not hang the rest")
	kit.Must(b.Exists(e.Context(), "/elsewhere")) // so that it finds out now
	kit.Await(e, dead.Context().Done(), "a member is told of its loss")
	e.WantError(dead.Leave(e.Context()), coord.ErrSessionLost, "a member that was left behind hears of it")
}

func latecomer(e *kit.Env) {
	a, b, c := e.Client(), e.Client(), e.Client()
	first, second := pair(e, a, b)
	late := enter(e.Context(), e, c, 2)
	kit.Quiet(e, late.Done, "a latecomer waits for the next round")
	e.AwaitEntries(2, "a latecomer keeps no node during a round")
	leaving := leave(e, first)
	e.NoError(second.Leave(e.Context()), "a latecomer holds up nobody")
	leaving.Value("a latecomer holds up nobody")
	complete(e, late, enter(e.Context(), e, a, 2))
	e.WantClean()
}

func slowLeaver(e *kit.Env) {
	a, b, c := e.Client(), e.Client(), e.Client()
	slow, fast := pair(e, a, b)
	leaving := leave(e, slow)
	e.AwaitEntries(1, "a member that leaves removes its node")
	a.Link.Cut()
	a.Link.Reset()
	e.NoError(fast.Leave(e.Context()), "the last member leaves at once")
	next, other := pair(e, b, c)
	a.Link.Heal()
	leaving.Value("the next round does not hang a slow member of the last")
	e.Require(kit.Must(b.Exists(e.Context(), path+"/ready")), "a slow member does not end the next round")
	leaving = leave(e, next)
	e.NoError(other.Leave(e.Context()), "members leave together")
	leaving.Value("members leave together")
	e.WantClean()
}

// foreignMember plays one of Curator's members.
func foreignMember(e *kit.Env) {
	a, java, ctx := e.Client(), e.Client(), e.Context()
	const theirs = path + "/f81d4fae-7dec-11d0-a765-00a0c91e6bf6"
	ours := enter(ctx, e, a, 2)
	e.AwaitEntries(1, "a member waits")
	kit.Must(java.Create(ctx, theirs, []byte("10.0.0.1"), coord.Ephemeral))
	leaving := leave(e, ours.Value("a member with any name counts"))
	kit.Quiet(e, leaving.Done, "a member with any name is waited for")
	e.NoError(java.Delete(ctx, theirs, coord.AnyVersion), "a member leaves")
	leaving.Value("members leave together")
}

func calls(e *kit.Env) {
	c := e.Client()
	complete(e, enter(e.Context(), e, c, 1))
	kit.Equal(e, c.Link.Calls(faults.Commit), 4, "a round is two commits for each member, and two for ready")
	kit.Equal(e, c.Link.Calls(faults.Read), 1, "a round is one read")
	kit.Equal(e, c.Link.Calls(faults.Watch), 2, "a member watches once to enter and once to leave")
}

func sweep(e *kit.Env) {
	kit.Sweep(e, func(t *kit.Trial) {
		// A barrier of one makes every call that the last member of a larger one does.
		if m, err := barrier.NewDouble(t.Victim.Client, path, 1).Enter(t.Ctx); t.Succeeded(err, "a member enters") {
			t.Succeeded(m.Leave(t.Ctx), "a member leaves")
		}
		t.WantClean()
		t.Settle()
		if kit.Must(t.Victim.Exists(t.Context(), path+"/ready")) {
			complete(t.Env, enter(t.Context(), t.Env, t.Client(), 1)) // a leftover hangs nobody
		}
	})
}
