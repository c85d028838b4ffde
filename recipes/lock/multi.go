package lock

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/internal/ctxs"
	"github.com/quorate-go/quorate/recipes/internal/fault"
)

// A Multi takes several locks, all or none. They may be of any kind, and of
// clients on different backends. Multis never deadlock on each other, in
// whatever order their locks are listed. A lock that is listed twice is taken once.
//
// Its [Hold] ends when any member is lost, and the others stay held until it is
// released. The hold's token, guard and session are those of the first lock
// listed; [Hold.Members] has them all.
type Multi struct{ locker }

// NewMulti returns the lock on all of locks. Acquiring it fails with
// [coord.ErrConfig] if there are none, if one is not from this package, or if
// one is listed in two ways, such as for reading and for writing.
func NewMulti(locks ...Locker) *Multi {
	m := &multi{}
	m.singles, m.invalid = flatten(locks)
	return &Multi{locker{m}}
}

// A multi takes its locks in the order of their paths on the server, on which
// all processes agree. Nothing that they agree on orders two clusters, so among
// locks with one path it waits for one and only tries the others.
type multi struct {
	singles []*single
	invalid error
}

// parting spreads out contenders that each got one lock of a tie.
var parting = coord.ExponentialBackoff(2*time.Millisecond, 500*time.Millisecond)

func flatten(locks []Locker) (singles []*single, err error) {
	for i, l := range locks {
		t, ok := l.(taker)
		if !ok {
			return nil, fmt.Errorf("acquire: %w: lock %d of a multi-lock is a %T, which is not from this package", coord.ErrConfig, i+1, l)
		}
		parts, err := t.parts()
		if err != nil {
			return nil, err
		}
		singles = append(singles, parts...)
	}
	if len(singles) == 0 {
		return nil, fmt.Errorf("acquire: %w: a multi-lock needs at least one lock", coord.ErrConfig)
	}
	return singles, nil
}

func (m *multi) parts() ([]*single, error) { return m.singles, m.invalid }

func (m *multi) take(ctx context.Context, patient bool) (*Hold, error) {
	if m.invalid != nil {
		return nil, m.invalid
	}
	order := slices.Clone(m.singles)
	slices.SortStableFunc(order, func(a, b *single) int { return cmp.Compare(a.serverPath(), b.serverPath()) })
	for failures := 1; ; failures++ {
		b := newBundle(ctx)
		failed, err := b.gather(ctx, order, patient)
		lost := b.Err() != nil
		if err == nil && !lost {
			return b.hold(m.singles), nil
		}
		_ = b.Release(ctx) // it goes on in the background
		switch {
		case lost:
		case patient && errors.Is(err, ErrBusy):
			promote(order, failed)
		default:
			return nil, err
		}
		pause, _ := parting(failures)
		if ctxs.Sleep(ctx, pause); ctx.Err() != nil {
			return nil, fault.Name("acquire", order[failed].path, ctxs.Ended(ctx))
		}
	}
}

// promote makes order[i] the first of the locks with its path, the one to wait for.
func promote(order []*single, i int) {
	first := slices.IndexFunc(order, func(s *single) bool { return s.serverPath() == order[i].serverPath() })
	order[first], order[i] = order[i], order[first]
}

// gather takes the locks in order, until one fails or one that it has is lost.
func (b *bundle) gather(ctx context.Context, order []*single, patient bool) (failed int, err error) {
	ctx, cancel := ctxs.Either(ctx, b.ended)
	defer cancel()
	tieStart := 0
	for i, s := range order {
		if s.serverPath() != order[tieStart].serverPath() {
			tieStart = i
		}
		h, err := b.findTwin(ctx, s, order[tieStart:i])
		if h == nil && err == nil {
			h, err = s.take(ctxs.WithValues(ctx, b.values), patient && i == tieStart)
		}
		if err != nil {
			return i, err
		}
		b.add(s, h)
	}
	return 0, nil
}

// findTwin returns the hold on s if it is the same lock as one of those held.
// Two clients are on one cluster if one sees an entry that the other has made.
func (b *bundle) findTwin(ctx context.Context, s *single, held []*single) (*Hold, error) {
	for _, other := range held {
		h, mine, theirs := b.holds[other], s.ticket, other.ticket
		same := mine.Client.ID() == theirs.Client.ID()
		if !same {
			var err error
			if same, err = mine.Client.Exists(ctx, coord.Join(mine.Path, path.Base(h.place.Path()))); err != nil {
				return nil, fault.Name("acquire", s.path, err)
			}
		}
		if !same {
			continue
		}
		if mine.Marker != theirs.Marker || mine.Permits != theirs.Permits || mine.Limit != theirs.Limit || s.reentrant != other.reentrant {
			return nil, fault.Name("acquire", s.path, fmt.Errorf("%w: a multi-lock lists this lock in two different ways", coord.ErrConfig))
		}
		return h, nil
	}
	return nil, nil
}
