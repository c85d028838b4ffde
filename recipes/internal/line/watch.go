package line

import (
	"context"
	"slices"
	"time"

	"github.com/quorate-go/quorate/coord"
)

// auditDelay is how long a hold lasts before it is worth a watch on its entry.
const auditDelay = 50 * time.Millisecond

// A watch follows the whole line. For a lone waiter far from the front it
// follows one sentinel entry instead, so that a release does not reach every
// waiting client.
type watch struct {
	stop     context.CancelFunc
	sentinel string
	expected []*Place // those that the first view must have
	view     *roster  // nil until that has come
	stale    bool
}

func (l *line) view() *roster {
	if l.watch == nil {
		return nil
	}
	return l.watch.view
}

func (l *line) watchingAll() bool { return l.watch != nil && l.watch.sentinel == "" }

// lone reports whether the watch serves just one place.
func (l *line) lone() bool { return len(l.places) == 1 && l.vigil == nil }

// watchFor makes sure that the waiter p will be woken.
func (l *line) watchFor(p *Place, listing *roster) {
	switch {
	case l.watchingAll():
	case listing != nil && l.lone():
		l.startWatch(listing.sentinel(p.entry))
	default:
		l.startWatch("")
	}
}

func (l *line) startWatch(sentinel string) {
	l.stopWatch()
	ctx, stop := context.WithCancel(context.Background())
	w := &watch{stop: stop, sentinel: sentinel, expected: slices.Clone(l.places)}
	l.watch = w
	path, scope := l.key.path, coord.Names
	if sentinel != "" {
		path, scope = coord.Join(path, sentinel), coord.Self
	}
	l.client.Go(func(context.Context) {
		for update, err := range l.client.Watch(ctx, path, scope) {
			l.receive(w, update, err)
		}
	})
}

func (l *line) stopWatch() {
	if l.watch != nil {
		l.watch.stop()
		l.watch = nil
	}
}

func (l *line) receive(w *watch, update coord.Update, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.watch != w {
		return
	}
	w.stale = update.Stale
	switch {
	case err != nil:
		l.stopWatch()
		for _, p := range l.places {
			p.cancel(err)
		}
	case w.sentinel != "":
		if present := len(update.Changes) == 1 && update.Changes[0].New != nil; !present {
			l.startWatch("")
		}
	case w.view == nil:
		l.load(w, update.Changes)
	default:
		l.apply(w.view, update.Changes)
	}
}

// load takes in the first view of the whole line.
func (l *line) load(w *watch, changes []coord.Change) {
	nodes := make([]coord.Node, len(changes))
	for i, change := range changes {
		nodes[i] = *change.New
	}
	w.view = newRoster(l.client.Logger(), nodes)
	for _, p := range w.expected {
		l.recognise(p, w.view)
	}
	w.expected = nil
	for _, p := range l.places {
		p.seen = w.view.has(p.entry) && l.recognise(p, w.view)
	}
	l.advance()
	l.narrowWatch()
}

// narrowWatch follows just a sentinel, if the view shows that one will do.
func (l *line) narrowWatch() {
	if view := l.view(); view != nil && l.lone() && !l.watch.stale {
		if sentinel := view.sentinel(l.places[0].entry); sentinel != "" && !l.places[0].held {
			l.startWatch(sentinel)
		}
	}
}

func (l *line) apply(view *roster, changes []coord.Change) {
	for _, change := range changes {
		if change.Old != nil {
			view.remove(*change.Old)
			if p := l.placeOf(change.Old); p != nil {
				p.cancel(coord.ErrEvicted)
			}
		}
		if change.New != nil {
			view.add(*change.New)
			l.vigil.noteArrival()
		}
	}
	for _, change := range changes {
		if change.New == nil {
			continue
		}
		if p := l.placeOf(change.New); p != nil {
			p.seen = l.recognise(p, view)
		}
	}
	l.advance()
}

// auditPlace runs when p has been in the line for a while. A holder now gets a
// watch, to notice the deletion of its entry. If the watch has not shown the
// entry, that may have come and gone between two updates, so a read decides.
func (l *line) auditPlace(p *Place) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case p.ctx.Err() != nil || p.seen && l.view() != nil:
	case !l.watchingAll():
		if p.held {
			l.startWatch("")
		}
	default:
		l.client.Go(func(context.Context) {
			exists, err := l.client.Exists(p.ctx, p.claim.Path())
			if err == nil && !exists {
				p.cancel(coord.ErrEvicted)
			}
			l.mu.Lock()
			defer l.mu.Unlock()
			if p.ctx.Err() == nil {
				p.audit.Reset(20 * auditDelay)
			}
		})
	}
}
