// Package testbed runs the RPC packages' tests on every backend.
package testbed

import (
	"context"
	"crypto/rand"
	"sync"
	"testing"
	"time"

	_ "github.com/quorate-go/quorate/backends/all" // the stores under test
	"github.com/quorate-go/quorate/conformance/servers"
	"github.com/quorate-go/quorate/coord"
)

// A Store is a namespace of a test's own, as a URL.
type Store string

// Open returns a client with a session of its own, until the test ends.
func (s Store) Open(t *testing.T, options ...coord.Option) *coord.Client {
	t.Helper()
	c, err := coord.Open(t.Context(), string(s), append(options, coord.WithConnectTimeout(time.Minute))...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close() })
	return c
}

// A Case is a test that any backend must pass. Its context ends if it hangs.
type Case func(ctx context.Context, t *testing.T, store Store)

// Run runs the cases on memory and, unless testing is short, on each real server.
// They mostly wait for time to pass, so those of one backend run side by side.
func Run(t *testing.T, cases map[string]Case) {
	t.Run("memory", func(t *testing.T) { runOn(t, "mem://rpc", cases) })
	if testing.Short() {
		return
	}
	for _, kind := range []servers.Kind{servers.ZooKeeper, servers.Etcd, servers.Consul} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			runOn(t, servers.Run(t, kind).URL(), cases)
		})
	}
}

func runOn(t *testing.T, url string, cases map[string]Case) {
	var running sync.WaitGroup
	defer running.Wait()
	for name, test := range cases {
		running.Go(func() {
			t.Run(name, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
				defer cancel()
				test(ctx, t, Store(url+"/rpc-"+rand.Text()))
			})
		})
	}
}
