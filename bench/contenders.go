package main

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/quorate-go/quorate/conformance/servers"
)

// A contender is Quorate or a peer.
type contender struct {
	name string
	// only is the one backend that it works on, if so.
	only servers.Kind
	// run fails with errors.ErrUnsupported if it lacks what the workload needs.
	run func(context.Context, *trial) (sample, error)
}

func (c contender) String() string { return c.name }

func (c contender) worksOn(backend servers.Kind) bool { return c.only == "" || c.only == backend }

const ours = "quorate"

var contenders = []contender{
	{ours, "", inGo(dialQuorate)},
	{"zk", servers.ZooKeeper, inGo(dialZooKeeper)},
	{"curator", servers.ZooKeeper, inJava},
	{"clientv3", servers.Etcd, inGo(dialEtcd)},
	{"api", servers.Consul, inGo(dialConsul)},
}

// sessionTTL is Quorate's default, which the peers get too.
const sessionTTL = 15 * time.Second

// A client is one session of a contender. It has whichever of the abilities
// below its library offers. Paths are relative to the site's namespace.
type client = io.Closer

type (
	// An acquire waits for a lock. The goroutines of a client share it.
	acquire func(context.Context) (release, error)
	release func(context.Context) error

	locking interface {
		mutex(path string) acquire
	}
	limiting interface {
		semaphore(path string, permits int) acquire
	}
	counting interface {
		// increment adds one to a counter that starts as an empty node.
		increment(ctx context.Context, path string) error
		count(ctx context.Context, path string) (int64, error)
	}
	queueing interface {
		producer(path string) func(context.Context, int) error
		// consume hands items to handle until that returns false.
		consume(ctx context.Context, path string, handle func(int) bool) error
	}
	caching interface {
		// load returns once it has the children of path, with their data.
		load(ctx context.Context, path string) (children int, stop func() error, err error)
	}
	storing interface {
		get(ctx context.Context, path string, c consistency) ([]byte, error)
		set(ctx context.Context, path string, data []byte) error
	}
)

type consistency int

const (
	current consistency = iota
	relaxed
)

type dialer func(context.Context, *site) (client, error)

func inGo(dial dialer) func(context.Context, *trial) (sample, error) {
	return func(ctx context.Context, t *trial) (s sample, err error) {
		t.dial = dial
		// Some peers take no context, and only closing them ends a wait.
		hangUp := sync.OnceValue(t.hangUp)
		defer context.AfterFunc(ctx, func() { _ = hangUp() })()
		s, err = t.job(ctx, t)
		return s, errors.Join(err, hangUp())
	}
}

// inTurn lets one goroutine at a time use a lock that belongs to a session.
func inTurn(lock acquire) acquire {
	var local sync.Mutex
	return func(ctx context.Context) (release, error) {
		local.Lock()
		unlock, err := lock(ctx)
		if err != nil {
			local.Unlock()
			return nil, err
		}
		return func(ctx context.Context) error {
			defer local.Unlock()
			return unlock(ctx)
		}, nil
	}
}
