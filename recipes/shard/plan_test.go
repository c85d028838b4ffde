package shard

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/quorate-go/quorate/recipes/group"
)

func numbered(prefix string, n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = prefix + strconv.Itoa(i)
	}
	return names
}

func planFor(offers map[string][]string) plan {
	var members []group.Member[offer]
	for _, id := range slices.Sorted(maps.Keys(offers)) {
		members = append(members, group.Member[offer]{ID: id, Payload: offer{Shards: offers[id]}})
	}
	return makePlan(members)
}

func alike(ids, shards []string) map[string][]string {
	offers := map[string][]string{}
	for _, id := range ids {
		offers[id] = shards
	}
	return offers
}

func moves(before, after plan) (n int) {
	for shard, id := range before {
		if after[shard] != id {
			n++
		}
	}
	return n
}

func TestCountsDifferByAtMostOneWhateverTheOrderOfTheLists(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		ids, shards := numbered("m", 1+random.IntN(12)), numbered("s", 1+random.IntN(100))
		p := planFor(alike(ids, shards))
		counts := map[string]int{}
		for _, shard := range shards {
			counts[p[shard]]++
		}
		for _, id := range ids {
			if extra := counts[id] - len(shards)/len(ids); extra != 0 && extra != 1 || counts[""] > 0 {
				t.Fatalf("%d shards over %d members: %v", len(shards), len(ids), counts)
			}
		}
		random.Shuffle(len(shards), func(i, j int) { shards[i], shards[j] = shards[j], shards[i] })
		if !maps.Equal(p, planFor(alike(ids, append(shards, shards[0])))) {
			t.Fatalf("%d shards over %d members: the order of a list, or a repeat, changes the plan", len(shards), len(ids))
		}
	}
}

func TestEveryShardGoesToAMemberThatListsIt(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 200 {
		offers := map[string][]string{}
		for _, id := range numbered("m", 1+random.IntN(6)) {
			offers[id] = slices.DeleteFunc(numbered("s", 30), func(string) bool { return random.IntN(3) == 0 })
		}
		p := planFor(offers)
		for _, shards := range offers {
			for _, shard := range shards {
				if !slices.Contains(offers[p[shard]], shard) {
					t.Fatalf("%s goes to %q among %v", shard, p[shard], offers)
				}
			}
		}
	}
}

func TestAChangeOfMembersMovesFewShards(t *testing.T) {
	ids, shards := numbered("m", 20), numbered("s", 1000)
	all, total, most := planFor(alike(ids, shards)), 0, 0
	for i := range ids {
		n := moves(all, planFor(alike(slices.Delete(slices.Clone(ids), i, i+1), shards)))
		total, most = total+n, max(most, n)
	}
	t.Logf("a member's 50 shards come or go with %d moves on average, and at most %d", total/len(ids), most)
	if most > 100 {
		t.Errorf("%d shards moved, where 50 had to", most)
	}
}

func TestANewListLeavesTheSharedShardsAlone(t *testing.T) {
	ids := numbered("m", 5)
	offers := alike(ids, numbered("s", 100))
	before := planFor(offers)
	for _, id := range ids[1:] {
		offers[id] = numbered("s", 120)
		if n := moves(before, planFor(offers)); n > 0 {
			t.Errorf("%d shards moved when %s listed more", n, id)
		}
	}
}

func TestThePlanIsTheSameInEveryRelease(t *testing.T) {
	const want = "map[0:a 1:b 2:b 3:c 4:c 5:a 6:a 7:b 8:b 9:c]"
	if got := fmt.Sprint(planFor(alike([]string{"a", "b", "c"}, numbered("", 10)))); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
