// Package cache keeps a local copy of a node, its children or a subtree.
//
// A cache may lag behind the server and pass over states, but it never takes a
// node back in time, and it equals the server again after any outage.
package cache

import (
	"context"
	"iter"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/internal/fault"
	"github.com/quorate-go/quorate/recipes/internal/mirror"
)

// A Cache is safe for concurrent use. Its reads allocate nothing and never touch
// the network. All readers share the data of its nodes, so do not modify that.
type Cache struct {
	mirror *mirror.Mirror[coord.Node]
}

// Open returns a cache of the nodes that scope selects at path, once it holds
// all of them. The path need not exist. The context bounds the first load alone.
func Open(ctx context.Context, c *coord.Client, path string, scope coord.Scope) (*Cache, error) {
	m, err := mirror.Open(ctx, c, path, scope, func(change coord.Change, _ *coord.Node) *coord.Node { return change.New })
	if err != nil {
		return nil, fault.Name("open cache", path, err)
	}
	return &Cache{mirror: m}, nil
}

// Get returns the node with the given full path, if the cache has it.
func (c *Cache) Get(path string) (coord.Node, bool) {
	if node := c.mirror.Snapshot().Get(path); node != nil {
		return *node, true
	}
	return coord.Node{}, false
}

// Len returns the number of nodes, directories included.
func (c *Cache) Len() int { return c.mirror.Snapshot().Len() }

// All yields the nodes as they were when the loop began: each after its parent,
// and siblings by name.
func (c *Cache) All() iter.Seq[coord.Node] {
	return func(yield func(coord.Node) bool) { c.mirror.Snapshot().All(yield) }
}

// Children is like All, for the children of path alone.
func (c *Cache) Children(path string) iter.Seq[coord.Node] {
	return func(yield func(coord.Node) bool) { c.mirror.Snapshot().Children(path, yield) }
}

// Stale reports whether the cache is out of touch with the server, or closed.
// A stale cache goes on serving what it last knew.
func (c *Cache) Stale() bool { return c.mirror.Stale() }

// Close stops following the server and ends [Cache.Events]. It may be called again.
func (c *Cache) Close() error {
	c.mirror.Close()
	return nil
}
