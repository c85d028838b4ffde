package coord

import (
	"context"
	"iter"
	"maps"
	"slices"
	"sync"

	"github.com/quorate-go/quorate/internal/ctxs"
	"github.com/quorate-go/quorate/internal/wake"
)

// An Update is one step of a watch.
type Update struct {
	// Changes lead from the previous update to this one, and are sorted by path.
	// In the first update they add all that is there.
	Changes []Change
	// Stale says that the watch is out of touch with the server. An update
	// comes whenever that changes, even if nothing else has.
	Stale bool
}

// A Change is a node that was added (Old is nil), removed (New is nil) or
// updated. Watches share these nodes, so do not modify them or their data.
type Change struct {
	Old, New *Node
}

// Path returns the path of the node that changed.
func (c Change) Path() string {
	if c.New != nil {
		return c.New.Path
	}
	return c.Old.Path
}

// Watch yields the nodes that scope selects at path, as current as a read, and
// then what changes. The path need not exist. To [Self], a directory is absent.
//
// A watch outlasts disconnections and sessions, and catches up after them. It
// may lag and merge states, but never takes a node back in time. A slow reader
// holds up nobody, and costs at most one pending change for each node.
//
// It ends with an error when ctx ends, the client is closed, or the server
// refuses the first snapshot.
func (c *Client) Watch(ctx context.Context, path string, scope Scope) iter.Seq2[Update, error] {
	return func(yield func(Update, error) bool) {
		if err := c.watch(ctx, path, scope, yield); err != nil {
			yield(Update{}, failure("watch", path, err))
		}
	}
}

func (c *Client) watch(ctx context.Context, path string, scope Scope, yield func(Update, error) bool) error {
	q, err := c.query(path, scope)
	if err != nil {
		return err
	}
	inbox := &inbox{ready: make(chan struct{}, 1)}
	defer c.conn.subscribe(q, inbox)()
	for ctx.Err() == nil {
		select {
		case <-inbox.ready:
		case <-ctx.Done():
			continue
		case <-c.conn.ctx.Done():
			return ErrClosed
		}
		update, news, err := inbox.take()
		if err != nil {
			return err
		}
		if news && !yield(update, nil) {
			return nil
		}
	}
	return ctxs.Ended(ctx)
}

// An inbox holds what one watch has yet to yield.
type inbox struct {
	ready chan struct{}

	mu      sync.Mutex
	pending []Change          // sorted, and shared with other inboxes
	merged  map[string]Change // takes over from pending when the reader falls behind
	stale   bool
	err     error

	started, wasStale bool // as last taken
}

// post adds changes, which are sorted by path, to those that are pending.
func (b *inbox) post(changes []Change, stale bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.pending)+len(b.merged) == 0 {
		b.pending = changes
	} else {
		b.merge(b.pending)
		b.merge(changes)
		b.pending = nil
	}
	b.stale = stale
	wake.Up(b.ready)
}

func (b *inbox) merge(changes []Change) {
	if b.merged == nil {
		b.merged = make(map[string]Change, len(changes))
	}
	for _, change := range changes {
		path := change.Path()
		if earlier, ok := b.merged[path]; ok {
			change.Old = earlier.Old
		}
		if sameNode(change.Old, change.New) {
			delete(b.merged, path)
		} else {
			b.merged[path] = change
		}
	}
}

func (b *inbox) fail(err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.err = err
	wake.Up(b.ready)
}

func (b *inbox) take() (update Update, news bool, err error) {
	b.mu.Lock()
	pending, merged, stale, err := b.pending, b.merged, b.stale, b.err
	news = !b.started || stale != b.wasStale || len(pending)+len(merged) > 0
	b.pending, b.merged, b.started, b.wasStale = nil, nil, true, stale
	b.mu.Unlock()

	if len(merged) > 0 {
		return Update{Changes: slices.SortedFunc(maps.Values(merged), byPath), Stale: stale}, news, err
	}
	return Update{Changes: slices.Clone(pending), Stale: stale}, news, err
}
