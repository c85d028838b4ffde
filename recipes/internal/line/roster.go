package line

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/quorate-go/quorate/coord"
)

// ErrLimitMismatch says that the entries of a semaphore disagree on its limit.
var ErrLimitMismatch = errors.New("the semaphore is in use with another limit")

// A roster is one consistent view of a line.
type roster struct {
	log     *slog.Logger
	entries []entry         // first come first
	shared  map[string]bool // IDs of exclusive entries that have become shared

	preferWatch bool // the backend's advice, with a listing
}

func newRoster(log *slog.Logger, nodes []coord.Node) *roster {
	r := &roster{log: log, entries: make([]entry, 0, len(nodes))}
	for _, n := range nodes {
		if e, ok := r.admit(n); ok {
			r.entries = append(r.entries, e)
		}
	}
	slices.SortFunc(r.entries, inOrder)
	return r
}

func inOrder(a, b entry) int {
	if a.seq != b.seq {
		return cmp.Compare(a.seq, b.seq)
	}
	return strings.Compare(a.name, b.name)
}

// admit returns the entry that n is, or else takes note of whatever it is.
func (r *roster) admit(n coord.Node) (entry, bool) {
	if id, ok := strings.CutPrefix(n.Name(), sharePrefix); ok {
		if r.shared == nil {
			r.shared = map[string]bool{}
		}
		r.shared[id] = true
		return entry{}, false
	}
	e, ok := parseEntry(n)
	if !ok {
		r.log.Warn("skipping a node that does not belong in a waiting line", "path", n.Path)
	}
	return e, ok
}

func (r *roster) add(n coord.Node) {
	if e, ok := r.admit(n); ok {
		i, _ := r.find(e)
		r.entries = slices.Insert(r.entries, i, e)
	}
}

func (r *roster) remove(n coord.Node) {
	if id, ok := strings.CutPrefix(n.Name(), sharePrefix); ok {
		delete(r.shared, id)
	}
	switch i, found := r.find(entry{name: n.Name(), seq: n.Seq}); {
	case found && i == 0:
		r.entries = r.entries[1:]
	case found:
		r.entries = slices.Delete(r.entries, i, i+1)
	}
}

func (r *roster) find(e entry) (int, bool) { return slices.BinarySearchFunc(r.entries, e, inOrder) }

func (r *roster) has(e entry) bool {
	_, found := r.find(e)
	return found
}

func (r *roster) kindOf(e entry) Kind {
	if e.kind == Exclusive && len(r.shared) > 0 && r.shared[e.id()] {
		return Shared
	}
	return e.kind
}

// lets reports whether the roster has me, and nothing that blocks me. If it does
// not let an entry that it has, it lets no later one of ours either.
func (r *roster) lets(me entry) bool {
	kind, permits := r.kindOf(me), me.permits
	for _, e := range r.entries {
		if e.seq > me.seq {
			break // an equal Seq blocks
		}
		if e.left || e.name == me.name {
			continue
		}
		permits += e.permits
		if kind == Exclusive || kind != r.kindOf(e) || !me.fitsBeside(e, permits) {
			return false
		}
	}
	return r.has(me)
}

// past returns a roster that decides as r does for the entries behind holder,
// whom r lets in. It spares each of a crowd of readers a look at all the others.
func (r *roster) past(holder entry) *roster {
	if r.kindOf(holder) != Shared {
		return r
	}
	i, _ := r.find(holder)
	return &roster{log: r.log, entries: r.entries[i:], shared: r.shared}
}

// checkLimit holds me to the limit of the earliest entry that states one.
func (r *roster) checkLimit(me entry) error {
	if me.kind != Counted {
		return nil
	}
	i := slices.IndexFunc(r.entries, func(e entry) bool { return e.limit > 0 && !e.left })
	if i >= 0 && r.entries[i].limit != me.limit {
		return fmt.Errorf("%w: %d, not %d", ErrLimitMismatch, r.entries[i].limit, me.limit)
	}
	return nil
}

// sentinel names an entry that must go before me is next in line, if there is
// one. Until it does, nothing else that happens in the line matters to me.
func (r *roster) sentinel(me entry) string {
	if i, found := r.find(me); found && i >= 2 && me.kind == Exclusive {
		return r.entries[i-2].name
	}
	return ""
}
