package line

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/internal/fault"
)

// A Place is one contender's entry in a line. Wait and Try return it once it holds.
type Place struct {
	line     *line
	claim    *coord.Claim
	entry    entry
	data     []byte // as created
	ctx      context.Context
	cancel   context.CancelCauseFunc
	admitted chan struct{}

	guarded atomic.Bool                 // a guarded write may be under way
	share   atomic.Pointer[coord.Claim] // see Share
	leave   sync.Once
	stopTie func() bool

	// Guarded by the line's mutex.
	held     bool
	departed bool
	endHold  func(error)
	seen     bool // by the line's watch
	audit    *time.Timer
}

func newPlace(l *line, claim *coord.Claim, e entry, data []byte) *Place {
	p := &Place{line: l, claim: claim, entry: e, data: data, admitted: make(chan struct{})}
	p.ctx, p.cancel = context.WithCancelCause(claim.Context())
	return p
}

// enrol sees to it that a place that is lost leaves the line, released or not.
func (p *Place) enrol() {
	p.audit = time.AfterFunc(auditDelay, func() { p.line.auditPlace(p) })
	p.stopTie = context.AfterFunc(p.ctx, func() {
		p.depart()
		// An entry that still stands is left for Release, so that its holder stops first.
		if errors.Is(context.Cause(p.ctx), coord.ErrEvicted) {
			p.dropNodes()
		}
	})
}

func (p *Place) letIn() {
	if !p.held {
		p.held = true
		close(p.admitted)
	}
}

// report calls end when the hold ends, with nil if it was released.
func (p *Place) report(end func(error)) {
	p.line.mu.Lock()
	defer p.line.mu.Unlock()
	if p.departed {
		end(p.Lost())
	} else {
		p.endHold = end
	}
}

// Lost returns why the place was lost, even if that only came to light in
// Release, or nil if it is held or was released in time.
func (p *Place) Lost() error {
	if err := p.Err(); !errors.Is(err, coord.ErrReleased) {
		return err
	}
	return p.claim.Lost()
}

// Context ends, with a cause, when the place is released or lost.
func (p *Place) Context() context.Context { return p.ctx }

// Err returns why the place is no longer held, or nil. It looks at the clock.
func (p *Place) Err() error {
	if err := p.claim.Err(); err != nil {
		p.cancel(err)
	}
	return context.Cause(p.ctx)
}

// Path returns the path of the place's entry.
func (p *Place) Path() string { return p.claim.Path() }

// Token returns the revision at which the entry was created.
func (p *Place) Token() int64 { return p.claim.Token() }

// Session returns the session that owns the entry.
func (p *Place) Session() *coord.Session { return p.claim.Session() }

// Guard returns an operation that fails once the entry is gone.
func (p *Place) Guard() coord.Op {
	p.guarded.Store(true)
	return p.claim.Guard()
}

// GuardWhile is like Guard, and also fails once held returns an error.
func (p *Place) GuardWhile(held func() error) coord.Op {
	p.guarded.Store(true)
	return p.claim.GuardWhile(held)
}

// Share turns an exclusive place into a shared one. The entry stays, so that no
// writer slips in, and a sibling tells the readers behind it that they may pass.
//
// Call it once, after ending all that relies on holding alone: readers may have
// passed even if it fails. No guard from GuardWhile that has lapsed by then
// lets a write land among them.
func (p *Place) Share(ctx context.Context) error {
	if p.guarded.Load() {
		same := func(n coord.Node) ([]byte, error) { return n.Data, nil }
		if err := rewrite(ctx, p.line.client, p.Path(), same); errors.Is(err, coord.ErrNotFound) {
			p.cancel(coord.ErrEvicted)
			return coord.ErrEvicted
		} else if err != nil {
			return err
		}
	}
	mark, _, err := p.line.client.Claim(ctx, coord.Join(p.line.key.path, sharePrefix+p.entry.id()), nil)
	if err != nil {
		return err
	}
	p.share.Store(mark)
	if err = p.Err(); err != nil {
		mark.Drop()
	}
	return err
}

// Release ends the place's context and deletes its entry; see coord.Claim.Release.
func (p *Place) Release(ctx context.Context) error {
	p.Drop()
	err := p.claim.Release(ctx)
	if err == nil && p.guarded.Load() && p.Session().Err() == nil {
		p.line.overlook(p.entry)
	}
	if mark := p.share.Load(); mark != nil && err == nil {
		err = mark.Release(ctx)
	}
	return fault.Name("release", p.line.key.path, err)
}

// Drop is like Release, but does not wait for the delete.
func (p *Place) Drop() {
	p.stopTie()
	p.cancel(coord.ErrReleased)
	p.dropNodes() // from here on, new guarded writes are refused
	p.depart()
	// One that is under way can land for as long as the entry stands.
	if !p.guarded.Load() {
		p.line.overlook(p.entry)
	}
}

func (p *Place) depart() {
	p.leave.Do(func() {
		p.line.remove(p)
		p.line.done()
	})
}

func (p *Place) dropNodes() {
	p.claim.Drop()
	if mark := p.share.Load(); mark != nil {
		mark.Drop()
	}
}
