// Package barrier makes processes wait for each other: at a [Gate] that someone
// opens, or at a [Double] barrier that a number of members enter and leave together.
package barrier

import (
	"context"
	"errors"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/internal/fault"
)

// A Gate holds waiters back while it is shut. It starts open, and stays as it
// was left whatever becomes of the client that left it so.
type Gate struct {
	client *coord.Client
	path   string
}

// NewGate returns the gate at path, which should hold nothing else.
func NewGate(c *coord.Client, path string) *Gate { return &Gate{client: c, path: path} }

// Shut shuts the gate, if it is open.
func (g *Gate) Shut(ctx context.Context) error {
	_, err := g.client.Create(ctx, g.path, []byte("shut"))
	return fault.Name("shut", g.path, except(err, coord.ErrExists))
}

// Open opens the gate, if it is shut.
func (g *Gate) Open(ctx context.Context) error {
	err := g.client.Delete(ctx, g.path, coord.AnyVersion)
	return fault.Name("open", g.path, except(err, coord.ErrNotFound))
}

// IsOpen reports whether the gate is open.
func (g *Gate) IsOpen(ctx context.Context) (bool, error) {
	n, err := g.client.Get(ctx, g.path)
	if errors.Is(err, coord.ErrNotFound) {
		return true, nil
	}
	return n.Dir, fault.Name("get", g.path, err)
}

// Wait returns once the gate is open, or has been for however short a time.
func (g *Gate) Wait(ctx context.Context) (err error) {
	ctx, end := g.client.Observe(ctx, "barrier.wait", g.path)
	defer func() { end(err) }()
	var shut *coord.Node
	for update, err := range g.client.Watch(ctx, g.path, coord.Self) {
		if err != nil {
			return fault.Name("wait", g.path, err)
		}
		for _, change := range update.Changes {
			// A node that has been replaced was gone in between.
			if change.New == nil || shut != nil && change.New.Created != shut.Created {
				return nil
			}
			shut = change.New
		}
		if shut == nil {
			break
		}
	}
	return nil
}

// except returns err unless it is one of those that are harmless.
func except(err error, harmless ...error) error {
	for _, target := range harmless {
		if errors.Is(err, target) {
			return nil
		}
	}
	return err
}
