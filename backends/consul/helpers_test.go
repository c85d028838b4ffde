package consul

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/quorate-go/quorate/conformance/servers"
	"github.com/quorate-go/quorate/coord/driver"
)

// patience bounds a wait for something that must happen.
const patience = 30 * time.Second

// A fixture is a namespace of its own on a real server.
type fixture struct {
	*testing.T
	addr   string
	ns     string
	native *api.Client
}

func runServer(t *testing.T, opts ...servers.Option) *servers.Server {
	t.Helper()
	if testing.Short() {
		t.Skip("needs a Consul server")
	}
	return servers.Run(t, servers.Consul, opts...)
}

// onServer runs each case in a namespace of its own on one server.
func onServer(t *testing.T, cases map[string]func(*fixture)) {
	server := runServer(t)
	for _, name := range slices.Sorted(maps.Keys(cases)) {
		t.Run(name, func(t *testing.T) { cases[name](newFixture(t, server)) })
	}
}

func newFixture(t *testing.T, server *servers.Server) *fixture {
	f := &fixture{T: t, addr: strings.TrimPrefix(server.URL(), "consul://"), ns: "/test-" + rand.Text()}
	config := api.DefaultConfig()
	config.Address, config.Token = f.addr, server.Admin().Token
	var err error
	f.native, err = api.NewClient(config)
	f.must(err)
	prefix := keyOf(f.ns)
	t.Cleanup(func() {
		_, err := f.native.KV().DeleteTree(prefix, nil)
		f.must(err)
		config.Transport.CloseIdleConnections()
	})
	return f
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func openURL(t *testing.T, url string) (*session, error) {
	t.Helper()
	cfg, err := driver.ParseURL(url)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	s, err := Open(ctx, cfg)
	if err != nil {
		return nil, err
	}
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), time.Second)
		defer cancel()
		s.Close(ctx)
	})
	return s.(*session), nil
}

func (f *fixture) openAt(hosts, options string) *session {
	f.Helper()
	s, err := openURL(f.T, "consul://"+hosts+f.ns+"?"+options)
	f.must(err)
	return s
}

// open returns a session that outlives the test without renewals.
func (f *fixture) open() *session { return f.openAt(f.addr, "ttl=10m") }

func (f *fixture) create(path string) driver.Op {
	return driver.Op{Kind: driver.Create, Path: f.ns + path}
}

func (f *fixture) ephemeral(path string) driver.Op {
	return driver.Op{Kind: driver.Create, Path: f.ns + path, Ephemeral: true}
}

func (f *fixture) delete(path string) driver.Op {
	return driver.Op{Kind: driver.Delete, Path: f.ns + path}
}

func (f *fixture) commit(s *session, ops ...driver.Op) []driver.Result {
	f.Helper()
	results, err := s.Commit(f.Context(), ops)
	f.must(err)
	return results
}

func (f *fixture) refuse(s *session, want error, ops ...driver.Op) {
	f.Helper()
	if _, err := s.Commit(f.Context(), ops); !errors.Is(err, want) {
		f.Fatalf("Commit = %v, want %v", err, want)
	}
}

// put writes keys as another program would.
func (f *fixture) put(value string, paths ...string) {
	f.Helper()
	for chunk := range slices.Chunk(paths, maxTxnOps) {
		var ops api.TxnOps
		for _, path := range chunk {
			ops = append(ops, &api.TxnOp{KV: &api.KVTxnOp{Verb: api.KVSet, Key: keyOf(f.ns + path), Value: []byte(value)}})
		}
		ok, _, _, err := f.native.Txn().Txn(ops, nil)
		if !ok {
			f.Fatalf("writing %q: %v", chunk, err)
		}
	}
}

// wantKeys compares every key in the namespace, hidden ones too, with want.
func (f *fixture) wantKeys(want ...string) {
	f.Helper()
	keys, _, err := f.native.KV().Keys(prefixOf(f.ns), "", nil)
	f.must(err)
	for i, key := range keys {
		keys[i] = strings.TrimPrefix(pathOf(key), f.ns)
	}
	if !slices.Equal(keys, want) {
		f.Fatalf("the store has %q, want %q", keys, want)
	}
}

func (f *fixture) paths(nodes []driver.Node) (paths []string) {
	for _, node := range nodes {
		paths = append(paths, strings.TrimPrefix(node.Path, f.ns))
	}
	slices.Sort(paths)
	return paths
}

func (f *fixture) wantRead(s *session, path string, scope driver.Scope, want ...string) {
	f.Helper()
	nodes, err := s.Read(f.Context(), driver.Query{Path: f.ns + path, Scope: scope})
	f.must(err)
	if got := f.paths(nodes); !slices.Equal(got, want) {
		f.Fatalf("Read(%s, scope %d) = %q, want %q", path, scope, got, want)
	}
}

func numbered(format string, n int) []string {
	texts := make([]string, n)
	for i := range texts {
		texts[i] = fmt.Sprintf(format, i)
	}
	return texts
}
