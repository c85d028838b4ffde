package rpc

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"connectrpc.com/connect"

	"github.com/quorate-go/quorate/coord/coordtest"
	"github.com/quorate-go/quorate/rpc/internal/service"
	pb "github.com/quorate-go/quorate/rpc/quoratev1"
)

func TestBadRequestsNameTheirFault(t *testing.T) {
	ctx, f := t.Context(), serve(t, coordtest.New(t).Client())
	lock := func(r *pb.LockRequest) error { return outcome(f.Lock(ctx, r)) }
	register := func(i *pb.Instance) error {
		return outcome(f.Register(ctx, &pb.RegisterRequest{Terms: f.terms(0), Path: "/s", Service: "web", Instance: i}))
	}
	_, emptyOp := f.Commit(ctx, &pb.CommitRequest{Ops: []*pb.Op{{}}})
	_, noClock := f.KeepAlive(ctx, &pb.KeepAliveRequest{Lease: "x"})
	for fault, err := range map[string]error{
		"terms.clock_ms":   lock(&pb.LockRequest{Path: "/a"}),
		"clock_ms is":      noClock,
		"monotonic":        lock(&pb.LockRequest{Path: "/a", Terms: &pb.Terms{ClockMs: new(int64(1<<63 - 1))}}),
		"ttl_ms":           lock(&pb.LockRequest{Path: "/a", Terms: f.terms(time.Millisecond)}),
		"KIND_SEMAPHORE":   lock(&pb.LockRequest{Path: "/a", Terms: f.terms(0), Limit: 2}),
		"limit is 0":       lock(&pb.LockRequest{Path: "/a", Terms: f.terms(0), Kind: pb.LockRequest_KIND_SEMAPHORE}),
		"kind of lock":     lock(&pb.LockRequest{Path: "/a", Terms: f.terms(0), Kind: 9}),
		"invalid path":     lock(&pb.LockRequest{Path: "/a/../b", Terms: f.terms(0)}),
		"id is":            outcome(f.Campaign(ctx, &pb.CampaignRequest{Path: "/a", Terms: f.terms(0)})),
		"scope":            outcome(f.Watch(ctx, &pb.WatchRequest{Path: "/a", Scope: 9})),
		"instance is":      register(nil),
		"not JSON":         register(&pb.Instance{Payload: "{"}),
		"invalid instance": register(&pb.Instance{Address: "h", Port: 1 << 20}),
		"wildcard":         register(&pb.Instance{Address: "::", Port: 80}),
		"one of create":    emptyOp,
	} {
		if wantReason(t, err, "invalid"); !strings.Contains(fmt.Sprint(err), fault) {
			t.Errorf("%q does not say %q", err, fault)
		}
	}
}

func TestSizes(t *testing.T) {
	ctx, f := t.Context(), serve(t, coordtest.New(t).Client())
	_, err := f.Put(ctx, &pb.PutRequest{Path: "/a", Data: make([]byte, 300<<10)})
	wantReason(t, err, "too-large")
	_, err = f.Put(ctx, &pb.PutRequest{Path: "/a", Data: make([]byte, service.MaxRequestBytes)})
	if connect.CodeOf(err) != connect.CodeResourceExhausted || !strings.Contains(err.Error(), "1048576") {
		t.Errorf("a request past the limit gave %v", err)
	}

	const nodes = 20
	for i := range nodes {
		_, err := f.Put(ctx, &pb.PutRequest{Path: fmt.Sprint("/big/", i), Data: make([]byte, 250<<10)})
		must(t, err)
	}
	_, err = f.List(ctx, &pb.ListRequest{Path: "/big", Scope: pb.Scope_SCOPE_CHILDREN})
	if connect.CodeOf(err) != connect.CodeResourceExhausted {
		t.Errorf("a reply past the limit gave %v", err)
	}
	watch, err := f.Watch(ctx, &pb.WatchRequest{Path: "/big", Scope: pb.Scope_SCOPE_CHILDREN})
	must(t, err)
	defer watch.Close()
	seen := 0
	for more := true; more && watch.Receive(); more = watch.Msg().More {
		seen += len(watch.Msg().Nodes)
	}
	if seen != nodes {
		t.Errorf("the first update has %d nodes, want %d (%v)", seen, nodes, watch.Err())
	}
}

func TestHoldersAreServedWhenAllElseIsFull(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := coordtest.New(t)
		ctx, c := t.Context(), cluster.Client()
		f := serveInBubble(t, c)
		r := prizes["lock"].ask(ctx, f, 0).awaitHeld()
		flood, stop := context.WithCancel(ctx)
		for range service.MaxStreams - 1 {
			watch, err := f.Watch(flood, &pb.WatchRequest{Path: "/a"})
			must(t, err)
			defer watch.Close()
			watch.Receive()
		}
		wantReason(t, outcome(f.Watch(ctx, &pb.WatchRequest{Path: "/a"})), "overloaded")

		cluster.Cut(c)
		var calls sync.WaitGroup
		for range 1024 {
			calls.Go(func() { _, _ = f.Get(flood, &pb.GetRequest{Path: "/a"}) })
			synctest.Wait()
		}
		_, err := f.Get(ctx, &pb.GetRequest{Path: "/a"})
		wantReason(t, err, "overloaded")
		must(t, r.keepAlive(ctx))

		stop()
		calls.Wait()
		cluster.Heal(c)
		synctest.Wait()
		prizes["leadership"].ask(ctx, f, 0).release(ctx)
	})
}

func TestWriteWhoseAnswerNeverComesIsUnknown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := coordtest.New(t)
		c := cluster.Client()
		f := serveInBubble(t, c)
		put := &pb.PutRequest{Path: "/a"}
		_, err := f.Put(t.Context(), put)
		must(t, err)
		cluster.Cut(c)
		_, err = f.Put(t.Context(), put)
		wantReason(t, err, "outcome-unknown")
		_, err = f.Get(t.Context(), &pb.GetRequest{Path: "/a"})
		wantReason(t, err, "timeout")
	})
}

func rawPost(method, contentType, body string) string {
	return fmt.Sprintf("POST /%s/%s HTTP/1.1\r\nHost: localhost\r\nContent-Type: %s\r\nContent-Length: %d\r\n\r\n%s",
		pb.CoordServiceName, method, contentType, len(body), body)
}

func rawWatch(path string) string {
	request := fmt.Sprintf(`{"path": %q}`, path)
	return rawPost("Watch", "application/connect+json", "\x00\x00\x00\x00"+string(rune(len(request)))+request)
}

func (f *fixture) send(raw string) net.Conn {
	conn, err := f.dial()
	must(f.t, err)
	f.t.Cleanup(func() { _ = conn.Close() })
	_, err = io.WriteString(conn, raw)
	must(f.t, err)
	must(f.t, conn.SetReadDeadline(time.Now().Add(time.Hour)))
	return conn
}

func TestSlowCallersAreDropped(t *testing.T) {
	get := rawPost("Get", "application/json", `{"path": "/a"}`)
	for name, test := range map[string]struct {
		sent string
		want time.Duration
	}{
		"half a header":   {get[:60], readTimeout},
		"half a body":     {get[:len(get)-3], readTimeout},
		"idle":            {get, idleTimeout},
		"huge header":     {get[:60] + strings.Repeat("x", maxHeaderBytes+8<<10), 0},
		"but not a watch": {rawWatch("/a"), time.Hour},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				began := time.Now()
				_, _ = io.Copy(io.Discard, serveInBubble(t, coordtest.New(t).Client()).send(test.sent))
				if took := time.Since(began).Truncate(time.Second); took != test.want {
					t.Errorf("the connection lasted %v, want %v", took, test.want)
				}
				time.Sleep(time.Second) // net/http lingers before it hangs up
			})
		})
	}
}

func TestStreamThatIsNotReadIsDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := coordtest.New(t).Client()
		_, err := c.Put(t.Context(), "/big", make([]byte, 200<<10))
		must(t, err)
		conn := serveInBubble(t, c).send(rawWatch("/big"))
		time.Sleep(writeTimeout + time.Second)
		if n, err := io.Copy(io.Discard, conn); err != nil || n > 100<<10 {
			t.Errorf("read %d bytes and then %v, want part of the update and then the end", n, err)
		}
	})
}

func TestHTTP2StreamThatIsNotReadIsDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		c := coordtest.New(t).Client()
		for i := range 30 { // more than flow control lets through
			_, err := c.Put(ctx, fmt.Sprint("/big/", i), make([]byte, 250<<10))
			must(t, err)
		}
		watch, err := serveInBubble(t, c).Watch(ctx, &pb.WatchRequest{Path: "/big", Scope: pb.Scope_SCOPE_CHILDREN})
		time.Sleep(writeTimeout + time.Second)
		if err := outcome(watch, err); err == nil || ctx.Err() != nil {
			t.Errorf("the stream ended with %v, want it reset", err)
		}
	})
}

func TestConnectionsPastTheLimitAreClosed(t *testing.T) {
	note := limitConnections()
	admitted := func() bool {
		conn, _ := net.Pipe()
		note(conn, http.StateNew)
		return conn.SetDeadline(time.Time{}) == nil
	}
	for i := range maxConnections + 1 {
		if admitted() != (i < maxConnections) {
			t.Fatalf("connection %d was misjudged", i)
		}
	}
	note(nil, http.StateClosed) // the one refused
	note(nil, http.StateClosed)
	if !admitted() {
		t.Error("a place that became free was not used")
	}
}
