package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"time"

	_ "github.com/quorate-go/quorate/backends/all"
	"github.com/quorate-go/quorate/conformance/servers"
	"github.com/quorate-go/quorate/conformance/servers/proxy"
	"github.com/quorate-go/quorate/coord"
)

type backend struct {
	name          servers.Kind
	title, scheme string
}

func (b backend) String() string { return string(b.name) }

const memory servers.Kind = "memory"

var backends = []backend{
	{servers.ZooKeeper, "ZooKeeper", "zk"},
	{servers.Etcd, "etcd", "etcd"},
	{servers.Consul, "Consul", "consul"},
	{memory, "Memory", "mem"},
}

// A site is a running backend, with a namespace that all contenders share.
type site struct {
	backend
	hosts     []string
	namespace string
	// janitor prepares and clears data, untimed and with no added delay.
	janitor *coord.Client
	closers

	java    *java
	stocked []int
}

func (s *site) start(ctx context.Context, members int, delay time.Duration) (err error) {
	s.namespace = "/bench-" + rand.Text()[:8]
	s.hosts = []string{"bench"}
	if s.name != memory {
		if err := s.startServers(ctx, members); err != nil {
			return err
		}
	}
	if s.janitor, err = s.open(ctx); err != nil {
		return err
	}
	s.add(s.janitor)
	s.add(closer(func() error { return s.clear(ctx, "/") }))
	if delay == 0 {
		return nil
	}
	for i, host := range s.hosts {
		p, err := proxy.New(host)
		if err != nil {
			return err
		}
		s.add(p)
		p.Delay(delay)
		s.hosts[i] = p.Addr()
	}
	return nil
}

func (s *site) startServers(ctx context.Context, members int) error {
	var options []servers.Option
	if members > 1 {
		options = append(options, servers.WithMembers(members))
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	server, err := servers.Start(ctx, s.name, options...)
	if err != nil {
		return err
	}
	s.add(server)
	s.title += " " + server.Version()
	s.hosts = strings.Split(strings.TrimPrefix(server.URL(), s.scheme+"://"), ",")
	return nil
}

// open returns a client with Quorate's defaults.
func (s *site) open(ctx context.Context) (*coord.Client, error) {
	return coord.Open(ctx, s.scheme+"://"+strings.Join(s.hosts, ",")+s.namespace)
}

// isolate gives a run a path of its own, a deadline and labels for the profile.
func (s *site) isolate(ctx context.Context, limit time.Duration, workload, contender string, run func(ctx context.Context, path string) error) (err error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	path := "/" + rand.Text()[:8]
	runtime.GC() // or this run would collect the garbage of the last
	pprof.Do(ctx, pprof.Labels("backend", string(s.name), "workload", workload, "contender", contender), func(ctx context.Context) {
		err = run(ctx, path)
	})
	return errors.Join(err, s.clear(ctx, path))
}

// clear removes what a run left, even after an interrupt, so that it slows no other.
func (s *site) clear(ctx context.Context, path string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	return s.janitor.DeleteAll(ctx, path)
}

var payload = []byte(strings.Repeat("x", 100))

// fill creates n children of path, each with the payload.
func (s *site) fill(ctx context.Context, path string, n int) error {
	var ops []coord.Op
	for i := range n {
		ops = append(ops, coord.CreateOp(child(path, i), payload))
	}
	batches := slices.Collect(slices.Chunk(ops, 25))
	return each(ctx, len(batches), 8, func(ctx context.Context, i int) error {
		_, err := s.janitor.Commit(ctx, batches[i]...)
		return err
	})
}

func child(path string, i int) string { return fmt.Sprintf("%s/n%d", path, i) }

type closer func() error

func (f closer) Close() error { return f() }

// closers closes what it was given, last first.
type closers []io.Closer

func (c *closers) add(item io.Closer) { *c = append(*c, item) }

func (c *closers) close() (err error) {
	for _, item := range slices.Backward(*c) {
		err = errors.Join(err, item.Close())
	}
	return err
}
