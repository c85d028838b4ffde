package shard_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/quorate-go/quorate/backends/memory"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/coord/coordtest"
	"github.com/quorate-go/quorate/coord/driver"
	"github.com/quorate-go/quorate/internal/faults"
	"github.com/quorate-go/quorate/recipes/lock"
	"github.com/quorate-go/quorate/recipes/shard"
)

func numbered(n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprintf("%04d", i)
	}
	return names
}

func wantError(t *testing.T, err, target error) {
	t.Helper()
	if !errors.Is(err, target) {
		t.Fatalf("got error %v, want %v", err, target)
	}
}

// bubble runs test on a fake clock, where a leaked goroutine or a deadlock fails it.
func bubble(t *testing.T, test func(*testing.T, *coordtest.Cluster)) {
	synctest.Test(t, func(t *testing.T) { test(t, coordtest.New(t)) })
}

func within(t *testing.T, d time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), d)
	t.Cleanup(cancel)
	return ctx
}

func idle(ctx context.Context, _ string, _ *lock.Hold) error {
	<-ctx.Done()
	return ctx.Err()
}

func TestWorkThatReturnsIsRestartedWithoutAHotLoop(t *testing.T) {
	// An error of the work's own, even this one, must not pass for a refused lock.
	for _, result := range []error{nil, coord.ErrDenied} {
		bubble(t, func(t *testing.T, cluster *coordtest.Cluster) {
			var log strings.Builder
			var tokens []int64
			c := cluster.Client(coord.WithLogger(slog.New(slog.NewTextHandler(&log, nil))))
			err := shard.New(c, "/s").Run(within(t, time.Minute), []string{"a"}, func(_ context.Context, _ string, h *lock.Hold) error {
				tokens = append(tokens, h.Token())
				return result
			})
			wantError(t, err, context.DeadlineExceeded)
			if n := len(tokens); n < 15 || n > 35 || tokens[1] <= tokens[0] {
				t.Errorf("in a minute, work ran with the tokens %v", tokens)
			}
			c.Close()
			if !strings.Contains(log.String(), fmt.Sprintf("shard=a cause=%v", result)) && !strings.Contains(log.String(), fmt.Sprintf("shard=a cause=%q", result)) {
				t.Errorf("the log does not say why work stopped:\n%s", &log)
			}
		})
	}
}

func TestSlowWorkNeverOverlapsItselfAfterALoss(t *testing.T) {
	bubble(t, func(t *testing.T, cluster *coordtest.Cluster) {
		c := cluster.Client()
		var running, calls atomic.Int32
		err := shard.New(c, "/s").Run(within(t, time.Hour), []string{"a"}, func(ctx context.Context, _ string, _ *lock.Hold) error {
			if running.Add(1) > 1 {
				t.Error("two calls at once")
			}
			defer running.Add(-1)
			if calls.Add(1) == 1 {
				cluster.Expire(c)
			}
			<-ctx.Done()
			time.Sleep(10 * time.Minute)
			return nil
		})
		wantError(t, err, context.DeadlineExceeded)
		if calls.Load() != 2 || running.Load() != 0 {
			t.Errorf("Run returned after %d calls, with %d still running", calls.Load(), running.Load())
		}
	})
}

func TestRunOutlastsTheRetryPolicyAndEndsWithItsClient(t *testing.T) {
	bubble(t, func(t *testing.T, cluster *coordtest.Cluster) {
		c := cluster.Client(coord.WithRetry(coord.RetryNTimes(0, 0)))
		outage := func() {
			cluster.Cut(c)
			time.AfterFunc(10*time.Minute, func() { cluster.Heal(c) })
		}
		outage()
		calls := 0
		err := shard.New(c, "/s").Run(within(t, time.Hour), []string{"a"}, func(ctx context.Context, name string, h *lock.Hold) error {
			if calls++; calls == 1 {
				outage()
			} else {
				c.Close()
			}
			return idle(ctx, name, h)
		})
		wantError(t, err, coord.ErrClosed)
	})
}

func TestBadInputIsRefused(t *testing.T) {
	bubble(t, func(t *testing.T, cluster *coordtest.Cluster) {
		c := cluster.Client()
		run := func(path, id string, shards ...string) error {
			return shard.New(c, path, shard.WithID(id)).Run(within(t, time.Hour), shards, idle)
		}
		wantError(t, run("/s", "m"), coord.ErrConfig)
		wantError(t, run("/s", "m", "a", "b", "a"), coord.ErrConfig)
		wantError(t, run("/s", "m", numbered(10_001)...), coord.ErrConfig)
		wantError(t, run("/s", "m", "a/b"), coord.ErrInvalidPath)
		wantError(t, run("/s", "m", strings.Repeat("x", 1020)), coord.ErrInvalidPath)
		wantError(t, run("/s", "m/n", "a"), coord.ErrInvalidPath)
		wantError(t, run("s", "m", "a"), coord.ErrInvalidPath)

		long := numbered(3000)
		for i := range long {
			long[i] += strings.Repeat("x", 100)
		}
		wantError(t, run("/s", "m", long...), coord.ErrTooLarge)

		go func() { _ = run("/s", "taken", "a") }()
		synctest.Wait()
		wantError(t, run("/s", "taken", "a"), coord.ErrExists)
	})
}

func TestForeignNodesCostOnlyTheShardThatTheyBlock(t *testing.T) {
	bubble(t, func(t *testing.T, cluster *coordtest.Cluster) {
		c, stranger := cluster.Client(), cluster.Client()
		for _, path := range []string{"/s/members/junk", "/s/locks/a/junk", "/s/locks/b"} {
			_, err := stranger.Create(t.Context(), path, []byte("junk"), coord.Ephemeral)
			wantError(t, err, nil)
		}
		set := shard.New(c, "/s", shard.WithID("m"))
		go func() { _ = set.Run(t.Context(), []string{"a", "b"}, idle) }()
		wantOwners := func(a, b string) {
			time.Sleep(time.Minute)
			if got, err := set.Owners(t.Context()); err != nil || len(got) != 2 || got[0].Owner != a || got[1].Owner != b || got[1].Planned != "m" {
				t.Errorf("got %+v, %v; want the owners %q and %q", got, err, a, b)
			}
		}
		wantOwners("m", "")
		stranger.Close()
		wantOwners("m", "m")
	})
}

func TestAMemberThatIsDeniedItsLocksLeavesThemToTheOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := memory.NewCluster()
		set := func(id string, d driver.Driver) *shard.Set {
			c, err := coord.Open(t.Context(), "mem://shards", coord.WithDriver(d))
			wantError(t, err, nil)
			t.Cleanup(func() { c.Close() })
			return shard.New(c, "/s", shard.WithID(id))
		}
		link := faults.New(store.Open)
		link.Otherwise(func(call faults.Call) faults.Fault {
			return func(ctx context.Context, _ *faults.Link, send faults.Send) error {
				if slices.ContainsFunc(call.Ops, func(op driver.Op) bool { return strings.HasPrefix(op.Path, "/s/locks/") }) {
					return driver.ErrDenied
				}
				return send(ctx)
			}
		})
		allowed := set("allowed", store.Open)
		go func() { _ = allowed.Run(t.Context(), numbered(4), idle) }()
		synctest.Wait()

		wantError(t, set("denied", link.Open).Run(within(t, time.Minute), numbered(4), idle), coord.ErrDenied)
		time.Sleep(time.Second)
		owners, err := allowed.Owners(t.Context())
		wantError(t, err, nil)
		if len(owners) != 4 || slices.ContainsFunc(owners, func(o shard.Ownership) bool { return o.Owner != "allowed" }) {
			t.Errorf("the owners are %v, want the other member for all four", owners)
		}
	})
}

func TestNilWorkIsRefused(t *testing.T) {
	wantError(t, shard.New(coordtest.New(t).Client(), "/s").Run(t.Context(), numbered(1), nil), coord.ErrConfig)
}
