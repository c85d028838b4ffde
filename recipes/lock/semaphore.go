package lock

import (
	"fmt"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/internal/fault"
	"github.com/quorate-go/quorate/recipes/internal/line"
)

// The children of a semaphore's path, as Curator names them.
const (
	leasesDir       = "leases"
	curatorLocksDir = "locks"
)

// ErrLimitMismatch says that a semaphore is held or awaited by someone who gave
// it another limit.
var ErrLimitMismatch = line.ErrLimitMismatch

// A Semaphore hands out up to a limit of permits, first come first served. Its
// own methods take one permit; [Semaphore.Permits] takes several.
type Semaphore struct {
	locker
	base single
}

// NewSemaphore returns the semaphore at path, which should hold nothing else.
// The limit is from 1 to a billion, or else acquiring fails with
// [coord.ErrConfig]. It can be changed only while nobody holds or waits.
func NewSemaphore(c *coord.Client, path string, limit int, options ...Option) *Semaphore {
	s := &Semaphore{base: *newSingle(c, path, line.Lease, options)}
	s.base.ticket.Path, s.base.ticket.Limit = coord.Join(path, leasesDir), limit
	s.locker = s.permits(1)
	return s
}

// Permits returns a lock on n permits. They are taken and released together, so
// two contenders never deadlock with a part each, and smaller requests that come
// later wait behind. Unless n is from 1 to the limit, acquiring fails with
// [coord.ErrConfig].
func (s *Semaphore) Permits(n int) Locker { return s.permits(n) }

func (s *Semaphore) permits(n int) locker {
	one := s.base
	one.ticket.Permits = n
	one.invalid = fault.Name("acquire", one.path, checkPermits(n, one.ticket.Limit))
	return locker{&one}
}

func checkPermits(n, limit int) error {
	switch {
	case limit < 1 || limit > line.MaxLimit:
		return fmt.Errorf("%w: the semaphore's limit is %d, and must be from 1 to %d", coord.ErrConfig, limit, line.MaxLimit)
	case n < 1 || n > limit:
		return fmt.Errorf("%w: %d permits asked of a semaphore that has %d", coord.ErrConfig, n, limit)
	}
	return nil
}
