package lock

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/internal/fault"
	"github.com/quorate-go/quorate/recipes/internal/line"
)

// ErrNotWriter is the error of [Hold.Downgrade] for anything but a write hold.
var ErrNotWriter = errors.New("not a hold on the write side of a read-write lock")

var errDowngraded = fmt.Errorf("%w: downgraded to a read hold", coord.ErrReleased)

// An RWMutex has one writer or any number of readers, first come first served:
// a contender waits only for those that came before it, so none starves. Neither
// side is re-entrant. A writer can become a reader with [Hold.Downgrade], but a
// reader cannot become a writer.
type RWMutex struct{ reader, writer locker }

// NewRWMutex returns the read-write lock at path, which should hold nothing else.
func NewRWMutex(c *coord.Client, path string, options ...Option) *RWMutex {
	return &RWMutex{
		reader: locker{newSingle(c, path, line.Read, options)},
		writer: locker{newSingle(c, path, line.Write, options)},
	}
}

// Reader returns the side that is shared with other readers.
func (m *RWMutex) Reader() Locker { return m.reader }

// Writer returns the side that is held alone.
func (m *RWMutex) Writer() Locker { return m.writer }

// Downgrade turns a write hold into a read hold, with no writer in between, and
// lets in the readers that wait directly behind it. Release the hold that it returns.
//
// The write hold ends first, as if released: its context ends, its guard fails,
// even in a transaction under way, and its Release does nothing more. The read
// hold has the same token. It is fine for ctx to be the write hold's context.
//
// If the server cannot be told, Downgrade releases the lock and fails.
func (h *Hold) Downgrade(ctx context.Context) (*Hold, error) {
	err := ErrNotWriter
	if w, ok := h.life.(*writing); ok {
		err = w.downgrade(ctx)
	}
	if err != nil {
		return nil, fault.Name("downgrade", h.path, err)
	}
	return &Hold{path: h.path, place: h.place, life: h.place}, nil
}

// writing is the part of a place's life in which it is held alone.
type writing struct {
	loan
	mu sync.Mutex // lets only one caller be the one to end the loan
}

// finish ends the loan with cause, or returns why it had ended already.
func (w *writing) finish(cause error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	err := w.Err()
	w.end(cause)
	return err
}

func (w *writing) downgrade(ctx context.Context) error {
	if err := w.finish(errDowngraded); err != nil {
		return err
	}
	bounded, cancel := context.WithCancelCause(w.place.Context())
	defer cancel(nil)
	defer context.AfterFunc(ctx, func() {
		if cause := context.Cause(ctx); !errors.Is(cause, errDowngraded) {
			cancel(cause)
		}
	})()
	err := w.place.Share(bounded)
	if err != nil {
		w.place.Drop()
	}
	return err
}

func (w *writing) Release(ctx context.Context) error {
	if errors.Is(w.finish(coord.ErrReleased), errDowngraded) {
		return nil // the place is the read hold's now
	}
	return w.place.Release(ctx)
}
