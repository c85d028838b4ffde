package cache_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/coord/coordtest"
	"github.com/quorate-go/quorate/recipes/cache"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func fill(t *testing.T, c *coord.Client, nodes, size int) (bytes int) {
	t.Helper()
	var ops []coord.Op
	for i := range nodes {
		path := fmt.Sprintf("/t/node-%06d", i)
		ops, bytes = append(ops, coord.CreateOp(path, make([]byte, size))), bytes+len(path)+size
	}
	for batch := range slices.Chunk(ops, 25) {
		must(c.Commit(t.Context(), batch...))
	}
	return bytes
}

func heap() (stats runtime.MemStats) {
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats
}

func TestMemory(t *testing.T) {
	// At 15,000 nodes a map has just doubled, which is its worst.
	for _, nodes := range []int{10_000, 15_000} {
		synctest.Test(t, func(t *testing.T) {
			c := coordtest.New(t).Client()
			bytes := fill(t, c, nodes, 100)
			before := heap()
			tree := must(cache.Open(t.Context(), c, "/t", coord.Subtree))
			defer tree.Close()
			synctest.Wait()
			each := (int(heap().HeapAlloc) - int(before.HeapAlloc) - bytes) / nodes
			t.Logf("%d nodes take %d bytes each beyond their paths and data", nodes, each)
			if each > 300 || each < 50 {
				t.Errorf("want at most 300, and more than the size of a node")
			}
		})
	}
}

func TestMoreThan65535Children(t *testing.T) {
	const nodes = 1<<16 + 1
	c := coordtest.New(t).Client()
	fill(t, c, nodes, 0)
	children := must(cache.Open(t.Context(), c, "/t", coord.Children))
	defer children.Close()
	if children.Len() != nodes {
		t.Errorf("the first load has %d of %d children", children.Len(), nodes)
	}
}

func TestChangeCostsLittleInALargeCache(t *testing.T) {
	cost := func(nodes int) (allocated uint64) {
		synctest.Test(t, func(t *testing.T) {
			c := coordtest.New(t).Client()
			fill(t, c, nodes, 1)
			tree := must(cache.Open(t.Context(), c, "/t", coord.Subtree))
			defer tree.Close()
			before := heap()
			for range 50 {
				must(c.Put(t.Context(), "/t/node-000042", nil))
				synctest.Wait()
			}
			allocated = heap().TotalAlloc - before.TotalAlloc
		})
		return allocated
	}
	if small, large := cost(100), cost(10_000); large > 2*small {
		t.Errorf("changes allocate %d bytes among 10,000 nodes, and %d among 100", large, small)
	}
}

func TestReadsDoNotAllocate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := coordtest.New(t).Client()
		fill(t, c, 100, 1)
		tree := must(cache.Open(t.Context(), c, "/t", coord.Subtree))
		defer tree.Close()
		synctest.Wait()
		var seen int
		allocations := testing.AllocsPerRun(10, func() { seen = readAll(tree) })
		if allocations != 0 || seen != 303 {
			t.Errorf("reads made %v allocations and saw %d nodes, want 0 and 303", allocations, seen)
		}
	})
}

func readAll(tree *cache.Cache) (seen int) {
	if _, found := tree.Get("/t/node-000042"); found && !tree.Stale() {
		seen++
	}
	for range tree.All() {
		seen++
	}
	for range tree.Children("/t") {
		seen++
	}
	return seen + tree.Len()
}

func TestStaleSpellIsObserved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var begun, ended atomic.Int32
		cluster := coordtest.New(t)
		c := cluster.Client(coord.WithObserver(func(ctx context.Context, activity, _ string) (context.Context, func(error)) {
			if activity != "cache.stale" {
				return ctx, func(error) {}
			}
			begun.Add(1)
			return ctx, func(error) { ended.Add(1) }
		}))
		ctx, cancel := context.WithCancel(t.Context())
		node := must(cache.Open(ctx, c, "/n", coord.Self))
		defer node.Close()
		cancel() // it bounds the first load alone

		cluster.Cut(c)
		time.Sleep(time.Minute)
		if !node.Stale() || begun.Load() != 1 || ended.Load() != 0 {
			t.Errorf("during a cut: stale %v, %d spells begun, %d ended", node.Stale(), begun.Load(), ended.Load())
		}
		cluster.Heal(c)
		time.Sleep(time.Minute)
		if node.Stale() || begun.Load() != 1 || ended.Load() != 1 {
			t.Errorf("after a cut: stale %v, %d spells begun, %d ended", node.Stale(), begun.Load(), ended.Load())
		}
	})
}

func TestOpenFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := coordtest.New(t)
		c := cluster.Client()
		if _, err := cache.Open(t.Context(), c, "no-slash", coord.Self); !errors.Is(err, coord.ErrInvalidPath) {
			t.Errorf("with a bad path: %v", err)
		}
		cluster.Cut(c)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := cache.Open(ctx, c, "/n", coord.Self); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("during a cut: %v", err)
		}
	})
}
