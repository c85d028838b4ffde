package main

import (
	"context"
	"sync/atomic"

	"github.com/quorate-go/quorate/coord/driver"
)

// A cable stands in for the network, so that the example can cut it on any
// backend. A real program has no need of one.
type cable struct {
	cut atomic.Bool
}

func (c *cable) open(ctx context.Context, cfg driver.Config) (driver.Session, error) {
	open, err := driver.Lookup(cfg.Scheme)
	if err != nil {
		return nil, err
	}
	session, err := open(ctx, cfg)
	return pluggedSession{session, c}, err
}

type pluggedSession struct {
	driver.Session
	cable *cable
}

// Renew gets no answer once the cable is cut, just as if its packets were dropped.
func (s pluggedSession) Renew(ctx context.Context) (driver.Grant, error) {
	if s.cable.cut.Load() {
		<-ctx.Done()
		return driver.Grant{}, ctx.Err()
	}
	return s.Session.Renew(ctx)
}

// Close runs out of time once the cable is cut, so the server has to notice by itself.
func (s pluggedSession) Close(ctx context.Context) error {
	if s.cable.cut.Load() {
		<-ctx.Done()
	}
	return s.Session.Close(ctx)
}
