package memory

import (
	"context"
	"iter"

	"github.com/quorate-go/quorate/coord/driver"
	"github.com/quorate-go/quorate/internal/wake"
)

// maxDirty bounds what a slow watcher costs. Past it, it gets a new snapshot.
const maxDirty = 1 << 14

// A change is what happened to a path.
type change int

const (
	cameOrWent change = iota
	rewritten
)

// A watcher remembers which paths changed, and looks them up when its reader is
// ready, so every update is a state that the cluster really had.
type watcher struct {
	query driver.Query
	dirty set[string] // nil when a snapshot is due
	wake  chan struct{}
}

func (s *session) Watch(ctx context.Context, q driver.Query) iter.Seq2[driver.Update, error] {
	return func(yield func(driver.Update, error) bool) {
		w := &watcher{query: q, wake: make(chan struct{}, 1)}
		w.wake <- struct{}{}
		s.cluster.register(w)
		defer s.cluster.unregister(w)
		for {
			select {
			case <-w.wake:
			case <-s.ended:
			case <-ctx.Done():
			}
			var update driver.Update
			err := s.do(ctx, func() error {
				update = s.cluster.take(w)
				return nil
			})
			if ctx.Err() != nil || !yield(update, err) || err != nil {
				return
			}
		}
	}
}

func (c *Cluster) register(w *watcher) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.watchers[w.query.Path] == nil {
		c.watchers[w.query.Path] = set[*watcher]{}
	}
	c.watchers[w.query.Path][w] = struct{}{}
}

func (c *Cluster) unregister(w *watcher) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.watchers[w.query.Path], w)
	if len(c.watchers[w.query.Path]) == 0 {
		delete(c.watchers, w.query.Path)
	}
}

// notify tells the watchers of path and of its ancestors that it changed.
func (c *Cluster) notify(path string, what change) {
	for at, depth := path, 0; ; at, depth = driver.Parent(at), depth+1 {
		for w := range c.watchers[at] {
			if w.cares(depth, what) {
				w.mark(path)
			}
		}
		if at == "/" {
			return
		}
	}
}

// cares reports whether w follows a change so many levels beneath its path.
func (w *watcher) cares(depth int, what change) bool {
	switch w.query.Scope {
	case driver.Self:
		return depth == 0
	case driver.Names:
		return depth == 1 && what == cameOrWent
	case driver.Children:
		return depth == 1
	}
	return true
}

func (w *watcher) mark(path string) {
	if w.dirty == nil || len(w.dirty) == maxDirty {
		w.dirty = nil
	} else {
		w.dirty[path] = struct{}{}
	}
	wake.Up(w.wake)
}

// take returns all that w has yet to hear.
func (c *Cluster) take(w *watcher) driver.Update {
	select {
	case <-w.wake:
	default:
	}
	dirty := w.dirty
	w.dirty = set[string]{}
	hidden := w.query.Scope == driver.Self && c.written(w.query.Path) == nil // a directory need not be reported
	update := driver.Update{Snapshot: dirty == nil}
	if update.Snapshot && !hidden {
		update.Nodes = c.read(w.query)
	}
	for path := range dirty {
		if n := c.nodes[path]; n != nil && !hidden {
			update.Nodes = append(update.Nodes, n.view(w.query.Scope))
		} else {
			update.Deleted = append(update.Deleted, path)
		}
	}
	return update
}
