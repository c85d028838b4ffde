package counter

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/internal/ctxs"
	"github.com/quorate-go/quorate/internal/wake"
	"github.com/quorate-go/quorate/recipes/internal/shared"
)

var cells shared.Table[cell]

// A cell is where one client's changes to a node wait for its writer.
type cell struct {
	path     string
	updating chan struct{} // held by one Value.Update at a time
	gathered chan struct{} // tells the writer that those whom it expects have come
	writer   writer

	mu        sync.Mutex
	requests  []*request // not yet answered, first come first
	expected  int
	running   bool
	interrupt context.CancelFunc // ends the writer's current step
}

// An edit returns a node's next data, or refuses to change it. It runs on the
// writer's goroutine, maybe several times.
type edit func(data []byte) ([]byte, error)

// A request is one caller's edit.
type request struct {
	client *coord.Client
	edit   edit
	done   chan struct{}

	// Guarded by the cell's mutex until done is closed.
	data     []byte
	err      error
	sent     bool // a write that depends on it is under way
	answered bool
}

func cellAt(c *coord.Client, path string) *cell {
	return cells.At(c, path, func() *cell {
		made := &cell{path: path, updating: make(chan struct{}, 1), gathered: make(chan struct{}, 1)}
		made.writer = writer{cell: made, turns: turns{client: c, path: coord.Join(path, turnsName)}}
		return made
	})
}

// submit applies e once and returns the data that it made. If e refuses, submit
// returns its error with the data that it refused, which was current.
func (c *cell) submit(ctx context.Context, client *coord.Client, e edit) ([]byte, error) {
	if ctx.Err() != nil {
		return nil, ctxs.Ended(ctx)
	}
	r := &request{client: client, edit: e, done: make(chan struct{})}
	if !c.enqueue(r) {
		return nil, coord.ErrClosed
	}
	select {
	case <-r.done:
	case <-ctx.Done():
		c.withdraw(r, ctxs.Ended(ctx))
	}
	return r.data, r.err
}

func (c *cell) enqueue(r *request) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.running && !r.client.Go(c.writer.run) {
		return false
	}
	c.running = true
	if c.requests = append(c.requests, r); len(c.requests) == c.expected {
		wake.Up(c.gathered)
	}
	return true
}

// withdraw takes r back. A write that others wait for goes on.
func (c *cell) withdraw(r *request, cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if r.answered {
		return
	}
	if r.sent {
		cause = fmt.Errorf("%w: %w", coord.ErrOutcomeUnknown, cause)
	}
	r.data, r.err, r.answered = nil, cause, true
	c.requests = slices.DeleteFunc(c.requests, func(other *request) bool { return other == r })
	if len(c.requests) == 0 && c.interrupt != nil {
		c.interrupt()
	}
}

// waiting returns the requests that the writer's next step is for.
func (c *cell) waiting(interrupt context.CancelFunc) []*request {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.interrupt, c.expected = interrupt, 0
	return slices.Clone(c.requests)
}

// rest reports whether the writer may stop, because nobody waits.
func (c *cell) rest() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.running = len(c.requests) > 0
	return !c.running
}

// apply runs every waiting edit in turn. It returns the requests, the data that
// they leave, and whether any of them changed it.
func (c *cell) apply(ctx context.Context, data []byte) (batch []*request, _ []byte, changed bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if ctx.Err() != nil {
		return nil, data, false // those who wait now are not those who gave up
	}
	for _, r := range c.requests {
		next, err := r.edit(data)
		if err == nil {
			data, changed = next, true
		}
		r.data, r.err, r.sent = data, err, err == nil
	}
	return slices.Clone(c.requests), data, changed
}

// answer ends the requests of batch that settled accepts, and leaves the others
// to be tried again.
func (c *cell) answer(batch []*request, settled func(*request) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.expected = len(c.requests)
	for _, r := range batch {
		if !r.answered && settled(r) {
			r.answered = true
			close(r.done)
		}
		r.sent = false
	}
	c.requests = slices.DeleteFunc(c.requests, func(r *request) bool { return r.answered })
	select {
	case <-c.gathered:
	default:
	}
	if len(c.requests) == c.expected {
		c.gathered <- struct{}{}
	}
}
