package service

import (
	"cmp"
	"context"
	"encoding/json"
	"sync"
	"time"

	"connectrpc.com/connect"
	"golang.org/x/sync/errgroup"

	"github.com/quorate-go/quorate/internal/ctxs"
	"github.com/quorate-go/quorate/recipes/discovery"
	pb "github.com/quorate-go/quorate/rpc/quoratev1"
)

// staleInterval paces the look at a provider's staleness, for which it has no event.
const staleInterval = 250 * time.Millisecond

type instance = discovery.Instance[json.RawMessage]

func (s *service) registry(path string) *discovery.Registry[json.RawMessage] {
	return discovery.New[json.RawMessage](s.client, cmp.Or(path, "/services"))
}

func (s *service) Register(ctx context.Context, r *pb.RegisterRequest, stream *connect.ServerStream[pb.Lease]) error {
	if r.Instance == nil {
		return invalid("instance is required")
	}
	i := instance{
		Name: r.Service, ID: r.Instance.Id,
		Address: r.Instance.Address, Port: int(r.Instance.Port), TLSPort: int(r.Instance.TlsPort),
	}
	if r.Instance.Payload != "" {
		if i.Payload = json.RawMessage(r.Instance.Payload); !json.Valid(i.Payload) {
			return invalid("the payload is not JSON")
		}
	}
	return s.serveLease(ctx, r.Terms, stream, func(l *lease) error {
		registration, err := s.registry(r.Path).Register(l.ctx, i)
		if err != nil {
			return err
		}
		// Nobody waits for its place, so it can go as soon as the lease ends.
		l.grant(nil)
		<-l.ctx.Done()
		return registration.Close()
	})
}

func (s *service) WatchService(ctx context.Context, r *pb.WatchServiceRequest, stream *connect.ServerStream[pb.WatchServiceResponse]) error {
	provider, err := s.registry(r.Path).Provider(ctx, r.Service)
	if err != nil {
		return err
	}
	defer provider.Close()

	group, ctx := errgroup.WithContext(ctx)
	var sending sync.Mutex
	var sentStale bool
	send := func(changed bool) error {
		sending.Lock()
		defer sending.Unlock()
		stale := provider.Stale() // before the list, which is then at least as fresh
		if !changed && stale == sentStale {
			return nil
		}
		sentStale = stale
		return stream.Send(&pb.WatchServiceResponse{Instances: each(provider.Instances(), wireInstance), Stale: stale})
	}
	group.Go(func() error { return forward(provider.Watch(ctx), func([]instance) error { return send(true) }) })
	group.Go(func() (err error) {
		for ctxs.Sleep(ctx, staleInterval); err == nil && ctx.Err() == nil; ctxs.Sleep(ctx, staleInterval) {
			err = send(false)
		}
		return err
	})
	return group.Wait()
}

func wireInstance(i instance) *pb.Instance {
	return &pb.Instance{
		Id: i.ID, Address: i.Address, Port: int32(i.Port), TlsPort: int32(i.TLSPort),
		Payload: text(string(i.Payload)),
	}
}
