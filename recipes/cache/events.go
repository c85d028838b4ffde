package cache

import (
	"context"
	"fmt"
	"iter"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/internal/mirror"
)

// A Kind says what an event reports.
type Kind int

const (
	// Added has a New node.
	Added Kind = iota + 1
	// Updated has an Old and a New node. If their Created differ, the node was
	// deleted and made again.
	Updated
	// Removed has an Old node.
	Removed
	// Stale says that the cache is out of touch with the server.
	Stale
	// Synced says that the events so far have caught up with the server. It
	// follows the nodes that were there at first, and ends each stale spell.
	Synced
)

func (k Kind) String() string {
	if k < Added || k > Synced {
		return fmt.Sprintf("Kind(%d)", int(k))
	}
	return [...]string{"added", "updated", "removed", "stale", "synced"}[k-Added]
}

// An Event is a change to a cache. The fields that its kind lacks are zero.
type Event struct {
	Kind     Kind
	Path     string
	Old, New coord.Node
}

// Events yields an [Added] for each node in the cache, then [Synced] or [Stale],
// and then what changes. The cache's reads are at least as new as the last event.
//
// A slow reader holds up nobody: the changes to a node that it has yet to hear
// of are merged into one. The stream ends with an error when ctx ends or the
// cache or its client is closed.
func (c *Cache) Events(ctx context.Context) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		var last *mirror.Snapshot[coord.Node]
		for step, err := range c.mirror.Steps(ctx) {
			if err != nil {
				yield(Event{}, err)
				return
			}
			for event := range eventsOf(step, last) {
				if !yield(event, nil) {
					return
				}
			}
			last = step.Snapshot
		}
	}
}

// eventsOf yields what leads to step from last, which is nil at first.
func eventsOf(step mirror.Step[coord.Node], last *mirror.Snapshot[coord.Node]) iter.Seq[Event] {
	return func(yield func(Event) bool) {
		if last == nil {
			for node := range step.All {
				if !yield(eventOf(nil, &node)) {
					return
				}
			}
		}
		for _, change := range step.Changes {
			if !yield(eventOf(change.Old, change.New)) {
				return
			}
		}
		switch {
		case last != nil && last.Stale == step.Stale:
		case step.Stale:
			yield(Event{Kind: Stale})
		default:
			yield(Event{Kind: Synced})
		}
	}
}

func eventOf(before, after *coord.Node) Event {
	switch {
	case before == nil:
		return Event{Kind: Added, Path: after.Path, New: *after}
	case after == nil:
		return Event{Kind: Removed, Path: before.Path, Old: *before}
	}
	return Event{Kind: Updated, Path: after.Path, Old: *before, New: *after}
}
