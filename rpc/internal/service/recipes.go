package service

import (
	"cmp"
	"context"
	"iter"
	"strings"
	"time"

	"connectrpc.com/connect"

	"github.com/quorate-go/quorate/recipes/counter"
	"github.com/quorate-go/quorate/recipes/election"
	"github.com/quorate-go/quorate/recipes/lock"
	pb "github.com/quorate-go/quorate/rpc/quoratev1"
)

// releaseTimeout bounds the wait for the store. The release goes on after it.
const releaseTimeout = 5 * time.Second

func (s *service) Lock(ctx context.Context, r *pb.LockRequest, stream *connect.ServerStream[pb.Lease]) error {
	locker, err := s.lockerOf(r)
	if err != nil {
		return err
	}
	acquire := locker.Acquire
	if r.NoWait {
		acquire = locker.TryAcquire
	}
	return s.serveLease(ctx, r.Terms, stream, func(l *lease) error {
		h, err := acquire(l.ctx)
		if err != nil {
			return err
		}
		l.lend(h)
		ctx, cancel := context.WithTimeout(context.Background(), releaseTimeout)
		defer cancel()
		return h.Release(ctx)
	})
}

func (s *service) lockerOf(r *pb.LockRequest) (lock.Locker, error) {
	if r.Kind != pb.LockRequest_KIND_SEMAPHORE && (r.Limit != 0 || r.Permits != 0) {
		return nil, invalid("limit and permits need KIND_SEMAPHORE")
	}
	label := lock.WithLabel(r.Label)
	switch r.Kind {
	case pb.LockRequest_KIND_MUTEX:
		return lock.NewMutex(s.client, r.Path, label), nil
	case pb.LockRequest_KIND_READ:
		return lock.NewRWMutex(s.client, r.Path, label).Reader(), nil
	case pb.LockRequest_KIND_WRITE:
		return lock.NewRWMutex(s.client, r.Path, label).Writer(), nil
	case pb.LockRequest_KIND_SEMAPHORE:
		return lock.NewSemaphore(s.client, r.Path, int(r.Limit), label).Permits(int(cmp.Or(r.Permits, 1))), nil
	}
	return nil, invalid("there is no kind of lock %d", r.Kind)
}

func (s *service) Campaign(ctx context.Context, r *pb.CampaignRequest, stream *connect.ServerStream[pb.Lease]) error {
	if r.Id == "" {
		return invalid("id is required")
	}
	return s.serveLease(ctx, r.Terms, stream, func(l *lease) error {
		// The lease's context has ended when lend returns, so there is no second term.
		return election.New(s.client, r.Path, election.WithID(r.Id)).Run(l.ctx, func(ctx context.Context) error {
			l.lend(election.TermOf(ctx))
			return nil
		})
	})
}

func (s *service) WatchLeader(ctx context.Context, r *pb.WatchLeaderRequest, stream *connect.ServerStream[pb.WatchLeaderResponse]) error {
	return forward(election.New(s.client, r.Path).Watch(ctx), func(now election.Standing) error {
		return stream.Send(&pb.WatchLeaderResponse{Id: text(now.Leader.ID), Token: now.Leader.Token, Stale: now.Stale})
	})
}

func (s *service) GetCounter(ctx context.Context, r *pb.GetCounterRequest) (*pb.Counter, error) {
	value, err := counter.New(s.client, r.Path).Get(ctx)
	return &pb.Counter{Value: value}, err
}

func (s *service) AddCounter(ctx context.Context, r *pb.AddCounterRequest) (*pb.Counter, error) {
	value, err := counter.New(s.client, r.Path).Add(ctx, r.Delta)
	return &pb.Counter{Value: value}, err
}

// forward sends what a watch yields, until either fails.
func forward[T any](watch iter.Seq2[T, error], send func(T) error) error {
	for value, err := range watch {
		if err == nil {
			err = send(value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// text makes what another program stored fit a protobuf string.
func text(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }
