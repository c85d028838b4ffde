package growth

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/quorate-go/quorate/conformance/servers/proxy"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/internal/ctxs"
	"github.com/quorate-go/quorate/recipes/lock"
)

// A watch follows one node.
type watch struct {
	path string
	next func() (coord.Update, error, bool)
	stop func()
}

// watchAll returns once each watch has its snapshot.
func (f *fixture) watchAll(c *coord.Client, n int, format string) []watch {
	f.Helper()
	watches := make([]watch, n)
	for i := range watches {
		w := &watches[i]
		w.path = fmt.Sprintf(format, i)
		w.next, w.stop = iter.Pull2(c.Watch(f.ctx, w.path, coord.Self))
		f.Cleanup(w.stop)
	}
	f.each(n, n, func(i int) error {
		_, err, _ := watches[i].next()
		return err
	})
	return watches
}

// sees creates the watch's node through c, and waits for the news.
func (w watch) sees(ctx context.Context, c *coord.Client) error {
	written, err := c.Create(ctx, w.path, nil)
	for err == nil {
		var update coord.Update
		update, err, _ = w.next()
		if len(update.Changes) == 1 && update.Changes[0].New.Version == written.Version {
			break
		}
	}
	return err
}

func (f *fixture) session(c *coord.Client) *coord.Session {
	f.Helper()
	session, err := c.Session(f.ctx)
	must(f, err)
	return session
}

// awaitRenewal waits until the session's deadline moves.
func (f *fixture) awaitRenewal(session *coord.Session) {
	f.Helper()
	deadline := session.Deadline()
	f.eventually(func() error {
		must(f, session.Err())
		if !session.Deadline().After(deadline) {
			return errors.New("the session is not renewed")
		}
		return nil
	})
}

func manyLocksAndWatches(f *fixture) {
	const n = 1000
	c, operator := f.open(), f.open()
	holds := make([]*lock.Hold, n)
	f.each(n, n, func(i int) (err error) {
		holds[i], err = lock.NewMutex(c, fmt.Sprint("/locks/", i)).Acquire(f.ctx)
		return err
	})
	watches := f.watchAll(c, n, "/nodes/%d")
	f.each(n, n, func(i int) error { return watches[i].sees(f.ctx, operator) })
	f.awaitRenewal(holds[0].Session())
	f.eventually(func() error {
		if f.watches(f) == 0 {
			return errors.New("the server counts no watch, so its count proves nothing")
		}
		return nil
	})

	evicted := map[int]bool{0: true, n / 2: true, n - 1: true}
	for i := range evicted {
		must(f, lock.Evict(f.ctx, operator, fmt.Sprint("/locks/", i), holds[i].Token()))
		select {
		case <-holds[i].Context().Done():
		case <-f.ctx.Done():
			f.Fatalf("the eviction of lock %d went unnoticed", i)
		}
	}
	for i, hold := range holds {
		if err := hold.Err(); evicted[i] && !errors.Is(err, coord.ErrEvicted) || !evicted[i] && err != nil {
			f.Fatalf("lock %d: %v", i, err)
		}
	}
	f.each(n, n, func(i int) error {
		watches[i].stop()
		return holds[i].Release(f.ctx)
	})
	f.eventually(f.checkNoWatches)
}

// The watched paths add up to more than any of the servers takes in one request.
func largeCaches(f *fixture) {
	const n = 1700
	url, drop := f.url, func() {} // memory has no connection
	if f.addr != "" {
		p, err := proxy.New(f.addr)
		must(f, err)
		f.Cleanup(func() { p.Close() })
		url, drop = strings.Replace(f.url, f.addr, p.Addr(), 1), p.Reset
	}
	c, writer := f.openURL(url), f.open()
	session := f.session(c)
	watches := f.watchAll(c, n, "/%d"+strings.Repeat("x", 980))
	drop()
	must(f, watches[0].sees(f.ctx, writer))
	must(f, watches[n-1].sees(f.ctx, writer))
	must(f, session.Err())
}

// All clients of a process share an address, from which Consul takes 200
// connections. A renewal may need a new one at any time.
func busyClients(f *fixture) {
	const clients, callers, watchesEach = 16, 32, 12
	all, sessions := make([]*coord.Client, clients), make([]*coord.Session, clients)
	watches := make([][]watch, clients)
	for i := range all {
		all[i] = f.open()
		sessions[i] = f.session(all[i])
		watches[i] = f.watchAll(all[i], watchesEach, fmt.Sprintf("/watched/%d/%%d", i))
	}
	load, ctx := errgroup.WithContext(f.ctx)
	for i, c := range all {
		for range callers {
			load.Go(func() (err error) {
				for n := 0; n < 4 && err == nil; n++ {
					_, err = c.Children(ctx, "/quiet")
				}
				return err
			})
		}
		for _, w := range watches[i] {
			load.Go(func() error { return w.sees(ctx, c) })
		}
	}
	var waiting sync.WaitGroup
	defer waiting.Wait()
	waiting.Go(func() { _ = load.Wait() }) // which ends ctx
	for busy := true; busy; ctxs.Sleep(ctx, 100*time.Millisecond) {
		busy = ctx.Err() == nil
		f.nodes(f, "/nothing") // on Consul, over a new connection and with no retry
	}
	must(f, load.Wait())
	for _, session := range sessions {
		must(f, session.Err())
	}
}
