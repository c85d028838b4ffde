package etcd

import (
	"context"
	"crypto/rand"
	"iter"
	"slices"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/goleak"
	"go.uber.org/zap"
	"google.golang.org/grpc"

	"github.com/quorate-go/quorate/conformance/servers"
	"github.com/quorate-go/quorate/coord/driver"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m,
		// The Docker client keeps idle connections.
		goleak.IgnoreAnyFunction("net/http.(*persistConn).readLoop"),
		goleak.IgnoreAnyFunction("net/http.(*persistConn).writeLoop"),
		goleak.IgnoreAnyFunction("github.com/testcontainers/testcontainers-go.(*Reaper).connect.func1"))
}

// A fixture is a namespace on a server, and a native client to look behind the driver.
type fixture struct {
	*testing.T
	ctx    context.Context
	server *servers.Server
	ns     string
	native *clientv3.Client
}

func newFixture(t *testing.T, opts ...servers.Option) *fixture {
	t.Helper()
	if testing.Short() {
		t.Skip("needs an etcd server")
	}
	t.Parallel()
	f := &fixture{T: t, server: servers.Run(t, servers.Etcd, opts...), ns: "/etcd-" + rand.Text()}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), time.Minute)
	t.Cleanup(cancel)
	f.ctx, f.native = ctx, f.client()
	t.Cleanup(func() { must(f.native.Delete(ctx, f.ns, clientv3.WithPrefix())) })
	return f
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (f *fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) config() driver.Config {
	return must(driver.ParseURL(f.server.ClientURL(f.ns, f.server.Admin())))
}

func (f *fixture) client(opts ...grpc.DialOption) *clientv3.Client {
	admin := f.server.Admin()
	c := must(clientv3.New(clientv3.Config{
		Endpoints: must(f.config().Addrs(defaultPort)), TLS: f.server.Certificates().Config(),
		Username: admin.User, Password: admin.Password, DialOptions: opts, Logger: zap.NewNop(),
	}))
	f.Cleanup(func() { c.Close() })
	return c
}

func (f *fixture) openWith(open driver.Driver, cfg driver.Config) *session {
	f.Helper()
	cfg.TTL = time.Minute
	s, err := open(f.ctx, cfg)
	f.check(err)
	f.Cleanup(func() { s.Close(f.ctx) })
	return s.(*session)
}

func (f *fixture) open() *session { return f.openWith(Open, f.config()) }

// tapped opens a session that shows each call to tap, once the server has
// answered it. An error from tap replaces the answer.
func (f *fixture) tapped(tap func(request, reply any) error) *session {
	intercept := func(ctx context.Context, method string, request, reply any, cc *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
		if err := invoke(ctx, method, request, reply, cc, opts...); err != nil {
			return err
		}
		return tap(request, reply)
	}
	client := f.client(grpc.WithChainUnaryInterceptor(intercept))
	return f.openWith(through(client), must(driver.ParseURL("etcd://"+f.ns)))
}

// put writes keys under the namespace with the native client.
func (f *fixture) put(value string, keys ...string) {
	f.Helper()
	for batch := range slices.Chunk(keys, 128) {
		var ops []clientv3.Op
		for _, key := range batch {
			ops = append(ops, clientv3.OpPut(f.ns+key, value))
		}
		_, err := f.native.Txn(f.ctx).Then(ops...).Commit()
		f.check(err)
	}
}

func (f *fixture) commit(s *session, ops ...driver.Op) []driver.Result {
	f.Helper()
	results, err := s.Commit(f.ctx, ops)
	f.check(err)
	return results
}

func (f *fixture) read(s *session, path string, scope driver.Scope) []driver.Node {
	f.Helper()
	nodes, err := s.Read(f.ctx, driver.Query{Path: f.ns + path, Scope: scope})
	f.check(err)
	return nodes
}

// watch returns a watch's snapshot, and a function that awaits the next update.
func (f *fixture) watch(s *session, path string, scope driver.Scope) (snapshot []driver.Node, next func() (driver.Update, error)) {
	f.Helper()
	pull, stop := iter.Pull2(s.Watch(f.ctx, driver.Query{Path: f.ns + path, Scope: scope}))
	f.Cleanup(stop)
	next = func() (driver.Update, error) {
		f.Helper()
		update, err, ok := pull()
		if !ok {
			f.Fatal("the watch neither moved nor failed")
		}
		return update, err
	}
	first, err := next()
	f.check(err)
	return first.Nodes, next
}

// expect awaits an update that writes path and nothing else.
func (f *fixture) expect(next func() (driver.Update, error), path string) {
	f.Helper()
	if u, err := next(); err != nil || len(u.Nodes) != 1 || u.Nodes[0].Path != f.ns+path {
		f.Fatalf("update = %+v, %v; want one of %s", u, err, path)
	}
}

func has(nodes []driver.Node, path string) bool {
	return slices.ContainsFunc(nodes, func(n driver.Node) bool { return n.Path == path })
}
