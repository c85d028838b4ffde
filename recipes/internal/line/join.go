package line

import (
	"context"
	"errors"
	"fmt"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/internal/ctxs"
	"github.com/quorate-go/quorate/recipes/internal/fault"
)

// ErrBusy says that a contender that would not wait was not let in.
var ErrBusy = errors.New("held or awaited by another")

// A Ticket describes a contender.
type Ticket struct {
	Client *coord.Client
	Path   string
	Marker Marker
	// Permits of Limit are what a Lease asks for.
	Permits, Limit int
	// Data is stored in the entry; see Owner.
	Data []byte
	// Recipe starts the names of the observed activities, RECIPE.wait and RECIPE.hold.
	Recipe string
	// Joined, if set, is called each time that an entry has been created.
	Joined func()
}

// Wait joins the line and returns once it is let in. If its entry or its
// session is lost meanwhile, it joins again at the back. The context bounds the
// wait alone, and lends its values to the place's.
func (t Ticket) Wait(ctx context.Context) (*Place, error) { return t.contend(ctx, true) }

// Try is like Wait, but fails with ErrBusy rather than wait for others.
func (t Ticket) Try(ctx context.Context) (*Place, error) { return t.contend(ctx, false) }

func (t Ticket) contend(ctx context.Context, patient bool) (*Place, error) {
	waiting, end := t.Client.Observe(ctx, t.Recipe+".wait", t.Path)
	for {
		p, err := t.stand(waiting, patient)
		if errors.Is(err, coord.ErrSessionLost) || errors.Is(err, coord.ErrEvicted) {
			if ctx.Err() == nil {
				continue
			}
			err = ctxs.Ended(ctx) // the loss alone would not have ended the wait
		}
		if err != nil {
			err = fault.Name("acquire", t.Path, err)
			end(err)
			return nil, err
		}
		end(nil)
		_, end = t.Client.Observe(ctx, t.Recipe+".hold", t.Path)
		p.report(end)
		return p, nil
	}
}

// stand takes one place in the line, and keeps it only if it is let in.
func (t Ticket) stand(ctx context.Context, patient bool) (*Place, error) {
	l, idle := use(t.Client, t.Path)
	// With others of this client in the line, a watch will be needed anyway.
	p, listing, err := t.enter(ctx, l, idle || !patient || l.blindVigil())
	if err != nil {
		l.done()
		return nil, err
	}
	if !patient && listing.has(p.entry) && listing.checkLimit(p.entry) == nil && !listing.lets(p.entry) {
		l.done()
		// Waiting for the delete keeps this entry out of the way of the next try.
		_ = p.claim.Release(ctx)
		return nil, ErrBusy
	}
	if patient && listing != nil && listing.preferWatch && len(listing.entries) <= vigilCrowd {
		l.keepVigil()
	}
	l.add(p, listing)
	if t.Joined != nil {
		t.Joined()
	}

	select {
	case <-p.admitted:
	case <-p.ctx.Done():
	case <-ctx.Done():
		err = ctxs.Ended(ctx)
	}
	if err == nil {
		err = p.Err()
	}
	if errors.Is(err, ErrLimitMismatch) {
		_ = p.Release(ctx) // as for ErrBusy
	}
	if err != nil {
		p.Drop()
		return nil, err
	}
	return p, nil
}

// enter creates the entry, and lists the line if asked.
func (t Ticket) enter(ctx context.Context, l *line, list bool) (*Place, *roster, error) {
	mode := coord.Sequential
	if list {
		mode |= coord.Listed
	}
	claim, created, err := t.Client.Claim(ctx, coord.Join(t.Path, t.pattern()), t.Data, mode)
	if err != nil {
		return nil, nil, err
	}
	e, usable := parseEntry(coord.Node{Path: created.Path, Seq: created.Seq})
	if !usable {
		err = fmt.Errorf("%w: the path has used up its sequence numbers; delete it, or use another", coord.ErrRejected)
	} else if list && created.Siblings == nil {
		created.Siblings, err = l.client.List(ctx, t.Path, coord.Names)
	}
	if err != nil {
		claim.Drop()
		return nil, nil, err
	}
	p := newPlace(l, claim, e, t.Data)
	if !list {
		return p, nil, nil
	}
	listing := newRoster(t.Client.Logger(), created.Siblings)
	listing.preferWatch = created.PreferWatch
	return p, listing, nil
}
