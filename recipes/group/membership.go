package group

import (
	"context"

	"github.com/quorate-go/quorate/recipes/codec"
	"github.com/quorate-go/quorate/recipes/internal/fault"
)

// A Membership keeps one member in a group. It is safe for concurrent use.
type Membership[P any] struct {
	id    string
	node  *Node
	codec codec.Codec
}

// ID returns the member's ID.
func (m *Membership[P]) ID() string { return m.id }

// Update replaces the member's payload; see [Node.Set].
func (m *Membership[P]) Update(ctx context.Context, payload P) error {
	data, err := m.codec.Marshal(payload)
	if err == nil {
		err = m.node.Set(ctx, data)
	}
	return fault.Name("update member", m.node.Path(), err)
}

// Err returns why the member is not in the group at the moment, or nil; see [Node.Err].
func (m *Membership[P]) Err() error { return m.node.Err() }

// Leave takes the member out of the group; see [Node.Release].
func (m *Membership[P]) Leave(ctx context.Context) error {
	return fault.Name("leave", m.node.Path(), m.node.Release(ctx))
}

// Close is Leave with a timeout of a few seconds.
func (m *Membership[P]) Close() error { return fault.Name("leave", m.node.Path(), m.node.Close()) }
