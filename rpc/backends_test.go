package rpc

import (
	"context"
	"os"
	"os/exec"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/internal/ctxs"
	"github.com/quorate-go/quorate/internal/testbed"
	"github.com/quorate-go/quorate/recipes/discovery"
	"github.com/quorate-go/quorate/recipes/election"
	"github.com/quorate-go/quorate/recipes/lock"
	pb "github.com/quorate-go/quorate/rpc/quoratev1"
)

const (
	contested = "/contested"
	shortTTL  = 3 * time.Second
)

// A prize is something that a remote caller and a local rival both want.
type prize struct {
	ask func(ctx context.Context, f *fixture, ttl time.Duration) *remote
	// win waits until the rival has it, and returns its token.
	win func(ctx context.Context, t *testing.T, rival *coord.Client) int64
}

var prizes = map[string]prize{
	"lock": {
		func(ctx context.Context, f *fixture, ttl time.Duration) *remote {
			return f.follow(f.Lock(ctx, &pb.LockRequest{Terms: f.terms(ttl), Path: contested}))
		},
		func(ctx context.Context, t *testing.T, rival *coord.Client) int64 {
			h, err := lock.NewMutex(rival, contested).Acquire(ctx)
			must(t, err)
			return h.Token()
		},
	},
	"leadership": {
		func(ctx context.Context, f *fixture, ttl time.Duration) *remote {
			return f.follow(f.Campaign(ctx, &pb.CampaignRequest{Terms: f.terms(ttl), Path: contested, Id: "remote"}))
		},
		func(ctx context.Context, t *testing.T, rival *coord.Client) int64 {
			latch, err := election.New(rival, contested).Join(ctx)
			must(t, err)
			term, err := latch.Await(ctx)
			must(t, err)
			return term.Token()
		},
	},
}

// mishaps end a lease without a release. Each has the reason that the stream gives.
var mishaps = map[string]struct {
	befall func(f *fixture, hangUp func())
	reason string
}{
	"silence":       {func(*fixture, func()) {}, "silent"},
	"broken stream": {func(_ *fixture, hangUp func()) { hangUp() }, ""},
	"shutdown":      {func(f *fixture, _ func()) { f.shutDown() }, "shutting-down"},
}

func TestBackends(t *testing.T) {
	cases := map[string]testbed.Case{
		"kinds of lock": kindsOfLock, "eviction": eviction, "silent registration": silentRegistration, "grpc-go": grpcGo,
		"discovery outlasts a lost session": discoveryOutage,
	}
	if !testing.Short() {
		cases["python"] = python
	}
	for what, p := range prizes {
		cases[what+" outlasts its validity after a lost session"] = p.lostSession
		for how, mishap := range mishaps {
			cases[what+" outlasts its validity after "+how] = func(ctx context.Context, t *testing.T, store testbed.Store) {
				f, rival := serve(t, store.Open(t)), store.Open(t)
				stream, hangUp := context.WithCancel(ctx)
				defer hangUp()
				r := p.ask(stream, f, shortTTL).awaitHeld()
				mishap.befall(f, hangUp)
				token := p.win(ctx, t, rival)
				if left := r.remaining(); left > 0 || token <= r.Token {
					t.Errorf("a rival got token %d after %d, with %v of validity left", token, r.Token, left)
				}
				wantReason(t, r.awaitEnd(), mishap.reason)
			}
		}
	}
	testbed.Run(t, cases)
}

// keepAliveUntil keeps the lease alive in the background, until it or ctx ends.
func (r *remote) keepAliveUntil(ctx context.Context) {
	own := &remote{Lease: r.Lease, f: r.f}
	go func() {
		for own.keepAlive(ctx) == nil {
			ctxs.Sleep(ctx, time.Duration(own.KeepAliveMs)*time.Millisecond)
		}
	}()
}

func (p prize) lostSession(ctx context.Context, t *testing.T, store testbed.Store) {
	rival := store.Open(t)
	c, cut, heal := store.OpenFlaky(t)
	defer heal()
	f := serve(t, c)
	r := p.ask(ctx, f, 0)
	r.keepAliveUntil(ctx)
	r.awaitHeld()
	cut()
	p.win(ctx, t, rival)
	won := *f.clock()
	wantReason(t, r.awaitEnd(), "session-lost")
	if r.ValidUntilMs > won {
		t.Errorf("a rival won with %d ms of validity left", r.ValidUntilMs-won)
	}
	wantReason(t, r.write(ctx, "/late"), "fenced")
}

func discoveryOutage(ctx context.Context, t *testing.T, store testbed.Store) {
	registry := discovery.New[struct{}](store.Open(t), "/services")
	c, cut, heal := store.OpenFlaky(t)
	f := serve(t, c)
	r := f.follow(f.Register(ctx, &pb.RegisterRequest{Terms: f.terms(0), Service: "web", Instance: &pb.Instance{Address: "h", Port: 80}}))
	r.keepAliveUntil(ctx)
	r.awaitHeld()
	watch, err := f.WatchService(ctx, &pb.WatchServiceRequest{Service: "web"})
	must(t, err)
	defer watch.Close()
	awaitListed := func(stale bool) {
		t.Helper()
		for watch.Receive() {
			if watch.Msg().Stale == stale && len(watch.Msg().Instances) == 1 {
				return
			}
		}
		t.Fatalf("no list with stale = %t: %v", stale, watch.Err())
	}
	awaitListed(false)
	cut()
	awaitListed(true)
	awaitNoInstances(ctx, t, registry)
	heal()
	awaitListed(false)
	r.release(ctx)
}

func awaitNoInstances(ctx context.Context, t *testing.T, registry *discovery.Registry[struct{}]) {
	for instances, err := range registry.Watch(ctx, "web") {
		if must(t, err); len(instances) == 0 {
			return
		}
	}
}

func kindsOfLock(ctx context.Context, t *testing.T, store testbed.Store) {
	f := serve(t, store.Open(t))
	request := func(path string, kind pb.LockRequest_Kind, limit, permits int32) *pb.LockRequest {
		return &pb.LockRequest{Terms: f.terms(0), Path: path, Kind: kind, Limit: limit, Permits: permits, NoWait: true}
	}
	const read, write, semaphore = pb.LockRequest_KIND_READ, pb.LockRequest_KIND_WRITE, pb.LockRequest_KIND_SEMAPHORE

	first := f.follow(f.Lock(ctx, request("/rw", read, 0, 0))).awaitHeld()
	second := f.follow(f.Lock(ctx, request("/rw", read, 0, 0))).awaitHeld()
	wantReason(t, outcome(f.Lock(ctx, request("/rw", write, 0, 0))), "busy")
	first.release(ctx)
	second.release(ctx)
	must(t, first.awaitEnd())
	writer := f.follow(f.Lock(ctx, request("/rw", write, 0, 0))).awaitHeld()
	wantReason(t, outcome(f.Lock(ctx, request("/rw", read, 0, 0))), "busy")
	must(t, writer.write(ctx, "/by-writer"))
	wantReason(t, first.write(ctx, "/by-reader"), "fenced")
	writer.release(ctx)

	two := f.follow(f.Lock(ctx, request("/pool", semaphore, 3, 2))).awaitHeld()
	wantReason(t, outcome(f.Lock(ctx, request("/pool", semaphore, 3, 2))), "busy")
	f.follow(f.Lock(ctx, request("/pool", semaphore, 3, 0))).awaitHeld().release(ctx)
	// This comes last, as its entry goes in the background and could make a try busy.
	wantReason(t, outcome(f.Lock(ctx, request("/pool", semaphore, 4, 1))), "limit-mismatch")
	two.release(ctx)
}

func eviction(ctx context.Context, t *testing.T, store testbed.Store) {
	f, operator := serve(t, store.Open(t)), store.Open(t)
	r := f.follow(f.Lock(ctx, &pb.LockRequest{Terms: f.terms(0), Path: contested, Label: "billing"})).awaitHeld()
	contenders, err := lock.Contenders(ctx, operator, contested)
	if err != nil || len(contenders) != 1 || contenders[0].Label != "billing" || contenders[0].Token != r.Token {
		t.Fatalf("the contenders are %v, %v", contenders, err)
	}
	must(t, lock.Evict(ctx, operator, contested, r.Token))
	wantReason(t, r.write(ctx, "/late"), "fenced")
	wantReason(t, r.awaitEnd(), "evicted")
	wantReason(t, r.keepAlive(ctx), "no-lease")
	r.release(ctx)
}

func silentRegistration(ctx context.Context, t *testing.T, store testbed.Store) {
	f, registry := serve(t, store.Open(t)), discovery.New[struct{}](store.Open(t), "/services")
	instance := &pb.Instance{Id: "one", Address: "127.0.0.1", Port: 80}
	r := f.follow(f.Register(ctx, &pb.RegisterRequest{Terms: f.terms(shortTTL), Path: "/services", Service: "web", Instance: instance}))
	must(t, r.awaitHeld().keepAlive(ctx))
	if seen, err := registry.Instance(ctx, "web", "one"); err != nil || seen.HostPort() != "127.0.0.1:80" {
		t.Fatalf("the registry has %v, %v", seen, err)
	}
	wantReason(t, r.write(ctx, "/unguarded"), "fenced")
	wantReason(t, r.awaitEnd(), "silent")
	awaitNoInstances(ctx, t, registry)
}

// grpcGo calls with a client that shares no transport code with the server.
func grpcGo(ctx context.Context, t *testing.T, store testbed.Store) {
	f := serve(t, store.Open(t))
	conn, err := grpc.NewClient(f.url[len("http://"):], grpc.WithTransportCredentials(insecure.NewCredentials()))
	must(t, err)
	defer conn.Close()

	var trailer metadata.MD
	err = conn.Invoke(ctx, pb.CoordServiceGetProcedure, &pb.GetRequest{Path: "/a"}, new(pb.GetResponse), grpc.Trailer(&trailer))
	if reason := trailer.Get("quorate-reason"); status.Code(err) != codes.NotFound || len(reason) != 1 || reason[0] != "not-found" {
		t.Errorf("got %v with %v, want not found", err, trailer)
	}

	create := &pb.Op{Kind: &pb.Op_Create_{Create: &pb.Op_Create{Path: "/q/item-", Data: []byte{0, 0xff}, Sequential: true}}}
	var committed pb.CommitResponse
	must(t, conn.Invoke(ctx, pb.CoordServiceCommitProcedure, &pb.CommitRequest{Ops: []*pb.Op{create}}, &committed))
	watch, err := conn.NewStream(ctx, &grpc.StreamDesc{ServerStreams: true}, pb.CoordServiceWatchProcedure)
	must(t, err)
	must(t, watch.SendMsg(&pb.WatchRequest{Path: "/q", Scope: pb.Scope_SCOPE_CHILDREN}))
	var update pb.WatchResponse
	must(t, watch.RecvMsg(&update))
	if len(update.Nodes) != 1 || update.Nodes[0].Path != committed.Results[0].Path || string(update.Nodes[0].Data) != "\x00\xff" {
		t.Errorf("the watch gave %v after %v", &update, &committed)
	}
}

func python(ctx context.Context, t *testing.T, store testbed.Store) {
	cmd := exec.CommandContext(ctx, "python3", "-B", "testdata/tour.py", serve(t, store.Open(t)).url)
	cmd.Env = append(os.Environ(), "PYTHONPATH=python", "PYTHONOPTIMIZE=")
	if output, err := cmd.CombinedOutput(); err != nil || string(output) != "done\n" {
		t.Errorf("%v\n%s", err, output)
	}
}
