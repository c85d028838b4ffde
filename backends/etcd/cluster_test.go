package etcd

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/quorate-go/quorate/conformance/servers"
	"github.com/quorate-go/quorate/conformance/servers/proxy"
	"github.com/quorate-go/quorate/coord/driver"
)

func (f *fixture) proxy() *proxy.Proxy {
	p := must(proxy.New(must(f.config().Addrs(defaultPort))[0]))
	f.Cleanup(func() { p.Close() })
	return p
}

func (f *fixture) openAt(addrs ...string) *session {
	return f.openWith(Open, must(driver.ParseURL("etcd://"+strings.Join(addrs, ",")+f.ns)))
}

func (f *fixture) renewWithin(s *session, timeout time.Duration) error {
	ctx, cancel := context.WithTimeout(f.ctx, timeout)
	defer cancel()
	_, err := s.Renew(ctx)
	return err
}

func TestOpenPassesDeadAndHungHosts(t *testing.T) {
	f := newFixture(t)
	dead, hung, live := f.proxy(), f.proxy(), f.proxy()
	dead.Close()
	hung.Cut()
	for range 4 { // the first host is chosen at random
		s := f.openAt(dead.Addr(), hung.Addr(), live.Addr())
		f.check(f.renewWithin(s, time.Minute))
	}
	_, err := Open(f.ctx, must(driver.ParseURL("etcd://"+dead.Addr())))
	if !errors.Is(err, driver.ErrUnavailable) || !strings.Contains(err.Error(), "refused") {
		t.Errorf("a dead host alone: %v", err)
	}
}

func TestSessionLeavesAHungMember(t *testing.T) {
	f := newFixture(t)
	proxies := []*proxy.Proxy{f.proxy(), f.proxy()}
	s := f.openAt(proxies[0].Addr(), proxies[1].Addr())
	_, next := f.watch(s, "/a", driver.Self)
	inUse := must(s.cluster.member(f.ctx)).endpoint
	proxies[slices.IndexFunc(proxies, func(p *proxy.Proxy) bool { return p.Addr() == inUse })].Cut()

	if err := f.renewWithin(s, 100*time.Millisecond); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("renewal on the hung member: %v", err)
	}
	if _, err := next(); !errors.Is(err, driver.ErrUnavailable) {
		t.Errorf("watch on the hung member: %v", err)
	}
	for range 4 {
		f.check(f.renewWithin(s, time.Minute))
	}
	f.commit(s, driver.Op{Kind: driver.Create, Path: f.ns + "/a", Ephemeral: true})
}

func TestIsolatedLeaderConfirmsNothing(t *testing.T) {
	f := newFixture(t, servers.WithMembers(3))
	leader := must(f.server.Leader(f.ctx))
	renewer, watcher := f.openAt(leader.Addr()), f.openAt(leader.Addr())
	_, next := f.watch(watcher, "/a", driver.Self)

	f.check(leader.Isolate(f.ctx))
	if f.renewWithin(renewer, time.Second) == nil {
		t.Error("a leader with no quorum confirmed a renewal")
	}
	if _, err := next(); !errors.Is(err, driver.ErrUnavailable) {
		t.Errorf("watch with no quorum: %v", err)
	}
	f.check(leader.Rejoin(f.ctx))
	f.check(f.server.WaitReady(f.ctx))
	for f.renewWithin(renewer, time.Second) != nil {
		f.check(f.ctx.Err())
	}
}

func TestRenewalFromAnEarlierTermDoesNotCount(t *testing.T) {
	f := newFixture(t)
	elections := 0
	s := f.tapped(func(_, reply any) error {
		if r, ok := reply.(*pb.RangeResponse); ok && elections > 0 {
			elections--
			r.Header.RaftTerm++
		}
		return nil
	})
	elections = 1
	f.check(f.renewWithin(s, time.Minute))
	elections = 100
	if err := f.renewWithin(s, time.Minute); !errors.Is(err, errLeaderUnsettled) {
		t.Errorf("renewal: %v", err)
	}
}

func TestGrantIsTheServersTTL(t *testing.T) {
	f := newFixture(t)
	for asked, want := range map[time.Duration]time.Duration{time.Millisecond: 2 * time.Second, 7500 * time.Millisecond: 8 * time.Second} {
		cfg := f.config()
		cfg.TTL = asked
		s := must(Open(f.ctx, cfg))
		if grant, err := s.Renew(f.ctx); err != nil || grant.TTL != want {
			t.Errorf("asked for %v: granted %v, %v; want %v", asked, grant.TTL, err, want)
		}
		f.check(s.Close(f.ctx))
	}
}
