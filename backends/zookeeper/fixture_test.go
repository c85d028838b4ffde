package zookeeper

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"iter"
	"log"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/quorate-go/quorate/conformance/servers"
	"github.com/quorate-go/quorate/conformance/servers/proxy"
	"github.com/quorate-go/quorate/coord/driver"
)

// TestServer runs what is particular to ZooKeeper, on one server.
func TestServer(t *testing.T) {
	if testing.Short() {
		t.Skip("needs a server")
	}
	addr := strings.TrimPrefix(servers.Run(t, servers.ZooKeeper).URL(), "zk://")
	for name, test := range map[string]func(*fixture){
		"LeftoversSpareANewPin":   testLeftoversSpareANewPin,
		"StoredLayout":            testStoredLayout,
		"ForeignZnodes":           testForeignZnodes,
		"ForeignEmptyTreeGoes":    testForeignEmptyTreeGoes,
		"Pin":                     testPin,
		"Leftovers":               testLeftovers,
		"FailedCommitMakesNoDirs": testFailedCommitMakesNoDirs,
		"LateWriteMeetsNewNode":   testLateWriteMeetsNewNode,
		"LateDeleteMeetsChild":    testLateDeleteMeetsChild,
		"BusyNode":                testBusyNode,
		"RequestCounts":           testRequestCounts,
		"OversizedRequest":        testOversizedRequest,
		"ChildrenAreOneSnapshot":  testChildrenAreOneSnapshot,
		"WatchesShareAPath":       testWatchesShareAPath,
		"NamesNeverSkip":          testNamesNeverSkip,
		"LargeTree":               testLargeTree,
		"LostReply":               testLostReply,
		"ExpiryIsFinal":           testExpiryIsFinal,
		"HungServer":              testHungServer,
		"Grant":                   testGrant,
		"DigestAuth":              testDigestAuth,
		"TLSToPlainServer":        testTLSToPlainServer,
	} {
		runFixture(t, addr, name, test)
	}
}

func runFixture(t *testing.T, addr, name string, test func(*fixture)) {
	t.Run(name, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		test(&fixture{T: t, ctx: ctx, addr: addr, ns: "/zk-" + rand.Text()})
	})
}

// A fixture is one test's namespace on the server.
type fixture struct {
	*testing.T
	ctx      context.Context
	addr, ns string
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func (f *fixture) is(err, want error) {
	f.Helper()
	if !errors.Is(err, want) {
		f.Fatalf("got error %v, want %v", err, want)
	}
}

func (f *fixture) tryOpen(url string) (*session, error) {
	s, err := Open(f.ctx, must(driver.ParseURL(url)))
	if err != nil {
		return nil, err
	}
	f.Cleanup(func() { _ = s.Close(context.Background()) })
	return s.(*session), nil
}

func (f *fixture) open(authority, options string) *session {
	f.Helper()
	s, err := f.tryOpen("zk://" + authority + f.ns + options)
	f.is(err, nil)
	return s
}

func (f *fixture) session() *session { return f.open(f.addr, "") }

func (f *fixture) proxy() *proxy.Proxy {
	p := must(proxy.New(f.addr))
	f.Cleanup(func() { _ = p.Close() })
	return p
}

// native returns a client that knows nothing of the driver.
func (f *fixture) native() *zk.Conn {
	conn, events, err := zk.Connect([]string{f.addr}, 20*time.Second, zk.WithLogger(log.New(io.Discard, "", 0)))
	f.is(err, nil)
	f.Cleanup(func() {
		conn.Close()
		for range events { //nolint:revive // The channel closes when the client's goroutines end.
		}
	})
	return conn
}

func (f *fixture) create(path, data string) driver.Op {
	return driver.Op{Kind: driver.Create, Path: f.ns + path, Data: []byte(data)}
}

func (f *fixture) set(path, data string, version int64) driver.Op {
	return driver.Op{Kind: driver.Set, Path: f.ns + path, Data: []byte(data), Version: version}
}

func (f *fixture) delete(path string) driver.Op {
	return driver.Op{Kind: driver.Delete, Path: f.ns + path}
}

// entry is the create that joins a lock's line.
func (f *fixture) entry(lock string) driver.Op {
	op := f.create(lock+"/"+rand.Text()+"-lock-", "")
	op.Ephemeral, op.Sequential, op.Unique, op.List = true, true, true, true
	return op
}

func release(entry driver.Result) driver.Op {
	return driver.Op{Kind: driver.Delete, Path: entry.Path, Unique: true}
}

func (f *fixture) commit(s *session, ops ...driver.Op) []driver.Result {
	f.Helper()
	results, err := s.Commit(f.ctx, ops)
	f.is(err, nil)
	return results
}

func (f *fixture) refuses(s *session, want error, ops ...driver.Op) {
	f.Helper()
	_, err := s.Commit(f.ctx, ops)
	f.is(err, want)
}

func (f *fixture) read(s *session, path string, scope driver.Scope) []driver.Node {
	f.Helper()
	nodes, err := s.Read(f.ctx, driver.Query{Path: f.ns + path, Scope: scope})
	f.is(err, nil)
	return nodes
}

// watch returns a function that waits for the next update, and one that stops.
func (f *fixture) watch(s *session, path string, scope driver.Scope) (next func() driver.Update, stop func()) {
	pull, stop := iter.Pull2(s.Watch(f.ctx, driver.Query{Path: f.ns + path, Scope: scope}))
	f.Cleanup(stop)
	return func() driver.Update {
		f.Helper()
		update, err, ok := pull()
		if err != nil || !ok {
			f.Fatalf("the watch ended: %v", err)
		}
		return update
	}, stop
}

// requests counts those that s sends during do.
func (f *fixture) requests(s *session, do func()) int {
	l := must(s.connected(f.ctx))
	latest := func() int {
		l.mu.Lock()
		defer l.mu.Unlock()
		return int(l.xid)
	}
	before := latest()
	do()
	return latest() - before
}
