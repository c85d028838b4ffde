package lock_test

import (
	"context"
	"math"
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

func TestAHolderNoticesThatItsEntryIsDeleted(t *testing.T) {
	for _, age := range []time.Duration{0, time.Hour} {
		bubble(t, func(t *testing.T, cluster *memory.Cluster) {
			ctx, c, operator := t.Context(), open(t, cluster), open(t, cluster)
			err := lock.NewMutex(c, "/l").Do(ctx, func(ctx context.Context, h *lock.Hold) error {
				time.Sleep(age)
				check(operator.Delete(t.Context(), contenders(t, operator, "/l")[0].Path, coord.AnyVersion))
				_, err := c.Commit(t.Context(), h.Guard(), coord.CreateOp("/late", nil))
				wantError(t, err, coord.ErrFenced)
				time.Sleep(100 * time.Millisecond)
				wantError(t, context.Cause(ctx), coord.ErrEvicted)
				return nil
			})
			wantError(t, err, coord.ErrEvicted)
		})
	}
}

func TestAWaiterWhoseEntryIsDeletedJoinsAgain(t *testing.T) {
	bubble(t, func(t *testing.T, cluster *memory.Cluster) {
		ctx, c := t.Context(), open(t, cluster)
		h := must(lock.NewMutex(c, "/l").Acquire(ctx))
		next := queue(ctx, lock.NewMutex(open(t, cluster), "/l"))
		evicted := contenders(t, c, "/l")[1].Token
		check(lock.Evict(ctx, c, "/l", evicted))
		wantWaiting(t, next)
		check(h.Release(ctx))
		if token := (<-next).Token(); token <= evicted {
			t.Errorf("it holds with the token %d, and was evicted with %d", token, evicted)
		}
	})
}

// saturating reports sequential creates as ZooKeeper does once its counter has run out.
type saturating struct {
	driver.Session
	full *atomic.Bool
}

func (s saturating) Commit(ctx context.Context, ops []driver.Op) ([]driver.Result, error) {
	results, err := s.Session.Commit(ctx, ops)
	for i := range results {
		if s.full.Load() && ops[i].Sequential {
			results[i].Seq = driver.NoSeq
		}
	}
	return results, err
}

func TestASaturatedSequenceIsRefused(t *testing.T) {
	bubble(t, func(t *testing.T, cluster *memory.Cluster) {
		var full atomic.Bool
		ctx, c := t.Context(), openWith(t, func(ctx context.Context, cfg driver.Config) (driver.Session, error) {
			s, err := cluster.Open(ctx, cfg)
			return saturating{s, &full}, err
		})
		m := lock.NewMutex(c, "/l")
		h := must(m.Acquire(ctx))
		full.Store(true)
		_, err := m.Acquire(ctx)
		wantError(t, err, coord.ErrRejected)
		if left := contenders(t, c, "/l"); len(left) != 1 || left[0].Token != h.Token() || h.Err() != nil {
			t.Errorf("the holder should be alone and undisturbed: %+v, %v", left, h.Err())
		}
	})
}

func TestAThousandWaitersAreServedInOrderAtAFixedCostEach(t *testing.T) {
	const waiters = 1000
	for _, clients := range []int{1, 10} {
		bubble(t, func(t *testing.T, cluster *memory.Cluster) {
			ctx := t.Context()
			mutexes, links := make([]*lock.Mutex, clients), make([]*faults.Link, clients)
			for i := range clients {
				c, link := openFaulty(t, cluster)
				mutexes[i], links[i] = lock.NewMutex(c, "/l"), link
			}
			h := must(mutexes[0].Acquire(ctx))
			line := make([]<-chan *lock.Hold, waiters)
			for i := range line {
				line[i] = queue(ctx, mutexes[i%clients])
			}
			for _, next := range line {
				wantWaiting(t, next)
				check(h.Release(ctx))
				h = <-next
			}
			check(h.Release(ctx))
			calls := 0
			for _, link := range links {
				calls += link.Calls(faults.Read, faults.Commit, faults.Watch)
			}
			if limit := 2*(waiters+1) + 6*clients; calls > limit {
				t.Errorf("%d clients made %d calls, want at most %d", clients, calls, limit)
			}
		})
	}
}

func TestStrayChildrenBlockNobodyAndAreLeftAlone(t *testing.T) {
	bubble(t, func(t *testing.T, cluster *memory.Cluster) {
		ctx, c := t.Context(), open(t, cluster)
		must(c.Create(ctx, "/l/0", []byte("stray")))
		check(must(lock.NewMutex(c, "/l").TryAcquire(ctx)).Release(ctx))
		if n := must(c.Get(ctx, "/l/0")); string(n.Data) != "stray" {
			t.Errorf("the stray child now has %q", n.Data)
		}
	})
}

func TestBadInputIsRefusedBeforeAnyCall(t *testing.T) {
	bubble(t, func(t *testing.T, cluster *memory.Cluster) {
		c, link := openFaulty(t, cluster)
		three := lock.NewSemaphore(c, "/s", 3)
		for _, l := range []lock.Locker{
			lock.NewSemaphore(c, "/s", 0), lock.NewSemaphore(c, "/s", -1), lock.NewSemaphore(c, "/s", math.MaxInt32),
			three.Permits(0), three.Permits(-1), three.Permits(4),
			lock.NewMulti(), lock.NewMulti(nil), lock.NewMulti(struct{ lock.Locker }{three}), lock.NewMulti(three, three.Permits(4)),
		} {
			_, err := l.Acquire(t.Context())
			wantError(t, err, coord.ErrConfig)
		}
		for _, path := range []string{"", "l", "/l/", "/a//b", "/.."} {
			for _, l := range []lock.Locker{lock.NewMutex(c, path), lock.NewSemaphore(c, path, 1)} {
				_, err := l.Acquire(t.Context())
				wantError(t, err, coord.ErrInvalidPath)
			}
		}
		if synctest.Wait(); link.Calls(faults.Commit) > 0 {
			t.Error("something was written")
		}
	})
}
