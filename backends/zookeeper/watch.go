package zookeeper

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"sync"

	"github.com/go-zookeeper/zk"

	"github.com/quorate-go/quorate/coord/driver"
	"github.com/quorate-go/quorate/internal/wake"
)

// maxBacklog bounds the changed paths kept for a reader that does not keep up.
const maxBacklog = 1 << 18

var errBacklog = fmt.Errorf("%w: the watch fell more than %d nodes behind", driver.ErrUnavailable, maxBacklog)

// Watch implements [driver.Session]. A watch lasts no longer than its link,
// because the server does not replay events.
func (s *session) Watch(ctx context.Context, q driver.Query) iter.Seq2[driver.Update, error] {
	return func(yield func(driver.Update, error) bool) {
		l, err := s.connected(ctx)
		if err == nil {
			w := &watcher{link: l, query: q, changed: make(chan struct{}, 1)}
			err = w.run(ctx, yield)
		}
		if err != nil && ctx.Err() == nil {
			yield(driver.Update{}, err)
		}
	}
}

// A watcher turns the events for one query into updates. It relies on the
// server sending an event before any reply that reflects the change.
type watcher struct {
	link    *link
	query   driver.Query
	changed chan struct{}

	mu      sync.Mutex
	backlog map[string]bool // whether each path exists, by its latest event
	overrun bool
}

func (w *watcher) run(ctx context.Context, yield func(driver.Update, error) bool) error {
	added := w.link.subscribe(w)
	defer w.link.unsubscribe(w)
	update, err := w.snapshot(ctx)
	if err == nil {
		_, err = added.wait(ctx)
	}
	for err == nil && yield(update, nil) {
		update, err = w.next(ctx)
	}
	return err
}

func (w *watcher) snapshot(ctx context.Context) (driver.Update, error) {
	nodes, err := w.link.query(ctx, w.query)
	if err != nil || w.query.Scope != driver.Names {
		return driver.Update{Snapshot: true, Nodes: nodes}, err
	}
	// Events so far may be older than the listing or newer. With all of them
	// applied, it is the set of children as of the last.
	backlog, err := w.take()
	nodes = slices.DeleteFunc(nodes, func(n driver.Node) bool {
		_, changed := backlog[n.Path]
		return changed
	})
	present, _ := split(backlog)
	for _, path := range present {
		nodes = append(nodes, named(path))
	}
	return driver.Update{Snapshot: true, Nodes: nodes}, err
}

// next waits for changes. Names and deletions cost no read.
func (w *watcher) next(ctx context.Context) (update driver.Update, err error) {
	backlog, err := w.await(ctx)
	if err != nil {
		return update, err
	}
	var present []string
	present, update.Deleted = split(backlog)
	if w.query.Scope == driver.Names {
		for _, path := range present {
			update.Nodes = append(update.Nodes, named(path))
		}
		return update, nil
	}
	err = w.link.fetch(ctx, present, getData, func(path string, z znode) {
		if z.exists {
			update.Nodes = append(update.Nodes, z.node(path))
		} else {
			update.Deleted = append(update.Deleted, path)
		}
	})
	return update, err
}

func (w *watcher) await(ctx context.Context) (map[string]bool, error) {
	for {
		select {
		case <-w.changed:
		case <-w.link.life.Done():
			return nil, w.link.lost()
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		if backlog, err := w.take(); err != nil || len(backlog) > 0 {
			return backlog, err
		}
	}
}

func (w *watcher) take() (map[string]bool, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.overrun {
		return nil, errBacklog
	}
	backlog := w.backlog
	w.backlog = nil
	return backlog, nil
}

// note records an event at or beneath the query's path. It never blocks.
func (w *watcher) note(kind zk.EventType, path string) {
	if !w.selects(kind, path) {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.overrun || len(w.backlog) == maxBacklog {
		w.backlog, w.overrun = nil, true
		return
	}
	if w.backlog == nil {
		w.backlog = map[string]bool{}
	}
	w.backlog[path] = kind != zk.EventNodeDeleted
	wake.Up(w.changed)
}

func (w *watcher) selects(kind zk.EventType, path string) bool {
	self := path == w.query.Path
	child := !self && driver.Parent(path) == w.query.Path
	switch w.query.Scope {
	case driver.Self:
		return self
	case driver.Names:
		return child && kind != zk.EventNodeDataChanged
	case driver.Children:
		return child
	default:
		return true
	}
}

func split(backlog map[string]bool) (present, deleted []string) {
	for path, exists := range backlog {
		if exists {
			present = append(present, path)
		} else {
			deleted = append(deleted, path)
		}
	}
	return present, deleted
}
