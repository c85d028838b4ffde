package service

import (
	"context"
	"crypto/rand"
	"sync"
	"time"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/internal/ctxs"
	"github.com/quorate-go/quorate/internal/wake"
	pb "github.com/quorate-go/quorate/rpc/quoratev1"
)

const (
	// A hold outlasts its promise by this fraction of its TTL, which allows for
	// a caller whose clock runs 20% slow.
	driftPerTTL = 4
	// Keep-alives come three to the lease's TTL. A promise can be as short as
	// half of the session's, so they also come six to that.
	keepAlivesPerTTL        = 3
	keepAlivesPerSessionTTL = 6
)

// A hold is a lock or a term of leadership: something that rivals wait for.
type hold interface {
	Context() context.Context
	Err() error
	Token() int64
	Guard() coord.Op
	Session() *coord.Session
}

// A lease is what the server keeps for one remote caller.
//
// The caller stamps each request with its own clock. A request arrives after it
// was stamped, so "the stamp plus d" on the caller's clock is never later than
// "its arrival plus d" on ours, whatever the offset and the delays. The caller is
// told the first, and the hold is kept until the second.
type lease struct {
	id       string
	ttl      time.Duration
	interval time.Duration

	// ctx ends with the stream, the caller's silence, a loss or a release.
	// From then on nothing more is promised.
	ctx context.Context
	end context.CancelCauseFunc
	// needed ends once the caller has said that it has stopped.
	needed  context.Context
	release context.CancelFunc
	changed chan struct{}
	done    chan struct{} // closed once what it held has been let go

	mu       sync.Mutex
	stamp    int64     // the caller's latest clock reading
	heard    time.Time // when that arrived
	silence  *time.Timer
	granted  bool
	hold     hold      // nil for a registration
	promised time.Time // the end of the longest validity sent
}

func newLease(stream context.Context, stamp int64, ttl, sessionTTL time.Duration) *lease {
	l := &lease{
		id:       rand.Text(),
		ttl:      ttl,
		interval: min(ttl/keepAlivesPerTTL, sessionTTL/keepAlivesPerSessionTTL),
		changed:  make(chan struct{}, 1),
		done:     make(chan struct{}),
		stamp:    stamp,
		heard:    time.Now(),
	}
	l.ctx, l.end = context.WithCancelCause(stream)
	l.needed, l.release = context.WithCancel(context.Background())
	l.silence = time.AfterFunc(ttl, func() { l.end(errSilent) })
	return l
}

// keepAlive notes a word from the caller, unless a later one has overtaken it.
func (l *lease) keepAlive(stamp int64) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ctx.Err() != nil {
		return errNoLease
	}
	if stamp >= l.stamp {
		l.stamp, l.heard = stamp, time.Now()
		l.silence.Reset(l.ttl)
		wake.Up(l.changed)
	}
	return nil
}

// promise returns what to tell the caller, and binds the server to it.
func (l *lease) promise() (*pb.Lease, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.hold != nil && l.hold.Err() != nil {
		l.end(l.hold.Err())
	}
	if l.ctx.Err() != nil {
		return nil, context.Cause(l.ctx)
	}
	select {
	case <-l.changed: // this message tells of it
	default:
	}
	state := &pb.Lease{Id: l.id, Held: l.granted, KeepAliveMs: uint32(l.interval.Milliseconds())}
	if !l.granted {
		return state, nil
	}
	valid := l.ttl
	if l.hold != nil {
		state.Token = l.hold.Token()
		// The margin allows for a slow clock over one span of the session. A renewal
		// since the stamp would make it longer than that.
		session := l.hold.Session()
		valid = min(valid, session.Deadline().Sub(l.heard), session.TTL()-session.Margin())
		l.promised = l.heard.Add(valid) // no bound ever moves back
	}
	state.ValidUntilMs = l.stamp + valid.Milliseconds()
	return state, nil
}

// grant tells the caller that it has what it asked for.
func (l *lease) grant(h hold) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.granted, l.hold = true, h
	wake.Up(l.changed)
}

// lend grants h, and returns once it is safe to pass on: when the caller has
// released it, or when the lease has ended and its last promise has run out.
func (l *lease) lend(h hold) {
	l.grant(h)
	select {
	case <-l.ctx.Done():
	case <-h.Context().Done():
		l.end(h.Err())
	}
	l.mu.Lock()
	promised := l.promised
	l.mu.Unlock()
	if !promised.IsZero() {
		ctxs.Sleep(l.needed, time.Until(promised)+l.ttl/driftPerTTL)
	}
}

func (l *lease) held() hold {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.hold
}

// finish ends a lease that holds nothing any more.
func (l *lease) finish(cause error) {
	l.end(cause)
	l.release()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.silence.Stop()
	close(l.done)
}
