package lock

import (
	"context"
	"errors"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/internal/fault"
	"github.com/quorate-go/quorate/recipes/internal/line"
)

// ErrBusy is the error of TryAcquire when it would have to wait.
var ErrBusy = line.ErrBusy

// A Locker is any kind of lock. All are safe for concurrent use.
type Locker interface {
	// Acquire waits for the lock; see [Mutex.Acquire].
	Acquire(ctx context.Context) (*Hold, error)
	// TryAcquire fails with [ErrBusy] rather than wait; see [Mutex.TryAcquire].
	TryAcquire(ctx context.Context) (*Hold, error)
	// Do holds the lock while work runs; see [Mutex.Do].
	Do(ctx context.Context, work func(ctx context.Context, h *Hold) error) error
}

// locker gives every kind of lock its methods.
type locker struct{ taker }

// A taker is what differs between the kinds.
type taker interface {
	// take acquires the lock. Unless it is patient, it waits for no other contender.
	take(ctx context.Context, patient bool) (*Hold, error)
	// parts returns the single locks that it is made of.
	parts() ([]*single, error)
}

// Acquire waits for the lock. The context bounds the wait alone, and not the
// hold. A waiter whose session is lost joins the line again, at the back.
func (l locker) Acquire(ctx context.Context) (*Hold, error) { return l.take(ctx, true) }

// TryAcquire takes the lock unless it would have to wait for a holder or a
// waiter, in which case it fails with [ErrBusy]. It does wait for the server.
func (l locker) TryAcquire(ctx context.Context) (*Hold, error) { return l.take(ctx, false) }

// Do acquires the lock, calls work, and releases the lock once work has
// returned. The context of work ends when ctx does or the hold is lost.
//
// It returns the error of work. If the hold was lost meanwhile, the error has
// the cause of that too, even if work returned nil.
func (l locker) Do(ctx context.Context, work func(ctx context.Context, h *Hold) error) (err error) {
	h, err := l.Acquire(ctx)
	if err != nil {
		return err
	}
	defer func() {
		// The work is done, so a release that fails is no reason to do it again.
		// It goes on in the background.
		_ = h.Release(ctx)
		if lost := h.lost(); lost != nil {
			err = errors.Join(err, fault.Name("hold", h.path, lost))
		}
	}()
	for _, member := range h.Members() {
		defer member.Session().Linger()()
	}
	held, cancel := line.Within(ctx, h.Context())
	defer cancel()
	return work(held, h)
}

// A single is a lock that is held with one entry in one line.
type single struct {
	settings
	ticket    line.Ticket
	path      string // as the user knows it
	reentrant bool
	invalid   error // why it cannot be acquired at all
}

func newSingle(c *coord.Client, path string, marker line.Marker, options []Option) *single {
	return &single{
		settings: newSettings(options),
		ticket:   line.Ticket{Client: c, Path: path, Marker: marker, Recipe: "lock"},
		path:     path,
	}
}

func (s *single) parts() ([]*single, error) { return []*single{s}, s.invalid }

func (s *single) take(ctx context.Context, patient bool) (*Hold, error) {
	if s.invalid != nil {
		return nil, s.invalid
	}
	if s.reentrant {
		if h, err := s.reenter(ctx); h != nil || err != nil {
			return h, err
		}
	}
	p, err := s.stand(ctx, patient)
	if err != nil {
		return nil, err
	}
	h := &Hold{path: s.path, place: p, life: p}
	switch {
	case s.reentrant:
		h.life = s.firstVisit(ctx, p)
	case s.ticket.Marker == line.Write:
		h.life = &writing{loan: borrow(ctx, p)}
	}
	return h, nil
}

func (s *single) stand(ctx context.Context, patient bool) (*line.Place, error) {
	ticket := s.ticket
	ticket.Data = line.Self(s.label).Data()
	if patient {
		return ticket.Wait(ctx)
	}
	return ticket.Try(ctx)
}

// serverPath is the same in every process, however it names the servers and
// however it splits the path between its namespace and the lock.
func (s *single) serverPath() string {
	switch root := s.ticket.Client.Namespace(); {
	case root == "/":
		return s.ticket.Path
	case s.ticket.Path == "/":
		return root
	default:
		return root + s.ticket.Path
	}
}
