package consul

import (
	"context"

	"github.com/quorate-go/quorate/coord/driver"
)

// manyNames is where a list of keys and a read of the new ones, though two
// requests, cost less than one listing with values.
const manyNames = 24

// A roll has the nodes of a long Names watch by key, so that the watch can wait
// for keys alone. A sequential name is used once, so its Seq cannot change.
type roll map[string]driver.Node

// ofNames sizes v up by its names alone.
func (v view) ofNames(bulky bool) view {
	size := 0
	for _, node := range v.nodes {
		size += len(node.Path)
	}
	v.large, v.bulky = size > largeBytes, bulky && len(v.nodes) > 0
	return v
}

// rollOf returns nil for a view that is better listed whole.
func rollOf(q driver.Query, v view) roll {
	if q.Scope != driver.Names || v.large || len(v.nodes) < manyNames && !v.bulky {
		return nil
	}
	known := make(roll, len(v.nodes))
	for _, node := range v.nodes {
		node.Data = nil
		known[keyOf(node.Path)] = node
	}
	return known
}

// complete turns a list of keys into a view, by reading those that are new.
func (w *watch) complete(ctx context.Context, r reply) (view, error) {
	v := view{index: r.index, nodes: make([]driver.Node, 0, len(r.keys))}
	var unknown []string
	for _, key := range r.keys {
		if node, ok := w.known[key]; ok {
			v.nodes = append(v.nodes, node)
		} else if driver.IsNode(pathOf(key)) {
			unknown = append(unknown, key)
		}
	}
	changed := len(unknown) > 0 || len(v.nodes) < len(w.known)
	// A change without a higher index is a delete-tree, or comes from a deposed leader.
	if r.index < w.at.index || r.index == w.at.index && changed || len(unknown) > maxTxnOps {
		return w.reread(ctx)
	}
	bounded, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	pairs, err := w.getAll(bounded, unknown)
	if err == nil && len(pairs) < len(unknown) { // no longer one snapshot
		return w.reread(ctx)
	}
	v.nodes = append(v.nodes, nodesOf(w.query, pairs)...)
	return v.ofNames(w.at.bulky), err
}
