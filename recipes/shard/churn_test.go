package shard_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/coord/coordtest"
	"github.com/quorate-go/quorate/recipes/lock"
	"github.com/quorate-go/quorate/recipes/shard"
)

// A fleet is members whose work checks that it is alone on its shard.
type fleet struct {
	t       *testing.T
	cluster *coordtest.Cluster
	shards  []string
	members []process
	joined  int

	mu      sync.Mutex
	working map[string]string
	tokens  map[string]int64
}

type process struct {
	id     string
	client *coord.Client
	stop   context.CancelFunc
}

func (f *fleet) join() {
	ctx, stop := context.WithCancel(f.t.Context())
	f.joined++
	p := process{fmt.Sprint("member-", f.joined), f.cluster.Client(), stop}
	f.members = append(f.members, p)
	go func() {
		_ = shard.New(p.client, "/s", shard.WithID(p.id)).Run(ctx, f.shards, func(ctx context.Context, name string, h *lock.Hold) error {
			f.start(name, p.id, h.Token())
			<-ctx.Done()
			time.Sleep(100 * time.Millisecond)
			f.mu.Lock()
			defer f.mu.Unlock()
			delete(f.working, name)
			return nil
		})
	}()
}

func (f *fleet) start(name, id string, token int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if other, ok := f.working[name]; ok || token <= f.tokens[name] {
		f.t.Errorf("%s starts on shard %s with token %d, after token %d and beside %q", id, name, token, f.tokens[name], other)
	}
	f.working[name], f.tokens[name] = id, token
}

func (f *fleet) wantSettled() {
	time.Sleep(time.Minute)
	owners, err := shard.New(f.cluster.Client(), "/s").Owners(f.t.Context())
	wantError(f.t, err, nil)
	f.mu.Lock()
	defer f.mu.Unlock()
	counts := map[string]int{}
	for _, o := range owners {
		if o.Owner != o.Planned || o.Owner != f.working[o.Shard] || o.Token != f.tokens[o.Shard] {
			f.t.Fatalf("%+v, while %q works on it", o, f.working[o.Shard])
		}
		counts[o.Owner]++
	}
	sizes := slices.Sorted(maps.Values(counts))
	if len(owners) != len(f.shards) || len(sizes) != len(f.members) || sizes[len(sizes)-1]-sizes[0] > 1 {
		f.t.Fatalf("%d shards over %d members: %v", len(f.shards), len(f.members), counts)
	}
}

func TestAThousandShardsOverTwentyMembersThatComeAndGo(t *testing.T) {
	bubble(t, func(t *testing.T, cluster *coordtest.Cluster) {
		f := &fleet{t: t, cluster: cluster, shards: numbered(1000), working: map[string]string{}, tokens: map[string]int64{}}
		random := rand.New(rand.NewPCG(5, 6))
		for range 20 {
			f.join()
		}
		f.wantSettled()
		for range 3 {
			random.Shuffle(len(f.members), func(i, j int) { f.members[i], f.members[j] = f.members[j], f.members[i] })
			leaves, dies, returns := f.members[0], f.members[1], f.members[2]
			f.members = f.members[2:]
			for _, event := range []func(){
				func() { cluster.Cut(dies.client) },
				func() { cluster.Cut(returns.client) },
				leaves.stop, f.join,
				func() { time.Sleep(20 * time.Second) },
				func() { cluster.Heal(returns.client) },
				f.join,
			} {
				event()
				time.Sleep(time.Duration(random.IntN(150)) * time.Millisecond) // often in the midst of a hand-over
			}
			f.wantSettled()
		}
		for _, p := range f.members {
			p.stop()
		}
		time.Sleep(time.Minute)
		if owners, err := shard.New(cluster.Client(), "/s").Owners(t.Context()); err != nil || len(owners) > 0 {
			t.Errorf("%d shards are left after all members have gone: %v", len(owners), err)
		}
	})
}
