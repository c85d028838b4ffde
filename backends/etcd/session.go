package etcd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"sync/atomic"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"github.com/quorate-go/quorate/coord/driver"
)

var errLeaderUnsettled = errors.New("the leader keeps changing")

// A session is a lease.
type session struct {
	cluster   *cluster
	namespace string
	lease     int64
	seen      atomic.Int64 // the highest revision that the session knows of
	wear      wear
}

func openSession(ctx context.Context, cfg driver.Config, r route) (driver.Session, error) {
	s := &session{cluster: newCluster(cfg, r), namespace: cfg.Namespace}
	if err := s.grant(ctx, cfg.TTL); err != nil {
		s.cluster.close()
		return nil, err
	}
	return s, nil
}

func (s *session) grant(ctx context.Context, ttl time.Duration) error {
	m, err := s.cluster.member(ctx)
	if err != nil {
		return err
	}
	resp, err := pb.NewLeaseClient(m).LeaseGrant(ctx, &pb.LeaseGrantRequest{TTL: int64(math.Ceil(ttl.Seconds()))})
	if err != nil {
		return harmless(ctx, err) // a lease granted unbeknown to us holds nothing, and expires
	}
	s.lease = resp.ID
	return nil
}

// Renew implements [driver.Session].
func (s *session) Renew(ctx context.Context) (driver.Grant, error) {
	m, err := s.cluster.member(ctx)
	if err != nil {
		return driver.Grant{}, err
	}
	ttl, err := s.renewOn(ctx, m)
	if err == nil {
		return driver.Grant{TTL: ttl}, nil
	}
	err = s.noteExpiry(harmless(ctx, err))
	if errors.Is(err, driver.ErrUnavailable) && !errors.Is(ctx.Err(), context.Canceled) {
		m.drop(fmt.Errorf("a renewal on %s failed", m.endpoint))
	}
	return driver.Grant{}, err
}

// renewOn renews the lease and proves that the renewal counts. A leader renews
// without asking its peers, even for a while after they have replaced it, and
// its successor's timer knows nothing of that. So a quorum must afterwards
// confirm the term in which the renewal began. Any later leader then starts the
// whole TTL afresh, from a later moment.
func (s *session) renewOn(ctx context.Context, m *member) (time.Duration, error) {
	const attempts = 3
	var failure error
	for range attempts {
		renewal, err := s.keepAlive(ctx, m)
		if err != nil && !tokenLapsed(err) {
			return 0, err
		}
		failure = err
		term, err := m.probe(ctx)
		switch {
		case is(err, rpctypes.ErrLeaderChanged):
			failure = err
		case err != nil:
			return 0, err
		case failure != nil: // the probe has replaced the token
		case term != renewal.Header.RaftTerm:
			failure = errLeaderUnsettled
		case renewal.TTL <= 0:
			return 0, rpctypes.ErrLeaseNotFound
		default:
			return time.Duration(renewal.TTL) * time.Second, nil
		}
	}
	return 0, failure
}

func (s *session) keepAlive(ctx context.Context, m *member) (*pb.LeaseKeepAliveResponse, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := pb.NewLeaseClient(m).LeaseKeepAlive(ctx)
	if err != nil {
		return nil, err
	}
	// After io.EOF it is Recv that has the stream's error.
	if err := stream.Send(&pb.LeaseKeepAliveRequest{ID: s.lease}); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return stream.Recv()
}

// noteExpiry makes every later call fail if err says that the lease is gone.
func (s *session) noteExpiry(err error) error {
	if errors.Is(err, driver.ErrExpired) {
		s.cluster.end(err)
	}
	return err
}

// Close implements [driver.Session].
func (s *session) Close(ctx context.Context) error {
	defer s.cluster.close()
	if err := s.revoke(ctx); err != nil && !errors.Is(err, driver.ErrExpired) {
		return fmt.Errorf("revoke the lease: %w", err)
	}
	return nil
}

func (s *session) revoke(ctx context.Context) error {
	m, err := s.cluster.member(ctx)
	if err != nil {
		return err
	}
	if _, err := pb.NewLeaseClient(m).LeaseRevoke(ctx, &pb.LeaseRevokeRequest{ID: s.lease}); err != nil {
		return harmless(ctx, err)
	}
	return nil
}

// observe notes a revision that no later read may fall behind.
func (s *session) observe(revision int64) {
	for {
		seen := s.seen.Load()
		if revision <= seen || s.seen.CompareAndSwap(seen, revision) {
			return
		}
	}
}
