package service

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"connectrpc.com/connect"

	"github.com/quorate-go/quorate/coord"
	pb "github.com/quorate-go/quorate/rpc/quoratev1"
)

const (
	minTTL   = 500 * time.Millisecond
	maxStamp = 1 << 62 // so that adding to it cannot overflow
	// maxLeases leaves room for as many leases that are running out as streams.
	maxLeases = 2 * MaxStreams
)

// A keeper acquires something, grants or lends it to l, and lets go of it.
type keeper func(l *lease) error

// leases are those that wait, hold, or have yet to run out.
type leases struct {
	keepers sync.WaitGroup

	mu       sync.Mutex
	byID     map[string]*lease
	draining bool
}

func newLeases() *leases { return &leases{byID: map[string]*lease{}} }

// start runs keep apart from the stream, which it can outlast.
func (ls *leases) start(l *lease, keep keeper) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	switch {
	case ls.draining:
		l.finish(errShuttingDown)
	case len(ls.byID) >= maxLeases:
		l.finish(fmt.Errorf("%w: %d leases are open or running out", errOverloaded, maxLeases))
	default:
		ls.byID[l.id] = l
		ls.keepers.Go(func() {
			l.finish(keep(l))
			ls.mu.Lock()
			defer ls.mu.Unlock()
			delete(ls.byID, l.id)
		})
	}
}

func (ls *leases) find(id string) *lease {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	return ls.byID[id]
}

func (ls *leases) guard(id string) (coord.Op, error) {
	l := ls.find(id)
	if l == nil {
		return coord.Op{}, fmt.Errorf("%w: %w", coord.ErrFenced, errNoLease)
	}
	h := l.held()
	if h == nil {
		return coord.Op{}, fmt.Errorf("%w: the lease neither holds a lock nor leads", coord.ErrFenced)
	}
	if err := h.Err(); err != nil { // no need to wait for a store that may be out of reach
		return coord.Op{}, fmt.Errorf("%w: %w", coord.ErrFenced, err)
	}
	return h.Guard(), nil
}

func (ls *leases) drain() {
	ls.mu.Lock()
	ls.draining = true
	ls.mu.Unlock()
	ls.keepers.Wait()
}

// serveLease opens a lease, and reports on it until it ends.
func (s *service) serveLease(ctx context.Context, terms *pb.Terms, stream *connect.ServerStream[pb.Lease], keep keeper) error {
	l, err := s.openLease(ctx, terms)
	if err != nil {
		return err
	}
	s.leases.start(l, keep)
	for {
		state, err := l.promise()
		if errors.Is(err, coord.ErrReleased) {
			return nil
		}
		if err == nil {
			err = stream.Send(state)
		}
		if err != nil {
			return err
		}
		select {
		case <-l.changed:
		case <-l.ctx.Done():
		}
	}
}

func (s *service) openLease(ctx context.Context, terms *pb.Terms) (*lease, error) {
	if terms == nil {
		return nil, invalid("terms.clock_ms is required")
	}
	if err := checkStamp(terms.ClockMs); err != nil {
		return nil, err
	}
	ttl := time.Duration(terms.TtlMs) * time.Millisecond
	if ttl != 0 && ttl < minTTL {
		return nil, invalid("ttl_ms is %d, and must be at least %d", terms.TtlMs, minTTL.Milliseconds())
	}
	bounded, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	session, err := s.client.Session(bounded)
	if err != nil {
		return nil, err
	}
	if ttl == 0 || ttl > session.TTL() {
		ttl = session.TTL()
	}
	return newLease(ctx, *terms.ClockMs, ttl, session.TTL()), nil
}

func checkStamp(stamp *int64) error {
	if stamp == nil || *stamp > maxStamp || *stamp < -maxStamp {
		return invalid("clock_ms is required, and must be the caller's monotonic clock in milliseconds")
	}
	return nil
}

func (s *service) KeepAlive(_ context.Context, r *pb.KeepAliveRequest) (*pb.KeepAliveResponse, error) {
	if err := checkStamp(r.ClockMs); err != nil {
		return nil, err
	}
	l := s.leases.find(r.Lease)
	if l == nil {
		return nil, errNoLease
	}
	return &pb.KeepAliveResponse{}, l.keepAlive(*r.ClockMs)
}

func (s *service) Release(ctx context.Context, r *pb.ReleaseRequest) (*pb.ReleaseResponse, error) {
	if r.Lease == "" {
		return nil, invalid("lease is required")
	}
	if l := s.leases.find(r.Lease); l != nil {
		l.end(coord.ErrReleased)
		l.release()
		select {
		case <-l.done:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return &pb.ReleaseResponse{}, nil
}
