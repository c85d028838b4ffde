package main

import (
	"context"
	"errors"
	"io"
	"log"

	"github.com/go-zookeeper/zk"
)

type zkClient struct {
	conn *zk.Conn
	root string
}

func dialZooKeeper(_ context.Context, s *site) (client, error) {
	conn, _, err := zk.Connect(s.hosts, sessionTTL, zk.WithLogger(log.New(io.Discard, "", 0)))
	if err != nil {
		return nil, err
	}
	if _, _, err := conn.Exists("/"); err != nil { // waits for the session
		conn.Close()
		return nil, err
	}
	return zkClient{conn, s.namespace}, nil
}

func (c zkClient) Close() error {
	c.conn.Close()
	return nil
}

func (c zkClient) mutex(path string) acquire {
	acl := zk.WorldACL(zk.PermAll)
	return func(context.Context) (release, error) {
		l := zk.NewLock(c.conn, c.root+path, acl)
		return func(context.Context) error { return l.Unlock() }, l.Lock()
	}
}

func (c zkClient) increment(ctx context.Context, path string) error {
	for ctx.Err() == nil {
		data, stat, err := c.conn.Get(c.root + path)
		if err == nil {
			_, err = c.conn.Set(c.root+path, plusOne(data), stat.Version)
		}
		if !errors.Is(err, zk.ErrBadVersion) {
			return err
		}
	}
	return ctx.Err()
}

func (c zkClient) count(ctx context.Context, path string) (int64, error) {
	data, err := c.get(ctx, path, current)
	return decimal(data), err
}

// get makes a read current with a transaction that a quorum commits. A sync is
// cheaper, but a deposed leader answers it too.
func (c zkClient) get(_ context.Context, path string, level consistency) ([]byte, error) {
	if level == current {
		if _, err := c.conn.Multi(&zk.CheckVersionRequest{Path: "/", Version: -1}); err != nil {
			return nil, err
		}
	}
	data, _, err := c.conn.Get(c.root + path)
	return data, err
}

func (c zkClient) set(_ context.Context, path string, data []byte) error {
	_, err := c.conn.Set(c.root+path, data, -1)
	return err
}
