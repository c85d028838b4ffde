package zookeeper

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/quorate-go/quorate/coord/driver"
)

// A session is one ZooKeeper session, served by one link at a time.
type session struct {
	cfg    driver.Config
	acl    []zk.ACL
	dialer dialer
	hints  hints

	life    context.Context
	end     context.CancelCauseFunc // with the error of all later calls
	running sync.WaitGroup

	mu       sync.Mutex
	link     *link         // the latest that worked
	dialErr  error         // why there has been none since
	relinked chan struct{} // closed when either changes
	heard    time.Time     // when a renewal began that the leader has surely heard of
	pending  time.Time     // when the one began that is to take its place
}

// relink records the outcome of a dial.
func (s *session) relink(l *link, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.dialErr = err; err == nil {
		s.link = l
	}
	close(s.relinked)
	s.relinked = make(chan struct{})
}

// connected waits for a link that works.
func (s *session) connected(ctx context.Context) (*link, error) {
	for {
		s.mu.Lock()
		l, dialErr, relinked := s.link, s.dialErr, s.relinked
		s.mu.Unlock()
		switch {
		case s.life.Err() != nil:
			return nil, context.Cause(s.life)
		case ctx.Err() != nil && dialErr != nil:
			return nil, fmt.Errorf("%w (%s)", errGaveUp(ctx), dialErr.Error())
		case ctx.Err() != nil:
			return nil, errGaveUp(ctx)
		case l != nil && l.life.Err() == nil:
			return l, nil
		}
		select {
		case <-relinked:
		case <-s.life.Done():
		case <-ctx.Done():
		}
	}
}

// do calls f with a link, and again with the next if it returns errLost.
func (s *session) do(ctx context.Context, f func(*link) error) error {
	for {
		l, err := s.connected(ctx)
		if err != nil {
			return err
		}
		err = f(l)
		if errors.Is(err, driver.ErrExpired) {
			s.end(errExpired)
		}
		if !errors.Is(err, errLost) {
			return err
		}
		l.fail(err)
	}
}

// Renew implements [driver.Session].
func (s *session) Renew(ctx context.Context) (grant driver.Grant, err error) {
	began := time.Now()
	err = s.do(ctx, func(l *link) error {
		err := l.send(barrier()).passed(ctx)
		if errors.Is(err, context.DeadlineExceeded) {
			// A server that has lost its leader still answers pings.
			l.fail(errors.New("a renewal timed out"))
		}
		if err == nil {
			grant = driver.Grant{TTL: l.ttl, Lag: s.noteRenewal(l, began)}
		}
		return err
	})
	return grant, err
}

// noteRenewal returns the lag of a renewal. A follower tells the leader of a
// session's activity only from time to time, so what is certain is that the
// leader has heard of a renewal some while before, and of the link's handshake.
func (s *session) noteRenewal(l *link, began time.Time) time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	if began.Sub(s.pending) >= l.ttl/8 {
		s.heard, s.pending = s.pending, began
	}
	lag := min(began.Sub(s.heard), began.Sub(l.dialed))
	return max(lag, 0)
}

// Close implements [driver.Session].
func (s *session) Close(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, s.cfg.TTL) // by then it expires anyway
	defer cancel()
	err := s.do(ctx, func(l *link) error {
		_, err := l.send(request{op: opCloseSession}).wait(ctx)
		return err
	})
	s.end(errClosed)
	s.running.Wait()
	if errors.Is(err, driver.ErrExpired) {
		return nil
	}
	return err
}
