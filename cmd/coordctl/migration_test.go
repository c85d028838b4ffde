//go:build unix

package main

import (
	"crypto/rand"
	"errors"
	"testing"

	"github.com/quorate-go/quorate/conformance/servers"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/lock"
)

// testMigration follows the Go side of docs/migration.md; the shell side is in
// testdata/server/migration.txtar.
func testMigration(t *testing.T, from, to *servers.Server) {
	const path = "/locks/billing"
	namespace := "/coordctl-" + rand.Text()
	open := func(s *servers.Server) *coord.Client {
		c, err := coord.Open(t.Context(), s.URL()+namespace)
		check(t, err)
		t.Cleanup(func() { c.Close() })
		return c
	}
	oldClient, newClient := open(from), open(to)
	stages := []lock.Locker{
		lock.NewMutex(open(from), path),
		lock.NewMulti(lock.NewMutex(oldClient, path), lock.NewMutex(newClient, path)),
		lock.NewMutex(open(to), path),
	}
	for i, holder := range stages {
		held, err := holder.Acquire(t.Context())
		check(t, err)
		for j, rival := range stages {
			h, err := rival.TryAcquire(t.Context())
			neighbours := max(i-j, j-i) <= 1
			if errors.Is(err, lock.ErrBusy) != neighbours {
				t.Fatalf("while stage %d holds, stage %d gets %v", i, j, err)
			}
			if !neighbours {
				check(t, err)
				check(t, h.Release(t.Context()))
			}
		}
		check(t, held.Release(t.Context()))
	}

	// Through a roll-out and a roll-back, a fence for each cluster refuses nobody.
	var fences [2]int64
	clusters := [][]int{{0}, {0, 1}, {1}}
	for _, stage := range []int{0, 1, 0, 1, 2, 1, 2} {
		h, err := stages[stage].Acquire(t.Context())
		check(t, err)
		for i, cluster := range clusters[stage] {
			token := h.Members()[i].Token()
			if token <= fences[cluster] {
				t.Errorf("stage %d has the token %d, and the fence is at %d", stage, token, fences[cluster])
			}
			fences[cluster] = token
		}
		check(t, h.Release(t.Context()))
	}

	for i, c := range []*coord.Client{oldClient, newClient} {
		h, err := stages[1].Acquire(t.Context())
		check(t, err)
		check(t, lock.Evict(t.Context(), c, path, h.Members()[i].Token()))
		if !eventually(func() bool { return errors.Is(h.Err(), coord.ErrEvicted) }) {
			t.Errorf("the hold outlasts the loss of lock %d", i)
		}
		check(t, h.Release(t.Context()))
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
