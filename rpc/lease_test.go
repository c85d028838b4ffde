package rpc

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/quorate-go/quorate/coord/coordtest"
	"github.com/quorate-go/quorate/recipes/lock"
	pb "github.com/quorate-go/quorate/rpc/quoratev1"
)

// A scene is a server on a fake clock, whose store has the default TTL of 15 s.
type scene struct {
	*fixture
	prize
	cutStore func()
	// handOver waits until a rival wins, and returns how long that took.
	handOver func() time.Duration
}

func forEachPrize(t *testing.T, test func(ctx context.Context, t *testing.T, s scene)) {
	for name, p := range prizes {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
				defer cancel()
				cluster := coordtest.New(t)
				c := cluster.Client()
				test(ctx, t, scene{serveInBubble(t, c), p, func() { cluster.Cut(c) }, func() time.Duration {
					began := time.Now()
					p.win(ctx, t, cluster.Client())
					return time.Since(began)
				}})
			})
		})
	}
}

func TestKeepAlivesLeaveNoGapInValidity(t *testing.T) {
	forEachPrize(t, func(ctx context.Context, t *testing.T, s scene) {
		for _, ttl := range []time.Duration{0, time.Second, time.Hour} {
			r := s.ask(ctx, s.fixture, ttl).awaitHeld()
			for range 30 {
				time.Sleep(time.Duration(r.KeepAliveMs) * time.Millisecond)
				if left := r.remaining(); left <= 0 || left > 12*time.Second {
					t.Fatalf("with a TTL of %v, %v are left when a keep-alive is due", ttl, left)
				}
				must(t, r.keepAlive(ctx))
				r.next()
			}
			r.release(ctx)
		}
	})
}

func TestReleasePassesOnAtOnce(t *testing.T) {
	for how, mishap := range mishaps {
		t.Run("after "+how, func(t *testing.T) {
			forEachPrize(t, func(ctx context.Context, t *testing.T, s scene) {
				stream, hangUp := context.WithCancel(ctx)
				defer hangUp()
				r := s.ask(stream, s.fixture, 8*time.Second).awaitHeld()
				mishap.befall(s.fixture, hangUp)
				time.Sleep(time.Second)
				must(t, r.write(ctx, "/last-words"))
				r.release(ctx)
				if took := s.handOver(); took != 0 {
					t.Errorf("the rival waited for %v", took)
				}
			})
		})
	}
}

func TestAbandonedHoldLastsItsValidityAndAQuarter(t *testing.T) {
	for how, mishap := range mishaps {
		t.Run(how, func(t *testing.T) {
			forEachPrize(t, func(ctx context.Context, t *testing.T, s scene) {
				stream, hangUp := context.WithCancel(ctx)
				defer hangUp()
				r := s.ask(stream, s.fixture, 8*time.Second).awaitHeld()
				valid := r.remaining()
				mishap.befall(s.fixture, hangUp)
				if took := s.handOver(); valid != 8*time.Second || took != 10*time.Second {
					t.Errorf("it was valid for %v and passed on after %v, want 8s and 10s", valid, took)
				}
			})
		})
	}
}

func TestDelayedKeepAliveCountsFromWhenItWasSent(t *testing.T) {
	forEachPrize(t, func(ctx context.Context, t *testing.T, s scene) {
		r := s.ask(ctx, s.fixture, 8*time.Second).awaitHeld()
		time.Sleep(time.Second)
		overtaken := &pb.KeepAliveRequest{Lease: r.Id, ClockMs: s.clock()}
		time.Sleep(time.Second)
		delayed := &pb.KeepAliveRequest{Lease: r.Id, ClockMs: s.clock()}
		for _, request := range []*pb.KeepAliveRequest{delayed, overtaken} {
			time.Sleep(3 * time.Second)
			_, err := s.KeepAlive(ctx, request)
			must(t, err)
		}
		wantReason(t, r.awaitEnd(), "silent")
		if valid := r.ValidUntilMs - *delayed.ClockMs; valid != 8000 {
			t.Errorf("it is valid for %d ms from when the later keep-alive was sent, want 8000", valid)
		}
	})
}

func TestValidityEndsWithTheServersOwnSession(t *testing.T) {
	forEachPrize(t, func(ctx context.Context, t *testing.T, s scene) {
		r := s.ask(ctx, s.fixture, 0).awaitHeld()
		s.cutStore()
		for r.keepAlive(ctx) == nil {
			time.Sleep(time.Second)
		}
		wantReason(t, r.awaitEnd(), "session-lost")
		if left := r.remaining(); left > 0 {
			t.Errorf("the session is lost with %v of validity left", left)
		}
		wantReason(t, r.write(ctx, "/late"), "fenced")
	})
}

func TestLateGrantLeavesTheMarginForASlowClock(t *testing.T) {
	forEachPrize(t, func(ctx context.Context, t *testing.T, s scene) {
		holder := s.ask(ctx, s.fixture, 0).awaitHeld()
		asked, waiter := *s.clock(), s.ask(ctx, s.fixture, 0)
		time.Sleep(6 * time.Second) // the server renews its session meanwhile
		holder.release(ctx)
		if valid := waiter.awaitHeld().ValidUntilMs - asked; valid != 12000 {
			t.Errorf("it is valid for %d ms, want 12000, which a slow clock stretches to the TTL", valid)
		}
	})
}

func TestWaitersLeaveTheLine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, c := t.Context(), coordtest.New(t).Client()
		f := serveInBubble(t, c)
		_, err := lock.NewMutex(c, contested).Acquire(ctx)
		must(t, err)
		stream, hangUp := context.WithCancel(ctx)
		ask := prizes["lock"].ask
		silent, released, _ := ask(ctx, f, time.Second), ask(ctx, f, 0), ask(stream, f, 0)
		wantContenders := func(want int) {
			t.Helper()
			synctest.Wait()
			if contenders, err := lock.Contenders(ctx, c, contested); err != nil || len(contenders) != want {
				t.Fatalf("there are %d contenders, want %d (%v)", len(contenders), want, err)
			}
		}
		wantContenders(4)
		wantReason(t, released.write(ctx, "/early"), "fenced")
		hangUp()
		wantContenders(3)
		released.release(ctx)
		must(t, released.awaitEnd())
		wantContenders(2)
		wantReason(t, silent.awaitEnd(), "silent")
		wantContenders(1)
	})
}

func TestShutdownEndsWatchesAndRefusesNewStreams(t *testing.T) {
	forEachPrize(t, func(ctx context.Context, t *testing.T, s scene) {
		r := s.ask(ctx, s.fixture, 0).awaitHeld()
		watch, err := s.Watch(ctx, &pb.WatchRequest{Path: "/a"})
		synctest.Wait()
		s.shutDown()
		wantReason(t, outcome(watch, err), "shutting-down")
		wantReason(t, outcome(s.Lock(ctx, &pb.LockRequest{Terms: s.terms(0), Path: "/b"})), "shutting-down")
		r.release(ctx)
		<-s.stopped
		if r.remaining() <= 0 {
			t.Error("the shutdown waited for a lease that had been released")
		}
	})
}
