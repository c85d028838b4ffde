package queue_test

import (
	"context"
	"errors"
	"iter"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/coord/coordtest"
	"github.com/quorate-go/quorate/coord/driver"
	"github.com/quorate-go/quorate/recipes/queue"
)

// A meter counts what a server would spend if it sent a whole listing with
// each update of a watch. Its commits take time, so that consumers race.
type meter struct{ commits, names atomic.Int64 }

type meteredSession struct {
	driver.Session
	*meter
}

func (m *meter) open(ctx context.Context, cfg driver.Config) (driver.Session, error) {
	s, err := must(driver.Lookup("mem"))(ctx, cfg)
	return meteredSession{s, m}, err
}

func (s meteredSession) Commit(ctx context.Context, ops []driver.Op) ([]driver.Result, error) {
	s.commits.Add(1)
	time.Sleep(100 * time.Microsecond)
	return s.Session.Commit(ctx, ops)
}

func (s meteredSession) Watch(ctx context.Context, q driver.Query) iter.Seq2[driver.Update, error] {
	return func(yield func(driver.Update, error) bool) {
		size := 0
		for u, err := range s.Session.Watch(ctx, q) {
			if u.Snapshot {
				size = 0
			}
			size = max(size+len(u.Nodes)-len(u.Deleted), 0)
			if s.names.Add(int64(size)); !yield(u, err) {
				return
			}
		}
	}
}

// drainCost has four workers drain a queue.
func drainCost(t *testing.T, items int) (m *meter) {
	synctest.Test(t, func(t *testing.T) {
		m = &meter{}
		open := func(options ...coord.Option) *queue.Queue[int] {
			c := must(coord.Open(t.Context(), "mem://drain", options...))
			t.Cleanup(func() { c.Close() })
			return queue.New[int](c, "/q")
		}
		producer := open()
		for i := range items {
			if err := producer.Put(t.Context(), i); err != nil {
				t.Fatal(err)
			}
		}
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		var done atomic.Int64
		var workers sync.WaitGroup
		for range 4 {
			consumer := must(open(coord.WithDriver(m.open)).Consume(ctx))
			workers.Go(func() {
				_ = consumer.Run(ctx, func(context.Context, int) error {
					if done.Add(1) == int64(items) {
						stop()
					}
					return nil
				})
			})
		}
		workers.Wait()
		if left := must(producer.Len(t.Context())); left != 0 {
			t.Errorf("%d items are left", left)
		}
	})
	t.Logf("%d items: %d commits, %d names", items, m.commits.Load(), m.names.Load())
	return m
}

func TestDrainingCostsInProportion(t *testing.T) {
	for _, items := range []int{1_000, 10_000} {
		cost := drainCost(t, items)
		if commits := cost.commits.Load(); commits > int64(items)*5/4 {
			t.Errorf("%d items took %d commits, want little over one each", items, commits)
		}
		if names := cost.names.Load(); names > int64(items)*20 {
			t.Errorf("%d items cost %d listed names, want at most 20 each", items, names)
		}
	}
}

func TestBacklogHidesNothingForLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster, ctx := coordtest.New(t), t.Context()
		dying := cluster.Client()
		q := queue.New[int](cluster.Client(), "/q")
		for i := range 1000 {
			if err := q.Put(ctx, i); err != nil {
				t.Fatal(err)
			}
		}
		must(must(queue.New[int](dying, "/q").Consume(ctx)).Take(ctx))
		consumer := must(q.Consume(ctx))
		dying.Close()
		if err := q.Put(ctx, -1, queue.WithPriority(-1)); err != nil {
			t.Fatal(err)
		}
		time.Sleep(time.Second)
		for _, want := range []int{-1, 0, 1} {
			if got := must(consumer.Take(ctx)).Value; got != want {
				t.Errorf("took %d, want %d", got, want)
			}
		}
	})
}

func TestBadPutsAreRefused(t *testing.T) {
	c := coordtest.New(t).Client()
	if err := queue.New[string](c, "/q").Put(t.Context(), strings.Repeat("x", 224<<10)); !errors.Is(err, coord.ErrTooLarge) {
		t.Errorf("a large item: got %v", err)
	}
	if err := queue.New[int](c, "/q", queue.WithMaxLength(0)).Put(t.Context(), 1); !errors.Is(err, coord.ErrConfig) {
		t.Errorf("no room at all: got %v", err)
	}
	if err := queue.New[int](c, "q").Put(t.Context(), 1); !errors.Is(err, coord.ErrInvalidPath) {
		t.Errorf("a relative path: got %v", err)
	}
}

// deliveries runs a consumer of q for a while, and counts each value that it gets.
func deliveries(t *testing.T, q *queue.Queue[int], d time.Duration, started func()) map[int]int {
	ctx, cancel := context.WithTimeout(t.Context(), d)
	defer cancel()
	consumer, got := must(q.Consume(ctx)), map[int]int{}
	defer consumer.Close()
	started()
	err := consumer.Run(ctx, func(_ context.Context, value int) error {
		got[value]++
		return nil
	})
	if ctx.Err() == nil {
		t.Errorf("Run gave up: %v", err)
	}
	return got
}

func TestRunOutlastsTheRetryPolicy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := coordtest.New(t)
		c := cluster.Client(coord.WithRetry(coord.RetryNTimes(1, time.Millisecond)))
		must(c.Put(t.Context(), "/q/items/item_0_0_a", []byte("7")))
		time.AfterFunc(time.Minute, func() { cluster.Heal(c) })
		if got := deliveries(t, queue.New[int](c, "/q"), 2*time.Minute, func() { cluster.Cut(c) }); got[7] != 1 {
			t.Errorf("delivered %v, want 7 once", got)
		}
	})
}

func TestANodeWithChildrenDoesNotGoOutForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		c := coordtest.New(t).Client(coord.WithLogger(slog.New(slog.NewTextHandler(&log, nil))))
		for _, name := range []string{"item_0_0_a", "item_0_0_a/stray", "item_0_0_directory/stray"} {
			must(c.Put(t.Context(), "/q/items/"+name, []byte("7")))
		}
		got := deliveries(t, queue.New[int](c, "/q"), time.Minute, func() {})
		c.Close()
		if got[7] != 1 || strings.Count(log.String(), "it has children") != 2 {
			t.Errorf("delivered %v, want 7 once and both nodes logged:\n%.1000s", got, &log)
		}
	})
}

func TestCloseLetsWorkStopBeforeItsItemGoesToAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster, ctx, start := coordtest.New(t), t.Context(), time.Now()
		c := cluster.Client()
		must(c.Put(ctx, "/q/items/item_0_0_a", []byte("7")))
		go func() {
			_ = must(queue.New[int](c, "/q").Consume(ctx)).Run(ctx, func(ctx context.Context, _ int) error {
				go c.Close()
				<-ctx.Done()
				time.Sleep(time.Second)
				return ctx.Err()
			})
		}()
		synctest.Wait()
		must(must(queue.New[int](cluster.Client(), "/q").Consume(ctx)).Take(ctx))
		if took := time.Since(start); took < time.Second {
			t.Errorf("the item went to another after %v, while its work was running", took)
		}
		time.Sleep(time.Second)
	})
}
