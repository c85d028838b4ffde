package lock_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/coord/coordtest"
	"github.com/quorate-go/quorate/recipes/lock"
)

func TestDoReportsALossThatOnlyItsReleaseFinds(t *testing.T) {
	for _, want := range []error{coord.ErrEvicted, coord.ErrSessionLost} {
		synctest.Test(t, func(t *testing.T) {
			cluster := coordtest.New(t)
			c := cluster.Client()
			err := lock.NewMutex(c, "/job").Do(t.Context(), func(ctx context.Context, h *lock.Hold) error {
				if errors.Is(want, coord.ErrEvicted) {
					return lock.Evict(ctx, cluster.Client(), "/job", h.Token())
				}
				cluster.Expire(c)
				return nil
			})
			if !errors.Is(err, want) {
				t.Errorf("got %v, want %v", err, want)
			}
		})
	}
}

func TestDoTakesALostReplyToItsReleaseForNoLoss(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := coordtest.New(t)
		c := cluster.Client()
		err := lock.NewMutex(c, "/job").Do(t.Context(), func(context.Context, *lock.Hold) error {
			cluster.LoseReply(c)
			return nil
		})
		if err != nil {
			t.Error(err)
		}
	})
}

func TestCloseGivesRunningWorkTheMarginToStop(t *testing.T) {
	const margin = 2 * time.Second
	for _, stopping := range []time.Duration{time.Second, time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			cluster := coordtest.New(t)
			c := cluster.Client(coord.WithSessionTTL(5 * margin))
			go func() {
				_ = lock.NewMutex(c, "/job").Do(t.Context(), func(ctx context.Context, _ *lock.Hold) error {
					go c.Close()
					<-ctx.Done()
					time.Sleep(stopping)
					return nil
				})
			}()
			synctest.Wait()
			start := time.Now()
			_, err := lock.NewMutex(cluster.Client(), "/job").Acquire(t.Context())
			if want := min(stopping, margin); err != nil || time.Since(start) != want {
				t.Errorf("the rival got %v after %v, want the lock after %v", err, time.Since(start), want)
			}
			time.Sleep(stopping)
		})
	}
}

func TestNamesThatResembleEntriesBlockNobody(t *testing.T) {
	c := coordtest.New(t).Client()
	for _, name := range []string{"release-5", "release-1798761600", "block-7", "lock-1", "db-lock-"} {
		if _, err := c.Create(t.Context(), "/deploy/"+name, nil); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := lock.NewMutex(c, "/deploy").TryAcquire(t.Context()); err != nil {
		t.Error(err)
	}
}
