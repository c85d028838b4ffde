package service

import (
	"cmp"
	"context"
	"encoding/json"

	"connectrpc.com/connect"

	"github.com/quorate-go/quorate/recipes/discovery"
	pb "github.com/quorate-go/quorate/rpc/quoratev1"
)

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
	return forward(provider.Watch(ctx), func(instances []instance) error {
		return stream.Send(&pb.WatchServiceResponse{Instances: each(instances, wireInstance)})
	})
}

func wireInstance(i instance) *pb.Instance {
	return &pb.Instance{
		Id: i.ID, Address: i.Address, Port: int32(i.Port), TlsPort: int32(i.TLSPort),
		Payload: text(string(i.Payload)),
	}
}
