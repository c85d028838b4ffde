package group

import (
	"context"
	"iter"

	"github.com/quorate-go/quorate/recipes/internal/mirror"
)

// A View follows the members of a group, and answers without the network. It
// shows what the server has, so a member that has lost its session drops out of
// its own view too. It is safe for concurrent use.
type View[P any] struct {
	path   string
	mirror *mirror.Mirror[Member[P]]
}

// Members returns the members, sorted by ID, in a new slice.
func (v *View[P]) Members() []Member[P] { return v.mirror.Snapshot().List() }

// Get returns the member with the given ID, if there is one.
func (v *View[P]) Get(id string) (Member[P], bool) {
	if member := v.mirror.Snapshot().Child(v.path, id); member != nil {
		return *member, true
	}
	return Member[P]{}, false
}

// Len returns the number of members.
func (v *View[P]) Len() int { return v.mirror.Snapshot().Len() }

// Watch is like [Group.Watch], and also ends when the view is closed.
func (v *View[P]) Watch(ctx context.Context) iter.Seq2[[]Member[P], error] {
	return v.mirror.Lists(ctx)
}

// Stale reports whether the view is out of touch with the server, or closed. A
// stale view goes on showing the members that it last knew.
func (v *View[P]) Stale() bool { return v.mirror.Stale() }

// Close stops following the group. It may be called again.
func (v *View[P]) Close() error {
	v.mirror.Close()
	return nil
}
