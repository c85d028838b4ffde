package faults_test

import (
	"context"
	"errors"
	"iter"
	"testing"
	"testing/synctest"
	"time"

	"github.com/quorate-go/quorate/backends/memory"
	"github.com/quorate-go/quorate/coord/driver"
	"github.com/quorate-go/quorate/internal/faults"
)

var create = []driver.Op{{Kind: driver.Create, Path: "/a", Ephemeral: true}}

// setUp returns a session behind a link, and a way to see whether /a exists.
func setUp(t *testing.T) (*faults.Link, driver.Session, func() bool) {
	t.Helper()
	cluster, cfg := memory.NewCluster(), driver.Config{Namespace: "/", TTL: time.Hour}
	link := faults.New(cluster.Open)
	s, err := link.Open(t.Context(), cfg)
	direct, directErr := cluster.Open(t.Context(), cfg)
	if err := errors.Join(err, directErr); err != nil {
		t.Fatal(err)
	}
	return link, s, func() bool {
		nodes, _ := direct.Read(t.Context(), driver.Query{Path: "/a"})
		return len(nodes) > 0
	}
}

func TestWhenABrokenCommitIsApplied(t *testing.T) {
	trap := func(f faults.Fault) func(*faults.Link) {
		return func(l *faults.Link) { l.On(faults.Writes(driver.Create), f) }
	}
	for name, test := range map[string]struct {
		arm            func(*faults.Link)
		err            error
		atOnce, atHeal bool
	}{
		"LoseRequest":  {trap(faults.LoseRequest), faults.ErrLost, false, false},
		"LoseReply":    {trap(faults.LoseReply), faults.ErrLost, true, true},
		"DelayRequest": {trap(faults.DelayRequest), faults.ErrLost, false, true},
		"Cut":          {(*faults.Link).Cut, context.DeadlineExceeded, false, true},
		"HoldRequests": {(*faults.Link).HoldRequests, context.DeadlineExceeded, false, true},
		"DropReplies":  {(*faults.Link).DropReplies, context.DeadlineExceeded, true, true},
		"Expire":       {(*faults.Link).Expire, driver.ErrExpired, false, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			link, s, applied := setUp(t)
			test.arm(link)
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			_, err := s.Commit(ctx, create)
			atOnce := applied()
			link.Heal()
			if !errors.Is(err, test.err) || atOnce != test.atOnce || applied() != test.atHeal {
				t.Errorf("%s: got error %v, applied %v at once and %v after Heal", name, err, atOnce, applied())
			}
		})
	}
}

func TestNthBreaksOneCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		link, s, _ := setUp(t)
		link.On(faults.Nth(2, faults.Is(faults.Renew)), faults.LoseRequest)
		for i, want := range []error{nil, faults.ErrLost, nil} {
			if _, err := s.Renew(t.Context()); !errors.Is(err, want) {
				t.Errorf("call %d: got %v, want %v", i+1, err, want)
			}
		}
		if n := link.Calls(faults.Open, faults.Renew); n != 4 {
			t.Errorf("counted %d calls, want 4", n)
		}
	})
}

func TestResetFailsAWatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		link, s, _ := setUp(t)
		next, stop := iter.Pull2(s.Watch(t.Context(), driver.Query{Path: "/a"}))
		if _, err, _ := next(); err != nil {
			t.Fatal(err)
		}
		open := link.InFlight(faults.Watch)
		link.Reset()
		_, err, _ := next()
		stop()
		if left := link.InFlight(faults.Watch); open != 1 || left != 0 || !errors.Is(err, faults.ErrLost) {
			t.Errorf("got error %v, with %d watches before and %d after", err, open, left)
		}
	})
}

func TestTimeOutShowsTheDriversOwnError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		link, s, _ := setUp(t)
		own := errors.New("the driver's own")
		link.Otherwise(func(faults.Call) faults.Fault {
			return func(ctx context.Context, _ *faults.Link, _ faults.Send) error {
				go link.TimeOut()
				<-ctx.Done()
				return own
			}
		})
		if _, err := s.Commit(t.Context(), create); !errors.Is(err, own) {
			t.Errorf("got error %v", err)
		}
	})
}
