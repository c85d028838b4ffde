// Package growth checks that much use leaves nothing behind, and that one
// client can do much at once on a server with its default limits.
//
// By default it uses a tenth of the lock names and cancelled waits. For all:
//
//	scripts/test ./e2e/growth -full
package growth

import (
	"context"
	"crypto/rand"
	"errors"
	"flag"
	"sync"
	"testing"
	"time"

	_ "github.com/quorate-go/quorate/backends/all"
	"github.com/quorate-go/quorate/coord"
)

var full = flag.Bool("full", false, "use 100,000 lock names and 10,000 cancelled waits, and not a tenth of each")

// patience bounds a wait for something that must happen.
const patience = time.Minute

func scaled(n int) int {
	if *full {
		return n
	}
	return n / 10
}

func TestGrowth(t *testing.T) {
	for _, backend := range []struct {
		name  string
		start func(*testing.T) server
	}{{"memory", startMemory}, {"zookeeper", startZooKeeper}, {"etcd", startEtcd}, {"consul", startConsul}} {
		t.Run(backend.name, func(t *testing.T) {
			s := backend.start(t)
			run := func(name string, test func(*fixture)) {
				t.Run(name, func(t *testing.T) { test(newFixture(t, s)) })
			}
			run("names used once", namesUsedOnce)
			run("cancelled waits", cancelledWaits)
			run("acquire races clean-up", acquireRacesCleanUp)
			run("many locks and watches", manyLocksAndWatches)
			run("large caches", largeCaches)
			run("busy clients", busyClients)
		})
	}
}

// A fixture is a namespace on a server that nothing else uses meanwhile.
type fixture struct {
	*testing.T
	server
	ctx       context.Context
	namespace string
}

func newFixture(t *testing.T, s server) *fixture {
	limit := 3 * patience
	if *full {
		limit *= 5
	}
	ctx, cancel := context.WithTimeout(t.Context(), limit)
	t.Cleanup(cancel)
	return &fixture{T: t, server: s, ctx: ctx, namespace: "/" + rand.Text()}
}

func (f *fixture) open() *coord.Client { return f.openURL(f.url) }

func (f *fixture) openURL(url string) *coord.Client {
	f.Helper()
	options := []coord.Option{coord.WithNamespace(f.namespace), coord.WithConnectTimeout(patience)}
	c, err := coord.Open(f.ctx, url, append(options, f.options...)...)
	must(f, err)
	f.Cleanup(func() { c.Close() })
	return c
}

// each runs job for 0 to n-1 on so many goroutines, and stops the test if one fails.
func (f *fixture) each(n, goroutines int, job func(i int) error) {
	f.Helper()
	errs := make([]error, goroutines)
	var workers sync.WaitGroup
	for w := range goroutines {
		workers.Go(func() {
			for i := w; i < n && errs[w] == nil; i += goroutines {
				errs[w] = job(i)
			}
		})
	}
	workers.Wait()
	for _, err := range errs {
		must(f, err)
	}
}

// eventually polls for what no event announces, such as a server's statistics.
func (f *fixture) eventually(check func() error) {
	f.Helper()
	deadline := time.Now().Add(patience)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) || f.ctx.Err() != nil {
			f.Fatal(errors.Join(err, f.ctx.Err()))
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
