package coordtest_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/coord/coordtest"
	"github.com/quorate-go/quorate/recipes/lock"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func acquire(t *testing.T, c *coord.Client) *lock.Hold {
	t.Helper()
	hold, err := lock.NewMutex(c, "/locks/job").Acquire(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return hold
}

func TestClustersAreIsolated(t *testing.T) {
	one, other := coordtest.New(t), coordtest.New(t)
	if _, err := one.Client().Create(t.Context(), "/a", nil); err != nil {
		t.Fatal(err)
	}
	if _, err := one.Client().Get(t.Context(), "/a"); err != nil {
		t.Errorf("a client of the same cluster: %v", err)
	}
	if _, err := other.Client().Get(t.Context(), "/a"); !errors.Is(err, coord.ErrNotFound) {
		t.Errorf("a client of another cluster: got %v, want ErrNotFound", err)
	}
}

func TestHolderThatIsCutOffStopsBeforeTheNextStarts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := coordtest.New(t)
		a, b := cluster.Client(), cluster.Client()
		first := acquire(t, a)

		cluster.Cut(a)
		second := acquire(t, b)
		if cause := context.Cause(first.Context()); !errors.Is(cause, coord.ErrSessionLost) {
			t.Errorf("the first hold ended with %v, want ErrSessionLost", cause)
		}

		cluster.Heal(a)
		if err := second.Release(t.Context()); err != nil {
			t.Fatal(err)
		}
		acquire(t, a)
	})
}

func TestShortCutDisturbsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := coordtest.New(t)
		c := cluster.Client()
		hold := acquire(t, c)

		cluster.Cut(c.Relaxed()) // a derived client stands for its parent
		time.Sleep(7 * time.Second)
		if c.State() != coord.Suspended {
			t.Errorf("the client is %v, want suspended", c.State())
		}
		cluster.Heal(c)
		time.Sleep(time.Hour)
		if err := hold.Err(); err != nil {
			t.Errorf("the hold ended: %v", err)
		}
	})
}

func TestHolderThatHasNotHeardOfItsExpiryIsFenced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := coordtest.New(t)
		a, b := cluster.Client(), cluster.Client()
		stale := acquire(t, a)

		cluster.Cut(a)
		cluster.Expire(a)
		fresh := acquire(t, b)
		if stale.Err() != nil || stale.Token() >= fresh.Token() {
			t.Errorf("the stale hold has error %v and token %d; want none, and less than %d", stale.Err(), stale.Token(), fresh.Token())
		}

		// The hold is too young to have a watch, which could bring the news first.
		cluster.Heal(a)
		for _, writer := range []*coord.Client{b, a} {
			if _, err := writer.Commit(t.Context(), stale.Guard(), coord.CreateOp("/result", nil)); !errors.Is(err, coord.ErrFenced) {
				t.Errorf("a guarded write: got %v, want ErrFenced", err)
			}
		}
	})
}

func TestWriteWhoseReplyIsLostHappensOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := coordtest.New(t)
		var retries atomic.Int32
		c := cluster.Client(coord.WithRetry(func(int) (time.Duration, bool) {
			retries.Add(1)
			return 0, true
		}))

		cluster.LoseReply(c)
		if _, err := c.Create(t.Context(), "/jobs/job-", nil, coord.Sequential); err != nil {
			t.Fatal(err)
		}
		if jobs, err := c.Children(t.Context(), "/jobs"); len(jobs) != 1 || retries.Load() != 0 {
			t.Errorf("got jobs %q, error %v and %d retries; want one job and no retry", jobs, err, retries.Load())
		}

		// A refusal that is lost leaves nothing to find, so the write is sent again.
		cluster.LoseReply(c)
		if err := c.Delete(t.Context(), "/missing", coord.AnyVersion); !errors.Is(err, coord.ErrNotFound) || retries.Load() != 1 {
			t.Errorf("got %v after %d retries, want ErrNotFound after one", err, retries.Load())
		}
	})
}
