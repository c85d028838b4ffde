package barrier

import (
	"context"
	"iter"
	"strings"

	"github.com/quorate-go/quorate/coord"
)

const (
	readyName = "ready"
	// memberPrefix sorts after the UUIDs of Curator's members. The lowest of
	// those leaves last, so none of them removes ready while one of ours needs it.
	memberPrefix = "member-"
	idLength     = 16
)

// A room is what a watch shows of a double barrier.
type room struct {
	members map[string]*coord.Node // by path
	ready   *coord.Node
}

// follow yields the room whenever it changes. It ends only with an error.
func (d *Double) follow(ctx context.Context) iter.Seq2[*room, error] {
	return func(yield func(*room, error) bool) {
		r := &room{members: map[string]*coord.Node{}}
		for update, err := range d.client.Watch(ctx, d.path, coord.Children) {
			for _, change := range update.Changes {
				if !r.apply(change) {
					d.client.Logger().Warn("ignoring a node that is no member of the barrier", "path", change.Path())
				}
			}
			if !yield(r, err) {
				return
			}
		}
	}
}

// apply takes in a change, and reports whether the node belongs in a barrier.
func (r *room) apply(change coord.Change) bool {
	n := change.New
	if change.Old != nil && change.Old.Name() == readyName {
		r.ready = nil
	}
	delete(r.members, change.Path())
	switch {
	case n == nil:
	case n.Name() == readyName && !n.Dir:
		r.ready = n
	case n.Ephemeral:
		r.members[n.Path] = n
	default:
		return false
	}
	return true
}

// count returns how many members a listing has, or none if it has ready. One
// that has come back on a new session may still have its old node, and counts once.
func (r *room) count(listing []coord.Node) int {
	ids := map[string]bool{}
	for _, n := range listing {
		id := n.Name()
		if id == readyName {
			return 0
		}
		if ours(id) {
			id = id[:len(memberPrefix)+idLength]
		}
		if r.members[n.Path] != nil {
			ids[id] = true
		}
	}
	return len(ids)
}

// isNewest picks the one member that begins a round. Curator's see to that themselves.
func (r *room) isNewest(created int64) bool {
	for _, n := range r.members {
		if n.Created > created && ours(n.Name()) {
			return false
		}
	}
	return true
}

func (r *room) anyOlderThan(ready coord.Node) bool {
	for _, n := range r.members {
		if n.Created <= ready.Created {
			return true
		}
	}
	return false
}

func ours(name string) bool {
	return strings.HasPrefix(name, memberPrefix) && len(name) > len(memberPrefix)+idLength
}
