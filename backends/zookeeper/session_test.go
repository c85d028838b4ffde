package zookeeper

import (
	"context"
	"errors"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"go.uber.org/goleak"

	"github.com/quorate-go/quorate/conformance/servers"
	"github.com/quorate-go/quorate/coord/driver"
)

func testLostReply(f *fixture) {
	p, observer := f.proxy(), f.session()
	s := f.open(p.Addr(), "")
	f.commit(s, f.entry("/lock"))
	next, _ := f.watch(observer, "/lock", driver.Names)
	next()

	p.DropReplies()
	outcome := make(chan error)
	go func() {
		_, err := s.Commit(f.ctx, []driver.Op{f.entry("/lock")})
		outcome <- err
	}()
	next()
	p.Reset() // the reply may not have reached the proxy yet
	p.Heal()
	if err := <-outcome; err == nil || errors.Is(err, driver.ErrUnavailable) {
		f.Errorf("a commit that lost its reply returned %v", err)
	}
	if nodes := f.read(s, "/lock", driver.Names); len(nodes) != 2 {
		f.Errorf("two creates left %v", nodes)
	}
}

func testExpiryIsFinal(f *fixture) {
	p, observer := f.proxy(), f.session()
	running := goleak.IgnoreCurrent()
	s := f.open(p.Addr(), "?ttl=2s")
	f.commit(s, f.entry("/lock"))
	next, stop := f.watch(observer, "/lock", driver.Names)
	next()
	p.Cut()
	next() // the entry goes
	stop()
	p.Heal()

	_, err := s.Renew(f.ctx)
	f.is(err, driver.ErrExpired)
	f.refuses(s, driver.ErrExpired, f.entry("/lock"))
	f.is(s.Close(f.ctx), nil)
	f.is(p.Close(), nil)
	goleak.VerifyNone(f, running)
}

func testHungServer(f *fixture) {
	a, b := f.proxy(), f.proxy()
	a.Cut()
	s := f.open(a.Addr()+","+b.Addr(), "?connect_timeout=2s")
	held := f.commit(s, f.entry("/lock"))[0]
	first := must(s.connected(f.ctx))
	a.Heal()
	b.Cut()

	brief, cancel := context.WithTimeout(f.ctx, 50*time.Millisecond)
	defer cancel()
	_, err := s.Renew(brief)
	f.is(err, context.DeadlineExceeded)
	if first.life.Err() == nil {
		f.Error("the link outlived a renewal that timed out")
	}
	must(s.Renew(f.ctx))
	f.commit(s, release(held))
}

func testGrant(f *fixture) {
	before := time.Now()
	s := f.open(f.addr, "?ttl=100h")
	must(s.Renew(f.ctx))
	grant := must(s.Renew(f.ctx))
	if grant.TTL <= 0 || grant.TTL >= 100*time.Hour {
		f.Errorf("TTL is %v, and not what the server granted", grant.TTL)
	}
	if grant.Lag <= 0 || grant.Lag > time.Since(before) {
		f.Errorf("Lag is %v, and not the time since the handshake", grant.Lag)
	}
}

func TestLagReachesBackToARenewalThatTheLeaderHasHeardOf(t *testing.T) {
	var s session
	l := &link{ttl: 16 * time.Second, dialed: time.Now()}
	for _, renewal := range []struct{ at, lag int }{{1, 1}, {4, 3}, {7, 3}, {8, 4}, {10, 3}} {
		if lag := s.noteRenewal(l, l.dialed.Add(time.Duration(renewal.at)*time.Second)); lag != time.Duration(renewal.lag)*time.Second {
			t.Errorf("the renewal at %d s has lag %v, want %d s", renewal.at, lag, renewal.lag)
		}
	}
}

func testDigestAuth(f *fixture) {
	p := f.proxy()
	readers := "?readers=digest:" + url.QueryEscape(zk.DigestACL(0, "guest", "sesame")[0].ID)
	owner := f.open("owner:secret@"+p.Addr(), readers)
	f.commit(owner, f.create("/a/n", "x"))
	p.Reset()
	must(owner.Renew(f.ctx))
	f.commit(owner, f.set("/a/n", "y", 0))

	guest := f.open("guest:sesame@"+f.addr, "")
	must(guest.Renew(f.ctx))
	if next, _ := f.watch(guest, "/a", driver.Children); len(next().Nodes) != 1 {
		f.Error("a reader cannot see the node")
	}
	f.refuses(guest, driver.ErrDenied, f.set("/a/n", "z", 0))
	f.refuses(guest, driver.ErrDenied, f.entry("/lock"))

	for _, user := range []string{"", "owner:hunter2@"} {
		_, err := f.tryOpen("zk://" + user + f.addr + f.ns)
		f.is(err, driver.ErrDenied)
		if strings.Contains(err.Error(), "hunter2") {
			f.Errorf("the password shows: %v", err)
		}
	}
}

func testTLSToPlainServer(f *fixture) {
	_, err := f.tryOpen("zk+tls://" + f.addr)
	f.is(err, driver.ErrDenied)
}

func TestMutualTLS(t *testing.T) {
	if testing.Short() {
		t.Skip("needs a server")
	}
	server := servers.Run(t, servers.ZooKeeper, servers.WithMutualTLS())
	f := &fixture{T: t, ctx: t.Context(), ns: "/app"}
	s, err := f.tryOpen(server.ClientURL(f.ns, servers.Identity{}) + "&connect_timeout=30s")
	f.is(err, nil)
	f.commit(s, f.entry("/lock"))

	_, err = f.tryOpen(server.URL() + "?connect_timeout=30s")
	f.is(err, driver.ErrDenied) // the authority is unknown
	_, err = f.tryOpen(server.URL() + "?connect_timeout=30s&cacert=" + server.Certificates().CACert)
	f.is(err, driver.ErrDenied) // the client has no certificate
	_, err = f.tryOpen("zk://" + server.Members()[0].Addr() + "?connect_timeout=30s")
	f.is(err, driver.ErrDenied) // plain text
}

func TestBadOptions(t *testing.T) {
	for _, raw := range []string{
		"zk://",
		"zk://127.0.0.1?chroot=x",
		"zk://127.0.0.1?token=hunter2",
		"zk://user@127.0.0.1",
		"zk://a%3Ab:hunter2@127.0.0.1",
		"zk://127.0.0.1?readers=world:anyone",
		"zk://user:hunter2@127.0.0.1?writers=hunter2",
	} {
		_, err := newSession(must(driver.ParseURL(raw)))
		if !errors.Is(err, driver.ErrConfig) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", raw, err)
		}
	}
}
