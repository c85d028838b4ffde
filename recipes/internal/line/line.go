// Package line is the waiting line under every lock and election.
//
// A contender creates an ephemeral sequential entry under the line's path. It is
// let in only by one consistent view of the line that has its entry and none
// that blocks it: the listing that came back with the create, or one kept by a
// watch. That an entry ahead has gone proves nothing by itself, as it may have
// been a waiter that gave up.
package line

import (
	"slices"
	"sync"

	"github.com/quorate-go/quorate/coord"
)

// lines lets the contenders of one client, at one path, share a view and a watch.
var lines = struct {
	sync.Mutex
	open map[lineKey]*line
}{open: map[lineKey]*line{}}

type lineKey struct{ client, namespace, path string }

// A line is one client's side of the waiting line at a path.
type line struct {
	key    lineKey
	client *coord.Client
	users  int // guarded by the mutex of lines

	mu     sync.Mutex
	places []*Place // first come first
	watch  *watch   // nil until someone has to wait, or has held for a while
	vigil  *vigil   // nil unless the watch is to outlast the places
}

// use returns the line at path, and whether it was idle. Call done afterwards.
func use(c *coord.Client, path string) (l *line, idle bool) {
	key := lineKey{c.ID(), c.Namespace(), path}
	lines.Lock()
	defer lines.Unlock()
	if l = lines.open[key]; l == nil {
		// Any view that has a contender's own entry is recent enough.
		l = &line{key: key, client: c.Relaxed()}
		lines.open[key] = l
	}
	l.users++
	return l, l.users == 1
}

func (l *line) done() {
	lines.Lock()
	l.users--
	last := l.users == 0
	if last {
		delete(lines.open, l.key)
	}
	lines.Unlock()
	if last {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.stopWatch()
	}
}

// add puts p in the line. The listing, if there is one, is from after its create.
func (l *line) add(p *Place, listing *roster) {
	l.mu.Lock()
	defer l.mu.Unlock()
	i, _ := l.find(p.entry)
	l.places = slices.Insert(l.places, i, p)
	p.enrol()
	l.vigil.prolong()

	if listing != nil && l.recognise(p, listing) && listing.lets(p.entry) {
		p.letIn()
	}
	if view := l.view(); view != nil && view.has(p.entry) {
		p.seen = l.recognise(p, view)
		l.advance()
	}
	if !p.held && p.ctx.Err() == nil {
		l.watchFor(p, listing)
	}
}

// recognise reports whether view has p and agrees with it. If not, p is out.
func (l *line) recognise(p *Place, view *roster) bool {
	err := view.checkLimit(p.entry)
	if !view.has(p.entry) {
		err = coord.ErrEvicted
	}
	if err != nil {
		p.cancel(err)
	}
	return err == nil
}

// remove takes p out of the line. Its entry may yet be on the server.
func (l *line) remove(p *Place) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if i, found := l.find(p.entry); found {
		l.places = slices.Delete(l.places, i, i+1)
	}
	p.audit.Stop()
	p.departed = true
	if p.endHold != nil {
		p.endHold(p.Lost())
	}
}

// overlook lets this client's waiters past an entry of its own without waiting
// for the server to report it gone.
func (l *line) overlook(e entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if view := l.view(); view != nil {
		if i, found := view.find(e); found {
			view.entries[i].left = true
			l.advance()
		}
	}
}

// advance wakes the waiters whom the view lets in, and no others.
func (l *line) advance() {
	if l.watch.stale {
		return
	}
	rest := l.watch.view
	for _, p := range l.places {
		// The entry that set the limit may have gone, and left one with another.
		if p.held || !p.seen || !l.recognise(p, l.watch.view) {
			continue
		}
		if !rest.lets(p.entry) {
			return
		}
		p.letIn()
		rest = rest.past(p.entry)
	}
}

func (l *line) find(e entry) (int, bool) {
	return slices.BinarySearchFunc(l.places, e, func(p *Place, e entry) int { return inOrder(p.entry, e) })
}

// placeOf returns this client's place whose entry is n, or nil.
func (l *line) placeOf(n *coord.Node) *Place {
	if i, found := l.find(entry{name: n.Name(), seq: n.Seq}); found {
		return l.places[i]
	}
	return nil
}
