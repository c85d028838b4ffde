// Package zookeeper is the backend for ZooKeeper 3.6 and later. Importing it
// registers the schemes zk and zk+tls:
//
//	import _ "github.com/quorate-go/quorate/backends/zookeeper"
//
// Nodes are ordinary znodes, which Java programs can share.
package zookeeper

// A guide to the files, from the bottom up:
//
//	request.go, reply.go   the wire format
//	link.go                one connection, with pipelined requests
//	dial.go, session.go    one session, over a series of links
//	znode.go               how a znode stands for a node or a directory
//	read.go, pipeline.go   Read
//	watch.go, watchers.go  Watch
//	commit.go              Commit: look (survey.go), translate (plan.go), send
//	leftovers.go           removing directories
//	marker.go              keeping the server from reaping a node in their place

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-zookeeper/zk"

	"github.com/quorate-go/quorate/coord/driver"
)

func init() { driver.Register("zk", Open) }

// Open is the [driver.Driver] for ZooKeeper. Programs call coord.Open instead.
func Open(ctx context.Context, cfg driver.Config) (driver.Session, error) {
	s, err := newSession(cfg)
	if err != nil {
		return nil, err
	}
	if err := s.start(); err != nil {
		return nil, err
	}
	if err := s.do(ctx, func(l *link) error { return s.checkAccess(ctx, l) }); err != nil {
		_ = s.Close(ctx) // a session that cannot be closed expires
		return nil, err
	}
	return s, nil
}

func newSession(cfg driver.Config) (*session, error) {
	if err := cfg.CheckParams("readers", "writers"); err != nil {
		return nil, err
	}
	addrs, err := cfg.Addrs(zk.DefaultPort)
	if err != nil {
		return nil, err
	}
	acl, err := aclFor(cfg)
	if err != nil {
		return nil, err
	}
	tlsConfig, err := cfg.TLSConfig(driver.TLSFiles{})
	if err != nil {
		return nil, err
	}
	s := &session{cfg: cfg, acl: acl, relinked: make(chan struct{})}
	s.life, s.end = context.WithCancelCause(context.Background())
	s.dialer = dialer{session: s, addrs: addrs, tls: tlsConfig}
	return s, nil
}

// checkAccess stands in for a login. The server takes any password, as the name
// of another identity, so a wrong one shows only when something is refused.
func (s *session) checkAccess(ctx context.Context, l *link) error {
	err := l.send(multi(check(s.cfg.Namespace, anyVersion))).verdict(ctx)
	if errors.Is(err, codeNoAuth) {
		return fmt.Errorf("namespace %s: is the user name or password wrong or missing? %w", s.cfg.Namespace, err)
	}
	if errors.Is(err, codeNoNode) {
		return nil
	}
	return err
}
