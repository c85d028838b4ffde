package memory

import (
	"context"
	"time"

	"github.com/quorate-go/quorate/coord/driver"
)

type session struct {
	cluster   *Cluster
	namespace string
	ttl       time.Duration

	expiry    *time.Timer
	ended     chan struct{}
	ephemeral set[*node]
}

func newSession(c *Cluster, cfg driver.Config) *session {
	s := &session{
		cluster:   c,
		namespace: cfg.Namespace,
		ttl:       cfg.TTL,
		ended:     make(chan struct{}),
		ephemeral: set[*node]{},
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	s.expiry = time.AfterFunc(s.ttl, s.end)
	return s
}

// do runs f with the cluster locked, if the session lives.
func (s *session) do(ctx context.Context, f func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	s.cluster.mu.Lock()
	defer s.cluster.mu.Unlock()
	select {
	case <-s.ended:
		return driver.ErrExpired
	default:
		return f()
	}
}

func (s *session) Read(ctx context.Context, q driver.Query) (nodes []driver.Node, err error) {
	err = s.do(ctx, func() error {
		nodes = s.cluster.read(q)
		return nil
	})
	return nodes, err
}

func (s *session) Renew(ctx context.Context) (driver.Grant, error) {
	err := s.do(ctx, func() error {
		if !s.expiry.Stop() {
			return driver.ErrExpired // end is waiting for the lock
		}
		s.expiry.Reset(s.ttl)
		return nil
	})
	if err != nil {
		return driver.Grant{}, err
	}
	return driver.Grant{TTL: s.ttl}, nil
}

func (s *session) Close(context.Context) error {
	s.end()
	return nil
}

func (s *session) end() {
	_ = s.do(context.Background(), func() error { // fails only if already ended
		s.expiry.Stop()
		close(s.ended)
		s.cluster.revision++
		for n := range s.ephemeral {
			s.cluster.erase(n)
		}
		return nil
	})
}
