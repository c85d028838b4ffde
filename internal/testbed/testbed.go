// Package testbed runs tests on every backend, for packages that the conformance suite does not cover.
package testbed

import (
	"context"
	"crypto/rand"
	"net/url"
	"sync"
	"testing"
	"time"

	_ "github.com/quorate-go/quorate/backends/all" // the stores under test
	"github.com/quorate-go/quorate/conformance/servers"
	"github.com/quorate-go/quorate/conformance/servers/proxy"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/coord/coordtest"
)

// shortTTL is soon over, and yet outlasts the pauses of a busy machine.
const shortTTL = 4 * time.Second

// A Store is a namespace of a test's own.
type Store struct {
	// URL is empty for memory, which no other process can reach.
	URL    string
	memory *coordtest.Cluster
}

// Open returns a client with a session of its own, until the test ends.
func (s Store) Open(t *testing.T, options ...coord.Option) *coord.Client {
	t.Helper()
	if s.memory != nil {
		return s.memory.Client(options...)
	}
	c, err := coord.Open(t.Context(), s.URL, append(options, coord.WithConnectTimeout(time.Minute))...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close() })
	return c
}

// OpenFlaky returns a client with a short TTL, and ways to cut it off and let it back.
func (s Store) OpenFlaky(t *testing.T, options ...coord.Option) (c *coord.Client, cut, heal func()) {
	t.Helper()
	options = append(options, coord.WithSessionTTL(shortTTL))
	if s.memory != nil {
		c = s.Open(t, options...)
		return c, func() { s.memory.Cut(c) }, func() { s.memory.Heal(c) }
	}
	direct, err := url.Parse(s.URL)
	if err != nil {
		t.Fatal(err)
	}
	p, err := proxy.New(direct.Host)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = p.Close() })
	direct.Host = p.Addr()
	return Store{URL: direct.String()}.Open(t, options...), p.Cut, p.Heal
}

// A Case is a test that any backend must pass. Its context ends if it hangs.
type Case func(ctx context.Context, t *testing.T, store Store)

// Run runs the cases on memory and, unless testing is short, on each real server.
// They mostly wait for time to pass, so they all run side by side.
func Run(t *testing.T, cases map[string]Case) {
	backends := map[string]func(*testing.T) Store{
		"memory": func(t *testing.T) Store { return Store{memory: coordtest.New(t)} },
	}
	if !testing.Short() {
		for _, kind := range []servers.Kind{servers.ZooKeeper, servers.Etcd, servers.Consul} {
			server := servers.Run(t, kind).URL()
			backends[string(kind)] = func(*testing.T) Store { return Store{URL: server + "/testbed-" + rand.Text()} }
		}
	}
	var running sync.WaitGroup
	defer running.Wait()
	for backend, newStore := range backends {
		for name, test := range cases {
			running.Go(func() {
				t.Run(backend+"/"+name, func(t *testing.T) {
					ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
					defer cancel()
					test(ctx, t, newStore(t))
				})
			})
		}
	}
}
