package lock_test

import (
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/quorate-go/quorate/backends/memory"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/coord/driver"
	"github.com/quorate-go/quorate/internal/faults"
	"github.com/quorate-go/quorate/recipes/lock"
)

func TestAnInnerHoldHasTheValuesOfItsOwnAcquire(t *testing.T) {
	type key struct{}
	bubble(t, func(t *testing.T, cluster *memory.Cluster) {
		m := lock.NewReentrantMutex(open(t, cluster), "/l")
		outer := must(m.Acquire(context.WithValue(t.Context(), key{}, "outer")))
		inner := must(m.Acquire(context.WithValue(outer.Context(), key{}, "inner")))
		if got := inner.Context().Value(key{}); got != "inner" {
			t.Errorf("got %v", got)
		}
	})
}

func TestTheContextOfAReleasedHoldDoesNotReenter(t *testing.T) {
	bubble(t, func(t *testing.T, cluster *memory.Cluster) {
		m := lock.NewReentrantMutex(open(t, cluster), "/l")
		outer := must(m.Acquire(t.Context()))
		inner := must(m.Acquire(outer.Context()))
		check(inner.Release(t.Context()))
		_, err := m.TryAcquire(context.WithoutCancel(inner.Context()))
		wantError(t, err, lock.ErrBusy)
	})
}

func TestAFailedDowngradeReleasesTheLock(t *testing.T) {
	bubble(t, func(t *testing.T, cluster *memory.Cluster) {
		c, link := openFaulty(t, cluster)
		w := must(lock.NewRWMutex(c, "/l").Writer().Acquire(t.Context()))
		link.DropReplies()
		brief, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := w.Downgrade(brief)
		wantError(t, err, context.DeadlineExceeded)
		wantError(t, w.Err(), coord.ErrReleased)
		link.Heal()
		time.Sleep(time.Second)
		if left := must(c.Children(t.Context(), "/l")); len(left) > 0 {
			t.Errorf("left behind: %q", left)
		}
	})
}

func TestAWaiterIsRefusedOnceAnotherLimitTakesOver(t *testing.T) {
	bubble(t, func(t *testing.T, cluster *memory.Cluster) {
		ctx, c := t.Context(), open(t, cluster)
		first := must(lock.NewSemaphore(c, "/s", 2).Acquire(ctx))
		// A contender with another limit that has yet to see the line.
		must(c.Create(ctx, "/s/leases/*-1of5-lease-", nil, coord.Ephemeral, coord.Sequential))
		refused := make(chan error)
		go func() {
			_, err := lock.NewSemaphore(open(t, cluster), "/s", 2).Acquire(ctx)
			refused <- err
		}()
		synctest.Wait()
		check(first.Release(ctx))
		wantError(t, <-refused, lock.ErrLimitMismatch)
	})
}

// Each worker lists, in an order of its own, locks that share paths across two clusters.
func TestMultisAcrossClustersNeitherDeadlockNorOverlap(t *testing.T) {
	for seed := range uint64(20) {
		bubble(t, func(t *testing.T, east *memory.Cluster) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
			defer cancel()
			west := memory.NewCluster()
			var holders [4]atomic.Int32
			var workers sync.WaitGroup
			for worker := range uint64(8) {
				r := rand.New(rand.NewPCG(seed, worker))
				e, w := open(t, east), open(t, west)
				all := []lock.Locker{lock.NewMutex(e, "/a"), lock.NewMutex(w, "/a"), lock.NewMutex(e, "/b"), lock.NewMutex(w, "/b")}
				workers.Go(func() {
					for range 5 {
						if err := holdSome(ctx, t, all, r.Perm(4)[:2+r.IntN(3)], holders[:]); err != nil {
							t.Errorf("seed %d: %v", seed, err)
						}
					}
				})
			}
			workers.Wait()
		})
	}
}

func holdSome(ctx context.Context, t *testing.T, all []lock.Locker, picks []int, holders []atomic.Int32) error {
	var some []lock.Locker
	for _, i := range picks {
		some = append(some, all[i])
	}
	return lock.NewMulti(some...).Do(ctx, func(context.Context, *lock.Hold) error {
		for _, i := range picks {
			if holders[i].Add(1) > 1 {
				t.Errorf("lock %d has two holders", i)
			}
			defer holders[i].Add(-1)
		}
		time.Sleep(10 * time.Millisecond)
		return nil
	})
}

func TestAMultiStartsAgainIfItLosesALockWhileItWaits(t *testing.T) {
	bubble(t, func(t *testing.T, east *memory.Cluster) {
		ctx, west := t.Context(), memory.NewCluster()
		e, link := openFaulty(t, east)
		rival := must(lock.NewMutex(open(t, west), "/b").Acquire(ctx))
		both := queue(ctx, lock.NewMulti(lock.NewMutex(e, "/a"), lock.NewMutex(open(t, west), "/b")))
		lost := contenders(t, e, "/a")[0].Token
		link.Expire()
		time.Sleep(time.Minute)
		check(rival.Release(ctx))
		if h := <-both; h.Err() != nil || h.Token() <= lost {
			t.Errorf("it holds with the token %d, after losing %d: %v", h.Token(), lost, h.Err())
		}
	})
}

func TestAMultiOfReentrantMutexesCanBeReentered(t *testing.T) {
	bubble(t, func(t *testing.T, cluster *memory.Cluster) {
		c := open(t, cluster)
		a, b := lock.NewReentrantMutex(c, "/a"), lock.NewReentrantMutex(c, "/b")
		outer := must(lock.NewMulti(a, b).Acquire(t.Context()))
		for _, l := range []lock.Locker{a, b, lock.NewMulti(b, lock.NewMulti(a, b))} {
			check(must(l.TryAcquire(outer.Context())).Release(t.Context()))
		}
		check(outer.Err())
		check(outer.Release(t.Context()))
		if left := append(contenders(t, c, "/a"), contenders(t, c, "/b")...); len(left) > 0 {
			t.Errorf("left behind: %+v", left)
		}
	})
}

// The write goes through another client, whose commits nothing orders with the downgrade's.
func TestDowngradeFencesAWriteThatIsUnderWay(t *testing.T) {
	bubble(t, func(t *testing.T, cluster *memory.Cluster) {
		ctx := t.Context()
		c, link := openFaulty(t, cluster)
		w := must(lock.NewRWMutex(open(t, cluster), "/l").Writer().Acquire(ctx))
		resume, result := make(chan struct{}), make(chan error)
		link.On(faults.Writes(driver.Create), faults.Before(func() { <-resume }))
		go func() {
			_, err := c.Commit(ctx, w.Guard(), coord.CreateOp("/late", nil))
			result <- err
		}()
		synctest.Wait()
		must(w.Downgrade(ctx))
		close(resume)
		wantError(t, <-result, coord.ErrFenced)
	})
}
