package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"

	"github.com/hashicorp/consul/api"
)

type consulClient struct {
	conn    *api.Client
	session string
	root    string
	closer
}

func dialConsul(ctx context.Context, s *site) (client, error) {
	// The default pool is too small for 64 goroutines, which would keep dialling.
	// Each needs two connections, and the agent drops those past its limit of 200.
	const connections = 144
	transport := &http.Transport{MaxIdleConnsPerHost: connections, MaxConnsPerHost: connections}
	conn, err := api.NewClient(&api.Config{Address: s.hosts[rand.N(len(s.hosts))], Scheme: "http", Transport: transport})
	if err != nil {
		return nil, err
	}
	ttl := sessionTTL.String()
	session, _, err := conn.Session().CreateNoChecks(&api.SessionEntry{TTL: ttl}, writing(ctx))
	if err != nil {
		return nil, err
	}
	stop, stopped := make(chan struct{}), make(chan error)
	go func() { stopped <- conn.Session().RenewPeriodic(ttl, session, nil, stop) }()
	return consulClient{conn, session, strings.TrimPrefix(s.namespace, "/"), func() error {
		defer transport.CloseIdleConnections()
		close(stop) // destroys the session
		return <-stopped
	}}, nil
}

func writing(ctx context.Context) *api.WriteOptions { return new(api.WriteOptions).WithContext(ctx) }

func reading(ctx context.Context, level consistency) *api.QueryOptions {
	return (&api.QueryOptions{RequireConsistent: level == current}).WithContext(ctx)
}

// consulLock adapts the calls of a lock or a semaphore, which give neither a
// channel nor an error when they are stopped.
func consulLock(lock func(<-chan struct{}) (<-chan struct{}, error), unlock func() error, invalid error) acquire {
	return inTurn(func(ctx context.Context) (release, error) {
		if invalid != nil {
			return nil, invalid
		}
		lost, err := lock(ctx.Done())
		if lost == nil && err == nil {
			err = ctx.Err()
		}
		return func(context.Context) error { return unlock() }, err
	})
}

func (c consulClient) mutex(path string) acquire {
	l, err := c.conn.LockOpts(&api.LockOptions{Key: c.root + path, Session: c.session})
	return consulLock(l.Lock, l.Unlock, err)
}

func (c consulClient) semaphore(path string, permits int) acquire {
	s, err := c.conn.SemaphoreOpts(&api.SemaphoreOptions{Prefix: c.root + path, Limit: permits, Session: c.session})
	return consulLock(s.Acquire, s.Release, err)
}

func (c consulClient) pair(ctx context.Context, path string, level consistency) (*api.KVPair, error) {
	pair, _, err := c.conn.KV().Get(c.root+path, reading(ctx, level))
	if pair == nil && err == nil {
		err = fmt.Errorf("%s is missing", path)
	}
	return pair, err
}

func (c consulClient) increment(ctx context.Context, path string) error {
	for {
		pair, err := c.pair(ctx, path, relaxed)
		if err != nil {
			return err
		}
		pair.Value = plusOne(pair.Value)
		if won, _, err := c.conn.KV().CAS(pair, writing(ctx)); won || err != nil {
			return err
		}
	}
}

func (c consulClient) count(ctx context.Context, path string) (int64, error) {
	data, err := c.get(ctx, path, current)
	return decimal(data), err
}

func (c consulClient) load(ctx context.Context, path string) (int, func() error, error) {
	pairs, _, err := c.conn.KV().List(c.root+path+"/", reading(ctx, current))
	return len(pairs), func() error { return nil }, err
}

func (c consulClient) get(ctx context.Context, path string, level consistency) ([]byte, error) {
	pair, err := c.pair(ctx, path, level)
	if err != nil {
		return nil, err
	}
	return pair.Value, nil
}

func (c consulClient) set(ctx context.Context, path string, data []byte) error {
	_, err := c.conn.KV().Put(&api.KVPair{Key: c.root + path, Value: data}, writing(ctx))
	return err
}
