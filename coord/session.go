package coord

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/quorate-go/quorate/coord/driver"
	"github.com/quorate-go/quorate/internal/wake"
)

// Fractions of the granted TTL.
const (
	renewalsPerTTL = 6
	renewalTimeout = 4 // leaves time for a second try, on another server
	marginPerTTL   = 5
)

const closeTimeout = time.Second

var (
	errDeadline = fmt.Errorf("%w: no renewal was confirmed in time", ErrSessionLost)
	errExpired  = fmt.Errorf("%w: the server ended it", ErrSessionLost)
)

// A Session is the client's lease on the server. Ephemeral nodes, and so locks,
// last as long as the session that made them. Once lost it stays lost.
type Session struct {
	conn     *conn
	backend  driver.Session
	ctx      context.Context
	end      context.CancelCauseFunc
	doubt    chan struct{} // asks for an early renewal
	pipeline pipeline

	mu       sync.Mutex
	ttl      time.Duration
	deadline time.Time
	alarm    *time.Timer   // ends the session at the deadline
	working  int           // see Linger
	rested   chan struct{} // signalled when working falls to zero
}

// Session returns the live session, and waits for a new one if it has been lost.
func (c *Client) Session(ctx context.Context) (session *Session, err error) {
	err = c.conn.withSession(ctx, func(_ context.Context, s *Session, _ int) error {
		session = s
		return nil
	})
	return session, failure("session", "/", err)
}

// Context ends when the session does, with [ErrSessionLost] or [ErrClosed] as its cause.
func (s *Session) Context() context.Context { return s.ctx }

// Err returns why the session has ended, or nil. It looks at the clock, so it is
// right even when a pause has kept the context from ending on time.
func (s *Session) Err() error {
	switch {
	case s.conn.ctx.Err() != nil:
		s.end(ErrClosed) // Close may have reached the caller before the session
	case !time.Now().Before(s.Deadline()):
		s.end(errDeadline)
	}
	return context.Cause(s.ctx)
}

// Deadline returns when the session ends unless a renewal is confirmed first.
func (s *Session) Deadline() time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.deadline
}

// TTL returns the time to live that the server granted.
func (s *Session) TTL() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.ttl
}

// Margin returns the time between the deadline and the earliest moment at which
// the session can expire on the server. It is how long a holder has to stop.
func (s *Session) Margin() time.Duration { return s.TTL() / marginPerTTL }

// Linger marks work that relies on something held. Until done is called, but for
// no longer than the margin, [Client.Close] keeps rivals out so that it can stop.
func (s *Session) Linger() (done func()) {
	s.addWork(+1)
	return sync.OnceFunc(func() {
		if s.addWork(-1) == 0 {
			wake.Up(s.rested)
		}
	})
}

func (s *Session) addWork(delta int) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.working += delta
	return s.working
}

func (c *conn) openSession(ctx context.Context) (*Session, error) {
	backend, err := c.open(ctx, c.Config)
	if err != nil {
		return nil, err
	}
	s := &Session{conn: c, backend: backend, doubt: make(chan struct{}, 1), rested: make(chan struct{}, 1)}
	s.pipeline.session, s.pipeline.couriers = s, make(couriers)
	s.ctx, s.end = context.WithCancelCause(c.ctx)
	if err = s.renew(ctx); err == nil {
		err = s.Err()
	}
	if err != nil {
		s.end(err)
		s.close()
		return nil, err
	}
	return s, nil
}

// renew moves the deadline on. It counts from when the renewal was sent, as the
// server may have received it at once however late its reply is.
func (s *Session) renew(ctx context.Context) error {
	sent := time.Now()
	grant, err := s.backend.Renew(ctx)
	if err != nil {
		return err
	}
	deadline := sent.Add(grant.TTL - grant.Lag - grant.TTL/marginPerTTL)

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.alarm != nil {
		if !time.Now().Before(s.deadline) || deadline.Before(s.deadline) {
			return nil // a late reply revives nothing
		}
		s.alarm.Stop()
	}
	s.ttl, s.deadline = grant.TTL, deadline
	s.alarm = time.AfterFunc(time.Until(deadline), func() { _ = s.Err() })
	return nil
}

// keepAlive renews the session until it ends.
func (s *Session) keepAlive() {
	for {
		select {
		case <-time.After(s.untilRenewal()):
		case <-s.doubt:
		case <-s.ctx.Done():
			return
		}
		if err := s.renewOnce(); err != nil && s.Err() == nil {
			s.recover(err)
		}
	}
}

// untilRenewal is shorter after a renewal that gained little, as the first one
// after an outage does on a server that notes renewals late.
func (s *Session) untilRenewal() time.Duration {
	return min(s.TTL()/renewalsPerTTL, time.Until(s.Deadline())/3)
}

func (s *Session) renewOnce() error {
	ctx, cancel := context.WithTimeout(s.ctx, s.TTL()/renewalTimeout)
	defer cancel()
	err := s.renew(ctx)
	if errors.Is(err, driver.ErrExpired) {
		s.end(errExpired)
	}
	return err
}

// recover keeps the client suspended until a renewal succeeds or the session ends.
func (s *Session) recover(cause error) {
	s.conn.setSuspended(cause)
	_, end := s.conn.observe(context.Background(), "session.suspended", s.conn.Namespace)
	_ = ExponentialBackoff(5*time.Millisecond, s.TTL()/20).run(s.ctx, func(int) error {
		if err := s.renewOnce(); err != nil {
			return retryable{err}
		}
		return nil
	})
	err := s.Err()
	end(err)
	if err == nil {
		s.conn.setConnected(s)
	}
}

// failed takes note of a call that the backend could not serve.
func (s *Session) failed(err error) retryable {
	if errors.Is(err, driver.ErrExpired) {
		s.end(errExpired)
	}
	wake.Up(s.doubt)
	return retryable{err}
}

// patience bounds one call to the backend. It grows with each failure, so that
// a call that is merely slow gets through in the end.
func (s *Session) patience(failures int) time.Duration {
	return min(max(s.TTL()/renewalTimeout, time.Second), 5*time.Second) << min(failures, 4)
}

// retire closes a session that has ended. Closing lets rivals in, so holders
// get the margin first, unless the server has let the rivals in already.
func (s *Session) retire() {
	if !errors.Is(s.Err(), errExpired) {
		s.awaitMargin()
	}
	s.close()
}

// awaitMargin ends early only if the client is closed and no work lingers.
func (s *Session) awaitMargin() {
	over := time.After(s.Margin())
	for closed := s.conn.ctx.Done(); closed != nil || s.addWork(0) > 0; {
		select {
		case <-over:
			return
		case <-closed:
			closed = nil
		case <-s.rested:
		}
	}
}

func (s *Session) close() {
	s.mu.Lock()
	if s.alarm != nil {
		s.alarm.Stop()
	}
	s.mu.Unlock()

	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	if err := s.backend.Close(ctx); err != nil {
		s.conn.Logger.Debug("session left to expire on the server", "cause", err)
	}
}
