package groups

import (
	"errors"
	"time"

	"github.com/quorate-go/quorate/conformance/internal/kit"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/internal/faults"
	"github.com/quorate-go/quorate/recipes/group"
)

func nodeComesBack(e *kit.Env) {
	ctx, c, other := e.Context(), e.Client(), e.Client()
	node := keep(e, c, "1")
	e.NoError(node.Set(ctx, []byte("2")), "a kept node can be set")
	first := awaitNode(e, other, 0, "2", "a kept node has its data")

	e.NoError(other.Delete(ctx, path, coord.AnyVersion), "an operator deletes a node")
	second := awaitNode(e, other, first.Created, "2", "a deleted node comes back with its latest data")

	c.Link.Expire()
	awaitNode(e, other, second.Created, "2", "a node comes back in a new session")
	e.Eventually("a node that is back has no error", func() bool { return node.Err() == nil })

	e.WantError(node.Set(ctx, make([]byte, 1<<20)), coord.ErrTooLarge, "data that no node can hold is refused")
	e.NoError(other.Delete(ctx, path, coord.AnyVersion), "an operator deletes a node")
	e.NoError(node.Set(ctx, []byte("3")), "Set waits for a node that is away")
	awaitNode(e, other, second.Created, "3", "a kept node has its data")
	e.NoError(node.Release(ctx), "a node is released")
	e.WantClean()
}

func nodeDeletedBeforeItsWatch(e *kit.Env) {
	c, other := e.Client(), e.Client()
	var deleteErr error
	deleted := c.Link.On(faults.Is(faults.Watch), faults.Before(func() { deleteErr = other.Delete(e.Context(), path, coord.AnyVersion) }))
	keep(e, c, "1")
	kit.Await(e, deleted, "a kept node is watched")
	e.NoError(deleteErr, "an operator deletes a node")
	awaitNode(e, other, 0, "1", "a node that went before its watch began comes back")
}

func nodeTakesNothingOver(e *kit.Env) {
	owner, rival := e.Client(), e.Client()
	keep(e, owner, "owner")
	before := kit.Must(owner.Get(e.Context(), path))
	for _, patience := range []time.Duration{0, kit.Moment} {
		_, err := group.Keep(e.Context(), rival.Client, path, []byte("rival"), group.WithPatience(patience))
		e.WantError(err, coord.ErrExists, "a path that a live session holds cannot be kept")
	}
	kit.Equal(e, kit.Must(owner.Get(e.Context(), path)).Version, before.Version, "another session's node is left alone")
}

func nodeWaitsForAUsurper(e *kit.Env) {
	ctx, c, rival := e.Context(), e.Client(), e.Client()
	node := keep(e, c, "mine")
	c.Link.Cut()
	e.NoError(rival.Delete(ctx, path, coord.AnyVersion), "an operator deletes a node")
	usurper := keep(e, rival, "theirs")
	c.Link.Heal()

	e.Eventually("a node says that its path is taken", func() bool { return errors.Is(node.Err(), coord.ErrExists) })
	set := kit.Start(e, func() (any, error) { return nil, node.Set(ctx, []byte("mine")) })
	kit.Quiet(e, set.Done, "Set does not write to another session's node")
	theirs := awaitNode(e, rival, 0, "theirs", "another session's node is left alone")

	e.NoError(usurper.Release(ctx), "a node is released")
	awaitNode(e, rival, theirs.Created, "mine", "a node comes back once its path is free")
	set.Value("Set goes on once the node is back")
}

func restartWaitsForTheOldSession(e *kit.Env) {
	dead, restarted := e.Client(), e.Client()
	kit.Must(dead.Create(e.Context(), path, []byte("old"), coord.Ephemeral))
	start := kit.Start(e, func() (*group.Node, error) { return group.Keep(e.Context(), restarted.Client, path, []byte("new")) })
	kit.Quiet(e, start.Done, "Keep waits while the old session lasts")
	dead.Link.Expire()
	start.Value("Keep succeeds once the old session has ended")
	awaitNode(e, restarted, 0, "new", "the node is the new process's")
}

func closing(e *kit.Env) {
	c := e.Client()
	node := keep(e, c, "1")
	e.Parallel(2, func(int) { e.NoError(node.Release(e.Context()), "Release may be called twice at once") })
	e.NoError(node.Close(), "a released node can be closed")
	e.WantError(node.Set(e.Context(), nil), coord.ErrClosed, "a closed node cannot be set")
	e.WantError(node.Err(), coord.ErrClosed, "a closed node says so")
	e.WantClean()

	node = keep(e, c, "2")
	e.NoError(c.Close(), "a client closes")
	e.WantError(node.Set(e.Context(), nil), coord.ErrClosed, "the node of a closed client cannot be set")
	e.NoError(node.Close(), "the node of a closed client can be closed")
	e.WantClean()
}

func sweepComingBack(e *kit.Env) {
	kit.Sweep(e, func(t *kit.Trial) {
		node, err := group.Keep(t.Ctx, t.Victim.Client, path, []byte("1"))
		if !t.Succeeded(err, "Keep outlasts a fault") {
			return
		}
		operator := t.Client()
		first := awaitNode(t.Env, operator, 0, "1", "a kept node is there despite a fault")
		err = operator.Delete(t.Context(), path, coord.AnyVersion)
		t.Require(err == nil || errors.Is(err, coord.ErrNotFound), "an operator deletes a node: %v", err)
		awaitNode(t.Env, operator, first.Created, "1", "a deleted node comes back despite a fault")
		t.Settle()
		t.NoError(node.Release(t.Context()), "a node is released")
	})
}
