package onetcd

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"testing"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	_ "github.com/quorate-go/quorate/backends/etcd"
	"github.com/quorate-go/quorate/conformance/internal/kit"
	"github.com/quorate-go/quorate/conformance/servers"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/internal/faults"
	"github.com/quorate-go/quorate/recipes/cache"
	"github.com/quorate-go/quorate/recipes/lock"
)

func TestWatchersResumePastACompaction(t *testing.T) {
	if testing.Short() {
		t.Skip("needs an etcd server")
	}
	server := servers.Run(t, servers.Etcd, servers.WithMembers(1)) // compaction would disturb a shared one
	admin, err := clientv3.New(clientv3.Config{Endpoints: []string{server.Members()[0].Addr()}})
	if err != nil {
		t.Fatal(err)
	}
	defer admin.Close()
	kit.Run(t, kit.Backend{URL: server.URL()}, kit.Case{Run: func(e *kit.Env) { resume(e, admin) }})
}

func resume(e *kit.Env, admin *clientv3.Client) {
	watcher, writer, ctx := e.Client(), e.Client(), e.Context()
	kit.Must(writer.Commit(ctx, coord.CreateOp("/t/changed", nil), coord.CreateOp("/t/deleted", nil), coord.CreateOp("/t/kept", nil)))
	held := kit.Must(lock.NewMutex(writer.Client, "/lock").Acquire(ctx))
	waiter := kit.Start(e, func() (*lock.Hold, error) { return lock.NewMutex(watcher.Client, "/lock").Acquire(ctx) })
	e.Eventually("a waiter watches the line", func() bool { return watcher.Link.Calls(faults.Update) > 0 })
	c := kit.Must(cache.Open(ctx, watcher.Client, "/t", coord.Children))
	defer c.Close()
	next, stop := iter.Pull2(c.Events(e.Timeout(kit.Patience)))
	defer stop()
	changes(e, next, 3)

	watcher.Net.Cut()
	missed := kit.Must(writer.Create(ctx, "/t/added", nil))
	kit.Must(writer.Commit(ctx, coord.SetOp("/t/changed", []byte("2"), coord.AnyVersion), coord.DeleteOp("/t/deleted", coord.AnyVersion)))
	e.NoError(held.Release(ctx), "a holder releases")
	last := kit.Must(writer.Create(ctx, "/elsewhere", nil))
	kit.Must(admin.Compact(ctx, int64(last.Version), clientv3.WithCompactPhysical()))
	_, err := admin.Get(ctx, "/", clientv3.WithRev(int64(missed.Version)))
	e.WantError(err, rpctypes.ErrCompacted, "the history is gone")
	watcher.Net.Reset() // so that the events on their way never arrive
	watcher.Net.Heal()

	kit.Equal(e, changes(e, next, 3), "added /t/added, removed /t/deleted, updated /t/changed", "a cache reports what it missed")
	e.NoError(waiter.Value("a waiter looks again").Release(ctx), "a holder releases")
}

// changes returns the next n events that are about a node, sorted.
func changes(e *kit.Env, next func() (cache.Event, error, bool), n int) string {
	var seen []string
	for len(seen) < n {
		event, err, _ := next()
		e.NoError(err, "a cache's events go on")
		if event.Kind != cache.Synced && event.Kind != cache.Stale {
			seen = append(seen, fmt.Sprint(event.Kind, " ", event.Path))
		}
	}
	slices.Sort(seen)
	return strings.Join(seen, ", ")
}
