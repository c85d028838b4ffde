package coord

import (
	"context"
	"fmt"
	"iter"
)

// A State says how the client stands with the server.
type State int

const (
	// Connected says that the last renewal of the session succeeded.
	Connected State = iota + 1
	// Suspended says that a renewal failed. What is held stays held until the
	// session's deadline, and watches are stale.
	Suspended
	// Lost says that the session has ended, with all that it held, and that the
	// client is opening a new one.
	Lost
	// Closed is final.
	Closed
)

func (s State) String() string {
	if s < Connected || s > Closed {
		return fmt.Sprintf("State(%d)", int(s))
	}
	return [...]string{"connected", "suspended", "lost", "closed"}[s-Connected]
}

// State returns the client's state now.
func (c *Client) State() State {
	now, _ := c.conn.current()
	return now.visibleState()
}

// States yields the client's state and then each change, until ctx ends or it
// has yielded [Closed]. A slow reader may miss states, but always sees [Lost]
// between two sessions.
func (c *Client) States(ctx context.Context) iter.Seq[State] {
	return func(yield func(State) bool) {
		var last State
		var session *Session
		report := func(s State) bool {
			repeated := s == last
			last = s
			return repeated || yield(s)
		}
		for ctx.Err() == nil {
			now, changed := c.conn.current()
			if session != nil && session != now.session && !report(Lost) {
				return
			}
			session = now.session
			if !report(now.visibleState()) || last == Closed {
				return
			}
			select {
			case <-changed:
			case <-ctx.Done():
			}
		}
	}
}

// A status is a state, with what belongs to it.
type status struct {
	state   State
	session *Session // the latest, which may have ended
	err     error    // why it is not connected

	// link lasts for as long as the state is Connected. Watches run within it,
	// so that none stays behind on a server that has stopped answering.
	link   context.Context
	unlink context.CancelFunc
}

// visibleState never lags behind the session's deadline.
func (s status) visibleState() State {
	if s.state != Closed && s.session.Err() != nil {
		return Lost
	}
	return s.state
}

func (c *conn) current() (status, <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.status, c.changed
}

// await returns the status once it is as wanted, the client is closed or ctx ends.
func (c *conn) await(ctx context.Context, wanted func(status) bool) status {
	for {
		now, changed := c.current()
		if wanted(now) || now.state == Closed {
			return now
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return now
		}
	}
}

func (c *conn) update(change func(*status)) {
	c.mu.Lock()
	before := c.status
	if before.state != Closed {
		change(&c.status)
		close(c.changed)
		c.changed = make(chan struct{})
	}
	after := c.status
	c.mu.Unlock()

	if before.state == Connected {
		before.unlink()
	}
	switch after.state {
	case before.state:
	case Suspended, Lost:
		c.Logger.Warn("session "+after.state.String(), "server", c.Address(), "cause", after.err)
	default:
		c.Logger.Info("client "+after.state.String(), "server", c.Address())
	}
}

func (c *conn) setConnected(session *Session) {
	c.update(func(s *status) {
		*s = status{state: Connected, session: session}
		s.link, s.unlink = context.WithCancel(session.ctx)
	})
}

func (c *conn) setSuspended(cause error) {
	c.update(func(s *status) { s.state, s.err = Suspended, cause })
}

func (c *conn) setLost(cause error) {
	if c.ctx.Err() == nil {
		c.update(func(s *status) { s.state, s.err = Lost, cause })
	}
}
