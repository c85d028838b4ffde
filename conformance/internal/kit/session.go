package kit

import (
	"context"
	"time"

	"github.com/quorate-go/quorate/coord/driver"
)

// A Session is a driver's session, with no coord on top.
type Session struct {
	driver.Session
	Net Network
}

// Config returns the settings for a driver's session in the case's namespace.
func (e *Env) Config() driver.Config {
	cfg := e.config
	cfg.TTL, cfg.ConnectTimeout = LongTTL, Patience
	return cfg
}

// Driver returns the backend's driver behind a network of its own. Whoever opens
// a session with it must renew and close that session.
func (e *Env) Driver() (driver.Driver, Network) {
	c := e.Conn()
	if e.backend.InProcess {
		return c.Link.Open, c.Net
	}
	return c.open, c.Net
}

// BareDriver returns the backend's driver with nothing around it.
func (e *Env) BareDriver() driver.Driver { return e.backend.Driver }

// Session opens a session on the bare driver, which is renewed until the case
// ends. It has no Net.
func (e *Env) Session() *Session {
	s := e.OpenSession(e.backend.Driver, e.Config())
	e.keepAlive(s)
	return &Session{Session: s}
}

// FaultySession is [Env.Session] with a network to break.
func (e *Env) FaultySession() *Session {
	open, network := e.Driver()
	s := e.OpenSession(open, e.Config())
	e.keepAlive(s)
	e.Cleanup(network.Heal)
	return &Session{Session: s, Net: network}
}

// OpenSession opens a session that nobody renews, and closes it after the case.
func (e *Env) OpenSession(open driver.Driver, cfg driver.Config) driver.Session {
	ctx, cancel := context.WithTimeout(e.ctx, Patience)
	defer cancel()
	s, err := open(ctx, cfg)
	e.NoError(err, "a driver opens a session on a healthy server")
	e.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
		defer cancel()
		s.Close(ctx)
	})
	return s
}

// keepAlive renews s as coord would. Failures are for the case to find.
func (e *Env) keepAlive(s driver.Session) {
	grant, err := s.Renew(e.ctx)
	e.NoError(err, "a new session can be renewed, though the context that opened it has ended")
	e.Require(grant.TTL > 0, "a grant has a positive TTL: got %v", grant.TTL)
	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(grant.TTL / 6):
				attempt, cancel := context.WithTimeout(ctx, grant.TTL/4)
				_, _ = s.Renew(attempt)
				cancel()
			}
		}
	}()
	e.Cleanup(func() {
		cancel()
		<-stopped
	})
}
