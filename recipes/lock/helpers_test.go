package lock_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	"github.com/quorate-go/quorate/backends/memory"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/coord/driver"
	"github.com/quorate-go/quorate/internal/faults"
	"github.com/quorate-go/quorate/recipes/lock"
)

// bubble runs test on a fake clock, where a leaked goroutine or a deadlock fails it.
func bubble(t *testing.T, test func(t *testing.T, cluster *memory.Cluster)) {
	synctest.Test(t, func(t *testing.T) { test(t, memory.NewCluster()) })
}

func open(t *testing.T, cluster *memory.Cluster) *coord.Client {
	return openWith(t, cluster.Open)
}

func openFaulty(t *testing.T, cluster *memory.Cluster) (*coord.Client, *faults.Link) {
	link := faults.New(cluster.Open)
	t.Cleanup(link.Close)
	return openWith(t, link.Open), link
}

func openWith(t *testing.T, d driver.Driver) *coord.Client {
	c := must(coord.Open(t.Context(), "mem://test/app", coord.WithDriver(d)))
	t.Cleanup(func() { c.Close() })
	return c
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func wantError(t *testing.T, err, target error) {
	t.Helper()
	if !errors.Is(err, target) {
		t.Fatalf("got error %v, want %v", err, target)
	}
}

// queue starts to acquire l, and returns once that holds or waits.
func queue(ctx context.Context, l lock.Locker) <-chan *lock.Hold {
	held := make(chan *lock.Hold, 1)
	go func() {
		if h, err := l.Acquire(ctx); err == nil {
			held <- h
		}
	}()
	synctest.Wait()
	return held
}

func wantWaiting(t *testing.T, held <-chan *lock.Hold) {
	t.Helper()
	if synctest.Wait(); len(held) > 0 {
		t.Fatal("a contender was let in too early")
	}
}

func contenders(t *testing.T, c *coord.Client, path string) []lock.Contender {
	synctest.Wait()
	return must(lock.Contenders(t.Context(), c, path))
}
