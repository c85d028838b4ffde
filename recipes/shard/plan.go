package shard

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/quorate-go/quorate/recipes/group"
)

// A plan gives the ID of the member that is to own each shard.
//
// It depends on the members' IDs and offers alone. Any change to how it is made
// would leave shards unowned while two releases run side by side.
type plan map[string]string

// makePlan takes members that are sorted by ID. Shards that the same members
// offer are dealt together, so that a list which is being rolled out does not
// disturb the shards that everyone has.
func makePlan(members []group.Member[offer]) plan {
	takers := map[string][]string{}
	for _, m := range members {
		for _, shard := range m.Payload.Shards {
			if ids := takers[shard]; len(ids) == 0 || ids[len(ids)-1] != m.ID {
				takers[shard] = append(ids, m.ID)
			}
		}
	}
	decks := map[string][]string{}
	for shard, ids := range takers {
		key := strings.Join(ids, "/") // no ID has a slash
		decks[key] = append(decks[key], shard)
	}
	p := make(plan, len(takers))
	for _, shards := range decks {
		slices.Sort(shards)
		p.deal(shards, takers[shards[0]])
	}
	return p
}

// deal is rendezvous hashing with a cap. The best matches are made first, for as
// long as the member has room, and most of them outlast a change of members.
func (p plan) deal(shards, ids []string) {
	share, spare := len(shards)/len(ids), len(shards)%len(ids)
	dealt, counts := make([]bool, len(shards)), make([]int, len(ids))
	for _, m := range rank(shards, ids) {
		count := counts[m.member]
		if dealt[m.shard] || count > share || count == share && spare == 0 {
			continue
		}
		if count == share {
			spare--
		}
		dealt[m.shard] = true
		counts[m.member]++
		p[shards[m.shard]] = ids[m.member]
	}
}

type match struct {
	score         uint64
	shard, member int32
}

// rank returns every pairing of a shard with a member, best first.
func rank(shards, ids []string) []match {
	matches := make([]match, 0, len(shards)*len(ids))
	memberHashes := hashes(ids)
	for shard, a := range hashes(shards) {
		for member, b := range memberHashes {
			matches = append(matches, match{rand.NewPCG(a, b).Uint64(), int32(shard), int32(member)})
		}
	}
	slices.SortFunc(matches, func(a, b match) int {
		if a.score != b.score {
			return cmp.Compare(a.score, b.score)
		}
		return cmp.Or(cmp.Compare(a.shard, b.shard), cmp.Compare(a.member, b.member))
	})
	return matches
}

func hashes(names []string) []uint64 {
	all := make([]uint64, len(names))
	for i, name := range names {
		sum := sha256.Sum256([]byte(name))
		all[i] = binary.BigEndian.Uint64(sum[:])
	}
	return all
}
