package lock

import (
	"context"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/internal/line"
)

// ErrBusy is the error of TryAcquire when it would have to wait.
var ErrBusy = line.ErrBusy

// A Mutex has one holder at a time, first come first served. Goroutines exclude
// each other just as processes do, whether or not they share the Mutex. It is
// not re-entrant.
type Mutex struct {
	client *coord.Client
	path   string
	settings
}

// NewMutex returns the mutex at path, which should hold nothing else.
func NewMutex(c *coord.Client, path string, options ...Option) *Mutex {
	return &Mutex{client: c, path: path, settings: newSettings(options)}
}

// Acquire waits for the lock. The context bounds the wait alone, and not the
// hold. A waiter whose session is lost joins the line again, at the back.
func (m *Mutex) Acquire(ctx context.Context) (*Hold, error) {
	return newHold(m.ticket().Wait(ctx))
}

// TryAcquire takes the lock unless someone holds it or waits for it, in which
// case it fails with [ErrBusy]. It does wait for the server.
func (m *Mutex) TryAcquire(ctx context.Context) (*Hold, error) {
	return newHold(m.ticket().Try(ctx))
}

// Do acquires the lock, calls work, and releases the lock once work has
// returned. The context of work ends when ctx does or the hold is lost.
//
// It returns the error of work. If the hold was lost meanwhile, the error has
// the cause of that too, even if work returned nil.
func (m *Mutex) Do(ctx context.Context, work func(ctx context.Context, h *Hold) error) error {
	h, err := m.Acquire(ctx)
	if err != nil {
		return err
	}
	return line.Run(ctx, m.path, h, func(ctx context.Context) error { return work(ctx, h) })
}

func (m *Mutex) ticket() line.Ticket {
	return line.Ticket{Client: m.client, Path: m.path, Marker: line.Lock, Data: line.Describe(m.label), Recipe: "lock"}
}

func newHold(p *line.Place, err error) (*Hold, error) {
	if err != nil {
		return nil, err
	}
	return &Hold{place: p}, nil
}
