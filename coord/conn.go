package coord

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/quorate-go/quorate/internal/ctxs"
)

// A conn is what a client and those derived from it share: one session after
// another, and the watches that outlast them.
type conn struct {
	settings
	id     string
	ctx    context.Context // ends at Close
	cancel context.CancelCauseFunc
	tasks  sync.WaitGroup
	feeds  feeds

	mu      sync.Mutex
	status  status
	changed chan struct{} // closed and replaced when status changes
}

// connect opens the first session, and keeps one open from then on.
func connect(ctx context.Context, s settings) (*conn, error) {
	c := &conn{settings: s, id: newID(), changed: make(chan struct{})}
	c.ctx, c.cancel = context.WithCancelCause(context.Background())

	bounded, cancel := context.WithTimeout(ctx, c.ConnectTimeout)
	defer cancel()
	var session *Session
	var last error
	err := c.retry.run(bounded, func(int) (err error) {
		session, err = c.openSession(bounded)
		if err == nil || refused(err) {
			return err
		}
		if last == nil || bounded.Err() == nil {
			last = err
		}
		return retryable{err}
	})
	if err != nil {
		c.cancel(ErrClosed)
		if ctx.Err() == nil && last != nil && errors.Is(err, context.DeadlineExceeded) {
			err = fmt.Errorf("no session within %v: %w", c.ConnectTimeout, unavailable(last))
		}
		return nil, err
	}
	c.setConnected(session)
	c.spawn(func() { c.keep(session) })
	return c, nil
}

// keep renews each session until it is lost, and then opens the next.
func (c *conn) keep(session *Session) {
	for session != nil {
		_, end := c.observe(context.Background(), "session", c.Namespace)
		session.keepAlive()
		cause := session.Err()
		c.setLost(cause)
		end(cause)
		session.retire()
		session = c.reopen()
	}
}

// reopen returns a new session, or nil once the client is closed.
func (c *conn) reopen() (session *Session) {
	_ = backoff.run(c.ctx, func(int) (err error) {
		ctx, cancel := context.WithTimeout(c.ctx, c.ConnectTimeout)
		defer cancel()
		if session, err = c.openSession(ctx); err != nil {
			c.setLost(err)
			return retryable{err}
		}
		c.setConnected(session)
		return nil
	})
	return session
}

// spawn runs task in a goroutine that Close waits for, unless it is too late.
func (c *conn) spawn(task func()) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.status.state == Closed {
		return false
	}
	c.tasks.Go(task)
	return true
}

func (c *conn) close() {
	c.cancel(ErrClosed)
	c.update(func(s *status) { s.state = Closed })
	c.tasks.Wait()
}

// withSession runs attempt on the current session, as often as the retry policy says.
func (c *conn) withSession(ctx context.Context, attempt func(ctx context.Context, s *Session, failures int) error) error {
	ctx, cancel := ctxs.Either(ctx, c.ctx)
	defer cancel()
	err := c.retry.run(ctx, func(failures int) error {
		session, err := c.session(ctx)
		if err != nil {
			return err
		}
		return attempt(ctx, session, failures)
	})
	if errors.Is(err, ErrClosed) && !errors.Is(err, ErrOutcomeUnknown) {
		return ErrClosed
	}
	return err
}

// session returns the live session. It waits for a new one no longer than
// opening one may take, so that the retry policy has its say.
func (c *conn) session(ctx context.Context) (*Session, error) {
	usable := func(s status) bool { return s.session.Err() == nil || s.state == Lost && refused(s.err) }
	now, _ := c.current()
	if !usable(now) {
		ctx, cancel := context.WithTimeout(ctx, c.ConnectTimeout)
		defer cancel()
		now = c.await(ctx, usable)
	}
	switch {
	case now.session.Err() == nil:
		return now.session, nil
	case now.state == Closed:
		return nil, ErrClosed
	case now.err == nil:
		return nil, retryable{now.session.Err()}
	case refused(now.err):
		return nil, now.err
	}
	return nil, retryable{now.err}
}
