package rpc

import (
	"context"
	"errors"
	"net"
	"net/http"
	"testing"
	"time"

	"connectrpc.com/connect"
	"go.uber.org/goleak"
	"google.golang.org/grpc/test/bufconn"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/rpc/internal/service"
	pb "github.com/quorate-go/quorate/rpc/quoratev1"
)

func TestMain(m *testing.M) {
	// The container engine's client keeps idle connections.
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("net/http.(*persistConn).readLoop"),
		goleak.IgnoreAnyFunction("net/http.(*persistConn).writeLoop"))
}

// A fixture is a running server, and a caller of it over HTTP/2.
type fixture struct {
	pb.CoordServiceClient
	t        *testing.T
	url      string
	dial     func() (net.Conn, error)
	shutDown context.CancelFunc
	stopped  chan struct{} // closed once Serve has returned and the client is closed
	born     time.Time
}

// serve starts a server on loopback.
func serve(t *testing.T, c *coord.Client, options ...Option) *fixture {
	s, err := Listen("127.0.0.1:0", options...)
	must(t, err)
	address := s.Addr().String()
	return start(t, c, s, "http://"+address, func() (net.Conn, error) { return net.Dial("tcp", address) })
}

// serveInBubble starts a server without sockets, which would stop synctest's clock.
func serveInBubble(t *testing.T, c *coord.Client) *fixture {
	listener := bufconn.Listen(32 << 10)
	return start(t, c, &Server{listener: listener}, "http://localhost", listener.Dial)
}

func start(t *testing.T, c *coord.Client, s *Server, url string, dial func() (net.Conn, error)) *fixture {
	ctx, cancel := context.WithCancel(context.Background())
	f := &fixture{t: t, url: url, dial: dial, shutDown: cancel, stopped: make(chan struct{}), born: time.Now()}
	go func() {
		defer close(f.stopped)
		defer c.Close()
		if err := s.Serve(ctx, c); err != nil {
			t.Error(err)
		}
	}()
	transport := &http.Transport{
		Protocols:   new(http.Protocols),
		DialContext: func(context.Context, string, string) (net.Conn, error) { return dial() },
	}
	transport.Protocols.SetUnencryptedHTTP2(true)
	f.CoordServiceClient = pb.NewCoordServiceClient(&http.Client{Transport: transport}, url, connect.WithGRPC())
	t.Cleanup(func() {
		transport.CloseIdleConnections()
		cancel()
		<-f.stopped
	})
	return f
}

// clock is the caller's, and has nothing to do with the server's.
func (f *fixture) clock() *int64 { return new(time.Since(f.born).Milliseconds() - 123456789) }

func (f *fixture) terms(ttl time.Duration) *pb.Terms {
	return &pb.Terms{ClockMs: f.clock(), TtlMs: uint32(ttl.Milliseconds())}
}

// A remote is a caller's side of a lease.
type remote struct {
	*pb.Lease // the latest
	f         *fixture
	stream    *connect.ServerStreamForClient[pb.Lease]
}

// follow takes the results of Lock, Campaign or Register, and awaits the first message.
func (f *fixture) follow(stream *connect.ServerStreamForClient[pb.Lease], err error) *remote {
	f.t.Helper()
	must(f.t, err)
	f.t.Cleanup(func() { _ = stream.Close() })
	r := &remote{f: f, stream: stream}
	r.next()
	return r
}

func (r *remote) next() {
	r.f.t.Helper()
	if !r.stream.Receive() {
		r.f.t.Fatalf("the stream ended: %v", r.stream.Err())
	}
	r.Lease = r.stream.Msg()
}

func (r *remote) awaitHeld() *remote {
	r.f.t.Helper()
	for !r.Held {
		r.next()
	}
	return r
}

func (r *remote) awaitEnd() error {
	for r.stream.Receive() {
		r.Lease = r.stream.Msg()
	}
	return r.stream.Err()
}

func (r *remote) keepAlive(ctx context.Context) error {
	_, err := r.f.KeepAlive(ctx, &pb.KeepAliveRequest{Lease: r.Id, ClockMs: r.f.clock()})
	return err
}

func (r *remote) release(ctx context.Context) {
	r.f.t.Helper()
	_, err := r.f.Release(ctx, &pb.ReleaseRequest{Lease: r.Id})
	must(r.f.t, err)
}

// write commits a create at path under the lease's guard.
func (r *remote) write(ctx context.Context, path string) error {
	_, err := r.f.Commit(ctx, &pb.CommitRequest{Ops: []*pb.Op{
		{Kind: &pb.Op_Guard{Guard: r.Id}},
		{Kind: &pb.Op_Create_{Create: &pb.Op_Create{Path: path}}},
	}})
	return err
}

// remaining is how long the caller believes that it still holds.
func (r *remote) remaining() time.Duration {
	return time.Duration(r.ValidUntilMs-*r.f.clock()) * time.Millisecond
}

// outcome takes the results of a streaming call, and returns the error that ends it.
func outcome[T any](stream *connect.ServerStreamForClient[T], err error) error {
	if err != nil {
		return err
	}
	defer stream.Close()
	for stream.Receive() {
	}
	return stream.Err()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantReason(t *testing.T, err error, reason string) {
	t.Helper()
	if wire, ok := errors.AsType[*connect.Error](err); !ok || wire.Meta().Get(service.ReasonKey) != reason {
		t.Errorf("got %v, want an error with the reason %q", err, reason)
	}
}
