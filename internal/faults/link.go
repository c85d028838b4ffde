// Package faults wraps any driver so that a test can break its calls at will.
// It starts no goroutines, and works under testing/synctest.
package faults

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/quorate-go/quorate/coord/driver"
)

// ErrLost is what a broken call returns. Like a real network error, it does not
// say whether the server acted.
var ErrLost = errors.New("connection lost (injected fault)")

// A Link stands between one client and its backend, through all of that
// client's sessions. Give [Link.Open] to the client as its driver.
type Link struct {
	open        driver.Driver
	preferWatch atomic.Bool

	mu       sync.Mutex
	flow     flow
	healed   chan struct{} // closed and replaced by Heal
	late     []Send        // requests for Heal to deliver
	traps    []*trap
	usual    func(Call) Fault // for calls that spring no trap
	calls    map[Method]int
	flights  map[*flight]struct{}
	sessions map[*session]struct{} // not yet closed on the server
}

// A flow says which traffic is stopped.
type flow struct{ holdRequests, holdReplies, dropReplies bool }

// New returns a healthy link to the backend that open reaches.
func New(open driver.Driver) *Link {
	return &Link{
		open:     open,
		usual:    func(Call) Fault { return Before(func() {}) },
		healed:   make(chan struct{}),
		calls:    map[Method]int{},
		flights:  map[*flight]struct{}{},
		sessions: map[*session]struct{}{},
	}
}

// PreferWatch has every result advise a watch, as a worn etcd's do.
func (l *Link) PreferWatch() { l.preferWatch.Store(true) }

// Cut silently holds all calls, replies and watch updates until [Link.Heal].
//
// It does not stop traffic that the driver sends by itself, so a session whose
// native client pings the server will not expire. That takes a TCP proxy.
func (l *Link) Cut() { l.locked(func() { l.flow.holdRequests, l.flow.holdReplies = true, true }) }

// HoldRequests holds calls until [Link.Heal], which delivers a commit even if
// its caller has given up.
func (l *Link) HoldRequests() { l.locked(func() { l.flow.holdRequests = true }) }

// DropReplies lets calls reach the server and hang. [Link.Heal] fails them.
func (l *Link) DropReplies() {
	l.locked(func() { l.flow.holdReplies, l.flow.dropReplies = true, true })
}

// Heal delivers late requests and lets traffic flow again.
func (l *Link) Heal() {
	var late []Send
	l.locked(func() {
		if l.flow.dropReplies {
			l.abort()
		}
		late, l.late, l.flow = l.late, nil, flow{}
		close(l.healed)
		l.healed = make(chan struct{})
	})
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	for _, send := range late {
		_ = send(ctx) // nobody waits for the reply
	}
}

// Reset fails all calls in flight and all watches, as a closed connection does.
func (l *Link) Reset() { l.locked(func() { l.abort() }) }

// TimeOut ends the contexts of the calls in flight, though not of watches, and
// waits for them to return. The client sees the driver's own errors.
func (l *Link) TimeOut() {
	var flights []*flight
	l.locked(func() { flights = slices.Collect(maps.Keys(l.flights)) })
	flights = slices.DeleteFunc(flights, func(f *flight) bool { return f.call.Method == Watch })
	for _, f := range flights {
		f.cancel(context.DeadlineExceeded)
	}
	for _, f := range flights {
		<-f.ended
	}
}

// Expire ends the client's sessions on the server. A client that is cut off
// does not hear of it.
func (l *Link) Expire() {
	var sessions []*session
	l.locked(func() { sessions = slices.Collect(maps.Keys(l.sessions)) })
	for _, s := range sessions {
		s.expire()
	}
}

// Close releases the sessions that faults kept the client from closing.
func (l *Link) Close() { l.Expire() }

// Calls returns how many calls of the given methods the client has begun.
func (l *Link) Calls(methods ...Method) (n int) {
	l.locked(func() {
		for _, m := range methods {
			n += l.calls[m]
		}
	})
	return n
}

// InFlight returns how many calls of the given methods have yet to end. For
// [Watch], that is how many watches are open.
func (l *Link) InFlight(methods ...Method) (n int) {
	l.locked(func() {
		for f := range l.flights {
			if slices.Contains(methods, f.call.Method) {
				n++
			}
		}
	})
	return n
}

func (l *Link) locked(f func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	f()
}
