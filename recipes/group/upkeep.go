package group

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/internal/ctxs"
)

var (
	errTaken      = fmt.Errorf("%w: a session holds it", coord.ErrExists)
	errPersistent = fmt.Errorf("%w: it is a persistent node", coord.ErrExists)
)

var backoff = coord.ExponentialBackoff(10*time.Millisecond, 5*time.Second)

// start creates the node for the first time.
func (n *Node) start(ctx context.Context, patience *time.Duration) error {
	err := n.create(ctx)
	if !errors.Is(err, coord.ErrExists) {
		return err
	}
	if patience == nil {
		session, err := n.client.Session(ctx)
		if err != nil {
			return err
		}
		patience = new(session.TTL() * 5 / 2) // a server may take twice the TTL to end a session
	}
	if *patience <= 0 {
		return err
	}
	n.client.Logger().Warn("waiting for another session's node to go", "path", n.path, "patience", *patience)
	waiting, cancel := context.WithTimeout(ctx, *patience)
	defer cancel()
	for failures := 1; errors.Is(err, coord.ErrExists); failures++ {
		pause(waiting, failures)
		holder, broken := n.await(waiting, func(node *coord.Node) bool { return node == nil || !node.Ephemeral })
		switch {
		case ctx.Err() != nil:
			return fmt.Errorf("%w: %w", errTaken, ctxs.Ended(ctx))
		case broken != nil && waiting.Err() != nil:
			return fmt.Errorf("%w, and has not let go within %v", errTaken, *patience)
		case broken != nil:
			return broken
		case holder != nil:
			return errPersistent
		}
		err = n.create(ctx)
	}
	return err
}

// maintain creates the node again each time that it goes, until it is closed.
func (n *Node) maintain() {
	for {
		claim := n.latest()
		cause := n.guard(claim)
		if n.ctx.Err() != nil || errors.Is(cause, coord.ErrClosed) {
			n.stop(cause)
			return
		}
		n.setAbsence(cause)
		claim.Drop()
		_, end := n.client.Observe(n.ctx, "node.absent", n.path)
		end(n.restore())
	}
}

// guard returns why the claim's node has gone. Its watch begins after the create,
// as an older one could pass over a node that came and went at once.
func (n *Node) guard(claim *coord.Claim) error {
	ctx, cancel := ctxs.Either(n.ctx, claim.Context())
	defer cancel()
	for failures := 1; ; failures++ {
		_, err := n.await(ctx, func(node *coord.Node) bool { return node == nil || node.Created != claim.Token() })
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err == nil:
			return coord.ErrEvicted
		case errors.Is(err, coord.ErrClosed):
			return coord.ErrClosed
		}
		n.client.Logger().Warn("cannot watch a kept node", "path", n.path, "cause", err)
		pause(ctx, failures)
	}
}

// restore creates the node however long that takes. Whatever is at the path, be
// it the node of this client's last session, has to go by itself.
func (n *Node) restore() error {
	for failures := 1; n.ctx.Err() == nil; failures++ {
		err := n.create(n.ctx)
		if err == nil {
			n.client.Logger().Info("kept node is back", "path", n.path)
			return nil
		}
		n.setAbsence(err)
		pause(n.ctx, failures)
		if errors.Is(err, coord.ErrExists) {
			// If the watch fails, the next create finds out just as well.
			_, _ = n.await(n.ctx, func(node *coord.Node) bool { return node == nil })
		}
	}
	return context.Cause(n.ctx)
}

func (n *Node) create(ctx context.Context) error {
	return n.inTurn(ctx, func() error {
		claim, _, err := n.client.Claim(ctx, n.path, n.data)
		if err != nil {
			return err
		}
		n.mu.Lock()
		defer n.mu.Unlock()
		close(n.replaced)
		n.claim, n.absence, n.replaced = claim, nil, make(chan struct{})
		return nil
	})
}

// await returns what is at the path, which may be nil, once that is as wanted.
func (n *Node) await(ctx context.Context, wanted func(*coord.Node) bool) (node *coord.Node, err error) {
	for update, err := range n.client.Watch(ctx, n.path, coord.Self) {
		for _, change := range update.Changes {
			node = change.New
		}
		if err != nil || wanted(node) {
			return node, err
		}
	}
	return node, nil
}

func (n *Node) setAbsence(cause error) {
	if n.ctx.Err() != nil {
		return
	}
	n.client.Logger().Warn("kept node is away", "path", n.path, "cause", cause)
	n.mu.Lock()
	defer n.mu.Unlock()
	n.absence = cause
}

func pause(ctx context.Context, failures int) {
	wait, _ := backoff(failures)
	ctxs.Sleep(ctx, wait)
}
