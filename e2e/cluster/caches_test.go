//go:build unix

package cluster

import (
	"context"
	"fmt"
	"iter"
	"log"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/cache"
)

const cachedPath = "/cached"

// openCache returns a cache that ends the worker if it takes a node back in time.
func (w *worker) openCache() (*cache.Cache, error) {
	mirror, err := cache.Open(context.Background(), w.client, cachedPath, coord.Subtree)
	if err != nil {
		return nil, err
	}
	go func() {
		// Versions are opaque to programs, but on these backends they are revisions.
		latest := map[string]coord.Version{}
		for event, err := range mirror.Events(context.Background()) {
			switch {
			case err != nil:
				log.Fatal(err)
			case event.New.Version == 0:
			case event.New.Version < latest[event.Path]:
				log.Fatalf("the cache took %s from version %d back to %d", event.Path, latest[event.Path], event.New.Version)
			default:
				latest[event.Path] = event.New.Version
			}
		}
	}()
	return mirror, nil
}

// changeCached acts on one beat in four, as every change wakes every worker.
func (w *worker) changeCached(ctx context.Context, random *rand.Rand) error {
	path := fmt.Sprintf("%s/%d/%d", cachedPath, random.IntN(4), random.IntN(4))
	switch random.IntN(12) {
	case 0:
		return w.client.Delete(ctx, path, coord.AnyVersion)
	case 1, 2:
		return errorOf(w.client.Put(ctx, path, fmt.Append(nil, random.Uint32())))
	}
	return nil
}

// describe leaves out directories, which go in their own time.
func describe(nodes iter.Seq[coord.Node]) string {
	var lines []string
	for n := range nodes {
		if !n.Dir {
			lines = append(lines, fmt.Sprintf("%s=%s@%d", n.Path, n.Data, n.Version))
		}
	}
	slices.Sort(lines)
	return fmt.Sprint(lines)
}

// awaitCaches returns once every worker is idle, and its cache equals the server.
func awaitCaches(t *testing.T, c *coord.Client, h *history, workers []*process) {
	eventually(t, func() error {
		nodes, err := c.List(patient(t), cachedPath, coord.Subtree)
		if err != nil {
			return err
		}
		want := describe(slices.Values(nodes))
		for _, p := range workers {
			got, err := p.latest(h, kindCache)
			if err != nil {
				return fmt.Errorf("a workload has not recovered: %w", err)
			}
			if got.Text != want {
				return fmt.Errorf("worker %s caches %s, and the server has %s", p.name, got.Text, want)
			}
		}
		return nil
	})
}
