package promises

import (
	"context"
	"maps"
	"slices"

	"github.com/quorate-go/quorate/conformance/internal/kit"
	"github.com/quorate-go/quorate/coord"
)

// A mirror folds a watch's changes into a copy of the nodes, and checks each on
// the way. It reads only when asked.
type mirror struct {
	e       *kit.Env
	updates chan *coord.Update
	err     error                 // why updates was closed
	nodes   map[string]coord.Node // nil before the first update
	newest  map[string]coord.Version
	stale   bool
}

func watch(ctx context.Context, e *kit.Env, c *kit.Client, path string, scope coord.Scope) *mirror {
	m := &mirror{e: e, updates: make(chan *coord.Update), newest: map[string]coord.Version{}}
	e.Go(func() {
		defer close(m.updates)
		for update, err := range c.Watch(ctx, path, scope) {
			if err != nil {
				m.err = err
				return
			}
			select {
			case m.updates <- &update:
			case <-ctx.Done():
			}
		}
	})
	return m
}

func (m *mirror) String() string { return describe(slices.Collect(maps.Values(m.nodes))) }

// next applies one update, or returns the error that ended the watch.
func (m *mirror) next(rule string) error {
	update := kit.Await(m.e, m.updates, rule)
	if update == nil {
		m.e.Require(m.err != nil, "a watch ends with an error")
		return m.err
	}
	if m.nodes == nil {
		m.nodes = map[string]coord.Node{}
	}
	m.stale = update.Stale
	for _, change := range update.Changes {
		path := change.Path()
		known, had := m.nodes[path]
		m.e.Require(had == (change.Old != nil) && (!had || known.Version == change.Old.Version),
			"a change starts from what the watch last reported: got %+v after %+v", change.Old, known)
		delete(m.nodes, path)
		if n := change.New; n != nil {
			m.e.Require(n.Dir || n.Version >= m.newest[path], "a node never goes back in time: %q went from version %d to %d", path, m.newest[path], n.Version)
			m.nodes[path], m.newest[path] = *n, max(n.Version, m.newest[path])
		}
	}
	return nil
}

// reach reads until the copy is fresh and as wanted, or the watch ends.
func (m *mirror) reach(rule, want string) error {
	for m.nodes == nil || m.stale || m.String() != want {
		if err := m.next(rule + ": the view is {" + m.String() + "}, and should become {" + want + "}"); err != nil {
			return err
		}
	}
	return nil
}

// until is reach for a watch that must not end.
func (m *mirror) until(rule, want string) { m.e.NoError(m.reach(rule, want), rule) }
