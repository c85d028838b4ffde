package group

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/internal/ctxs"
	"github.com/quorate-go/quorate/recipes/internal/fault"
)

// closeTimeout bounds how long Close waits for the server to confirm the delete.
const closeTimeout = 3 * time.Second

// A Node is an ephemeral node that keeps itself alive. A reconnection leaves it
// untouched. After a deletion or the loss of the session it is created again,
// with its latest data, as soon as its path is free. It never writes to or
// deletes a node that it did not create. It is safe for concurrent use.
type Node struct {
	client *coord.Client
	path   string

	ctx  context.Context // ends when the node or its client is closed
	stop context.CancelCauseFunc
	done chan struct{} // closed when nothing will create the node again

	// turn is held for each write, so that a create never carries old data.
	turn chan struct{}
	data []byte

	mu       sync.Mutex
	claim    *coord.Claim  // the latest, which may have ended
	absence  error         // why the node is not there, or nil
	replaced chan struct{} // closed when there is a newer claim
}

// Keep creates an ephemeral node and keeps it alive until it is closed. The
// context bounds the start alone.
//
// If another session has a node at path, that may be an earlier run of this
// program whose session has yet to expire, so Keep waits for it to go; see
// [WithPatience]. If it stays, or is persistent, the error matches [coord.ErrExists].
func Keep(ctx context.Context, c *coord.Client, path string, data []byte, options ...Option) (*Node, error) {
	n, err := keep(ctx, c, path, data, newSettings(options))
	return n, fault.Name("keep", path, err)
}

func keep(ctx context.Context, c *coord.Client, path string, data []byte, s settings) (*Node, error) {
	n := &Node{
		client: c, path: path, data: bytes.Clone(data),
		done: make(chan struct{}), turn: make(chan struct{}, 1), replaced: make(chan struct{}),
	}
	if err := n.start(ctx, s.patience); err != nil {
		return nil, err
	}
	n.ctx, n.stop = context.WithCancelCause(context.WithoutCancel(ctx))
	running := c.Go(func(client context.Context) {
		defer close(n.done)
		defer context.AfterFunc(client, func() { n.stop(coord.ErrClosed) })()
		n.maintain()
	})
	if !running {
		return nil, coord.ErrClosed
	}
	return n, nil
}

// Path returns the path of the node.
func (n *Node) Path() string { return n.path }

// Err returns nil while the node is in place, as far as this process knows, and
// otherwise why it is not. Only [coord.ErrClosed] is final.
func (n *Node) Err() error {
	n.mu.Lock()
	defer n.mu.Unlock()
	switch {
	case n.ctx.Err() != nil:
		return context.Cause(n.ctx)
	case n.absence != nil:
		return n.absence
	}
	return n.claim.Err()
}

// Set replaces the node's data, now and whenever it is created again. If the
// node is away, Set waits for it to come back. After an error the node keeps its
// old data, unless that is [coord.ErrOutcomeUnknown].
func (n *Node) Set(ctx context.Context, data []byte) error {
	ctx, cancel := ctxs.Either(ctx, n.ctx)
	defer cancel()
	doubt, err := n.set(ctx, data)
	if doubt && err != nil && !errors.Is(err, coord.ErrOutcomeUnknown) {
		err = fmt.Errorf("%w: %w", coord.ErrOutcomeUnknown, err)
	}
	return fault.Name("set", n.path, err)
}

// set tries one claim after another. It also reports whether any attempt may
// have been applied.
func (n *Node) set(ctx context.Context, data []byte) (doubt bool, _ error) {
	for {
		n.mu.Lock()
		claim, replaced := n.claim, n.replaced
		n.mu.Unlock()

		err := n.write(ctx, claim, data)
		doubt = doubt || errors.Is(err, coord.ErrOutcomeUnknown)
		if away := errors.Is(err, coord.ErrEvicted) || claim.Err() != nil; err == nil || !away {
			return doubt, err
		}
		select {
		case <-replaced:
		case <-ctx.Done():
			if absence := n.Err(); absence != nil && n.ctx.Err() == nil {
				return doubt, fmt.Errorf("%w (the node is away: %s)", ctxs.Ended(ctx), absence.Error())
			}
			return doubt, ctxs.Ended(ctx)
		}
	}
}

func (n *Node) write(ctx context.Context, claim *coord.Claim, data []byte) error {
	return n.inTurn(ctx, func() error {
		err := claim.Set(ctx, data)
		if err == nil || errors.Is(err, coord.ErrOutcomeUnknown) {
			n.data = bytes.Clone(data)
		}
		return err
	})
}

func (n *Node) inTurn(ctx context.Context, write func() error) error {
	select {
	case n.turn <- struct{}{}:
		defer func() { <-n.turn }()
		return write()
	case <-ctx.Done():
		return ctxs.Ended(ctx)
	}
}

// Release deletes the node for good. If ctx ends before the server has confirmed
// that, it returns an error and the delete goes on in the background. It may be
// called again.
func (n *Node) Release(ctx context.Context) error {
	n.stop(fault.ErrClosed)
	<-n.done
	return n.latest().Release(ctx)
}

// Close is Release with a timeout of a few seconds.
func (n *Node) Close() error {
	ctx, cancel := context.WithTimeoutCause(context.Background(), closeTimeout,
		fmt.Errorf("%w: the delete goes on in the background", coord.ErrUnavailable))
	defer cancel()
	return n.Release(ctx)
}

func (n *Node) latest() *coord.Claim {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.claim
}
