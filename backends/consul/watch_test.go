package consul

import (
	"context"
	"strings"
	"testing"

	"github.com/quorate-go/quorate/conformance/servers"
	"github.com/quorate-go/quorate/coord/driver"
)

// watch returns a function that waits until the watch shows so many nodes.
func (f *fixture) watch(s *session, path string, scope driver.Scope) (await func(count int), stop func()) {
	ctx, cancel := context.WithTimeout(f.Context(), patience)
	updates := make(chan []driver.Node, 1) // holds the latest
	var failure error
	go func() {
		defer close(updates)
		for update, err := range s.Watch(ctx, driver.Query{Path: f.ns + path, Scope: scope}) {
			if failure = err; err != nil {
				return
			}
			select {
			case <-updates:
			default:
			}
			updates <- update.Nodes
		}
	}()
	stop = func() {
		cancel()
		for range updates { //nolint:revive // drains
		}
	}
	f.Cleanup(stop)
	return func(count int) {
		f.Helper()
		for nodes := range updates {
			if len(nodes) == count {
				return
			}
		}
		f.Fatalf("the watch of %s ended before it showed %d nodes: %v", path, count, failure)
	}, stop
}

func TestWatch(t *testing.T) {
	cases := map[string]func(*fixture){"abandoned query": abandonedQuery}
	for mode, options := range map[string]string{"polled": "ttl=1s", "swept": "ttl=1s&blocking_queries=0"} {
		cases[mode+" scopes"] = func(f *fixture) { everyScope(f, f.openAt(f.addr, options)) }
		cases[mode+" unprintable key"] = func(f *fixture) {
			f.ns += "\u00a0" // which Consul refuses in a URL
			everyScope(f, f.openAt(f.addr, options))
			f.wantRead(f.open(), "", driver.Self, "")
		}
		cases[mode+" delete-tree"] = func(f *fixture) { deleteTree(f, f.openAt(f.addr, options), "x") }
		cases[mode+" many names"] = func(f *fixture) { manyNamesChange(f, f.openAt(f.addr, options)) }
		cases[mode+" large"] = func(f *fixture) { deleteTree(f, f.openAt(f.addr, options), strings.Repeat("x", largeBytes)) }
	}
	onServer(t, cases)
}

func everyScope(f *fixture, s *session) {
	self, _ := f.watch(s, "/a/b", driver.Self)
	names, _ := f.watch(s, "/a", driver.Names)
	subtree, _ := f.watch(s, "/a/b", driver.Subtree)
	all := func(count int) { self(count); names(count); subtree(count) }
	all(0)
	writer := f.open()
	f.commit(writer, f.ephemeral("/a/b"), f.create("/ab"))
	all(1)
	f.commit(writer, driver.Op{Kind: driver.Set, Path: f.ns + "/a/b"})
	self(1)
	f.must(writer.Close(f.Context()))
	all(0)
}

// A delete-tree from above leaves the index at the last tombstone beneath.
func deleteTree(f *fixture, s *session, value string) {
	f.put(value, "/top/dir/a")
	await, _ := f.watch(s, "/top/dir", driver.Children)
	await(1)
	f.put("", "/top/dir/b")
	await(2)
	_, err := f.native.KV().Delete(keyOf(f.ns+"/top/dir/b"), nil)
	f.must(err)
	await(1)
	_, err = f.native.KV().DeleteTree(keyOf(f.ns+"/top"), nil)
	f.must(err)
	await(0)
}

func manyNamesChange(f *fixture, s *session) {
	f.put("", numbered("/top/line/%d", manyNames)...)
	await, _ := f.watch(s, "/top/line", driver.Names)
	await(manyNames)
	f.put("", "/top/line/new", "/top/line/foreign ")
	await(manyNames + 1)
	f.commit(s, f.delete("/top/line/0"))
	await(manyNames)
	_, err := f.native.KV().DeleteTree(keyOf(f.ns+"/top"), nil)
	f.must(err)
	await(0)
}

func abandonedQuery(f *fixture) {
	s := f.open()
	version := f.commit(s, f.create("/a"))[0].Revision
	first := s.poll(target{oneKey, keyOf(f.ns + "/a")}, uint64(version), 1000)
	for range 100 {
		await, stop := f.watch(s, "/a", driver.Self)
		await(1)
		stop()
	}
	s.polls.mu.Lock()
	defer s.polls.mu.Unlock()
	for _, p := range s.polls.running {
		if p != first {
			f.Fatalf("100 short watches left %d queries, want the first alone", len(s.polls.running))
		}
	}
}

// The server has Consul's default limits: 200 connections, and a TTL of 10s.
func TestDefaultLimits(t *testing.T) {
	f := newFixture(t, runServer(t, servers.WithDefaultMinTTL()))
	s := f.openAt(f.addr, "ttl=2s")
	paths := numbered("/n%d/a", 1000)
	var awaits []func(int)
	for i, path := range paths {
		scope := driver.Self
		if i%2 == 0 {
			path, scope = driver.Parent(path), driver.Names
		}
		await, _ := f.watch(s, path, scope)
		awaits = append(awaits, await)
	}
	for _, await := range awaits {
		await(0)
	}
	f.put("x", paths...)
	for _, await := range awaits {
		await(1)
	}

	f.commit(s, f.ephemeral("/held"))
	grant, err := s.Renew(f.Context())
	if err != nil || grant.TTL.Seconds() != 10 {
		t.Errorf("Renew = %+v, %v; want the server's minimum of 10s", grant, err)
	}
}
