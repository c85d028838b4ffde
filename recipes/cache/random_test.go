package cache_test

import (
	"context"
	"fmt"
	"iter"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/coord/coordtest"
	"github.com/quorate-go/quorate/recipes/cache"
)

// A slow listener's events must add up to the cache, and the cache to the server,
// whatever is written and however the connection breaks.
func TestConvergesAfterRandomOutages(t *testing.T) {
	for seed := range uint64(50) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				cluster := coordtest.New(t)
				reader, writer := cluster.Client(), cluster.Client()
				tree := must(cache.Open(t.Context(), reader, "/t", coord.Subtree))
				replayed := make(chan map[string]coord.Node)
				go func() { replayed <- replay(t, tree) }()

				disturb(t.Context(), rand.New(rand.NewPCG(seed, 0)), cluster, reader, writer)
				cluster.Heal(reader)
				time.Sleep(5 * time.Minute)

				want := byPath(slices.Values(must(writer.List(t.Context(), "/t", coord.Subtree))))
				if got := byPath(tree.All()); tree.Stale() || !reflect.DeepEqual(got, want) {
					t.Errorf("the cache (stale: %v) has %v, and the server %v", tree.Stale(), got, want)
				}
				tree.Close()
				if got := <-replayed; !reflect.DeepEqual(got, want) {
					t.Errorf("the events add up to %v, and the server has %v", got, want)
				}
			})
		})
	}
}

func disturb(ctx context.Context, random *rand.Rand, cluster *coordtest.Cluster, reader, writer *coord.Client) {
	paths := []string{"/t", "/t/a", "/t/a-b", "/t/a/x", "/t/b/y/z", "/t/b/y", "/t/c"}
	for step := range 100 {
		switch path := paths[random.IntN(len(paths))]; random.IntN(12) {
		case 0:
			cluster.Cut(reader)
		case 1, 2:
			cluster.Heal(reader)
		case 3:
			cluster.Expire(reader)
		case 4, 5, 6:
			_ = writer.Delete(ctx, path, coord.AnyVersion) // it may be missing or have children
		default:
			must(writer.Put(ctx, path, []byte(strconv.Itoa(step))))
		}
		time.Sleep(time.Duration(random.IntN(3)) * time.Second)
	}
}

func replay(t *testing.T, tree *cache.Cache) map[string]coord.Node {
	nodes := map[string]coord.Node{}
	for event := range tree.Events(t.Context()) {
		if !reflect.DeepEqual(event.Old, nodes[event.Path]) {
			t.Errorf("event %+v does not follow from %+v", event, nodes[event.Path])
		}
		switch event.Kind {
		case cache.Added, cache.Updated:
			nodes[event.Path] = event.New
		case cache.Removed:
			delete(nodes, event.Path)
		}
		time.Sleep(3 * time.Second)
	}
	return nodes
}

func byPath(nodes iter.Seq[coord.Node]) map[string]coord.Node {
	found := map[string]coord.Node{}
	for node := range nodes {
		found[node.Path] = node
	}
	return found
}
