package mirror

import (
	"strings"

	"github.com/tidwall/btree"

	"github.com/quorate-go/quorate/coord"
)

// A Snapshot is what a mirror held at one moment. It never changes, and reading
// it allocates nothing. Snapshots share the parts of a tree that they have in
// common, so that the next one costs O(log n) for each change.
type Snapshot[V any] struct {
	tree *btree.BTreeG[entry[V]]
	// Stale says that the watch was out of touch with the server.
	Stale bool
}

// A key sorts by parent and then by name, which keeps siblings together and
// puts every node after its parent.
type key struct{ parent, name string }

type entry[V any] struct {
	key
	value *V
}

func keyOf(path string) key {
	slash := strings.LastIndexByte(path, '/')
	if slash < 0 || path == "/" {
		return key{name: path}
	}
	return key{path[:max(slash, 1)], path[slash+1:]}
}

func (k key) compare(other key) int {
	if k.parent != other.parent {
		return strings.Compare(k.parent, other.parent)
	}
	return strings.Compare(k.name, other.name)
}

func newSnapshot[V any]() *Snapshot[V] {
	less := func(a, b entry[V]) bool { return a.compare(b.key) < 0 }
	return &Snapshot[V]{tree: btree.NewBTreeGOptions(less, btree.Options{Degree: 16, NoLocks: true})}
}

func (s *Snapshot[V]) clone() *Snapshot[V] { return &Snapshot[V]{tree: s.tree.Copy(), Stale: s.Stale} }

// load fills an empty snapshot. That takes no search while the keys come in order.
func (s *Snapshot[V]) load(first coord.Update, convert Convert[V]) {
	s.Stale = first.Stale
	for _, change := range first.Changes {
		if value := convert(change, nil); value != nil {
			s.tree.Load(entry[V]{keyOf(change.Path()), value})
		}
	}
}

// apply changes a snapshot that has not been published.
func (s *Snapshot[V]) apply(update coord.Update, convert Convert[V]) []Change[V] {
	s.Stale = update.Stale
	changes := make([]Change[V], 0, len(update.Changes))
	for _, change := range update.Changes {
		old := s.Get(change.Path())
		e := entry[V]{keyOf(change.Path()), convert(change, old)}
		switch e.value {
		case old:
			continue
		case nil:
			s.tree.Delete(e)
		default:
			s.tree.Set(e)
		}
		changes = append(changes, Change[V]{key: e.key, Old: old, New: e.value})
	}
	return changes
}

// Len returns the number of values.
func (s *Snapshot[V]) Len() int { return s.tree.Len() }

// Get returns the value at path, or nil.
func (s *Snapshot[V]) Get(path string) *V {
	e, _ := s.tree.Get(entry[V]{key: keyOf(path)})
	return e.value
}

// Child returns the value at the named child of parent, or nil.
func (s *Snapshot[V]) Child(parent, name string) *V {
	e, _ := s.tree.Get(entry[V]{key: key{parent, name}})
	return e.value
}

// At returns the value with the given place in the order of All.
func (s *Snapshot[V]) At(index int) *V {
	e, _ := s.tree.GetAt(index)
	return e.value
}

// All yields the values, each after its parent's, and siblings by name.
func (s *Snapshot[V]) All(yield func(V) bool) {
	s.tree.Scan(func(e entry[V]) bool { return yield(*e.value) })
}

// Children yields the values at the children of parent, by name.
func (s *Snapshot[V]) Children(parent string, yield func(V) bool) {
	s.tree.Ascend(entry[V]{key: key{parent: parent}}, func(e entry[V]) bool {
		return parent != "" && e.parent == parent && yield(*e.value)
	})
}

// List returns the values in the order of All, in a new slice.
func (s *Snapshot[V]) List() []V {
	list := make([]V, 0, s.Len())
	for value := range s.All {
		list = append(list, value)
	}
	return list
}
