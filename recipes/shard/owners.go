package shard

import (
	"context"
	"maps"
	"path"
	"slices"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/internal/fault"
	"github.com/quorate-go/quorate/recipes/internal/line"
)

// An Ownership says who has a shard, and who should. The shard has settled when
// the two are the same.
type Ownership struct {
	Shard string
	// Owner is the ID of the member that holds the shard's lock, or empty.
	Owner string
	// Token is that of the owner's hold, or zero.
	Token int64
	// Planned is the ID of the member that the plan gives it to. It is empty if
	// the last member to list the shard has left, and has yet to stop.
	Planned string
}

// Owners reads who has each shard that a member lists or holds, sorted by shard.
// The caller need not be a member. The answer is not from one moment, and a
// member that has died shows until its session expires.
func (s *Set) Owners(ctx context.Context) ([]Ownership, error) {
	members, err := s.members.Members(ctx)
	if err != nil {
		return nil, fault.Name("list owners", s.path, err)
	}
	lines, err := s.readLocks(ctx)
	if err != nil {
		return nil, fault.Name("list owners", s.path, err)
	}
	byShard := map[string]Ownership{}
	for shard, id := range makePlan(members) {
		byShard[shard] = Ownership{Shard: shard, Planned: id}
	}
	for shard, entries := range lines {
		if contenders := line.Arrange(s.client.Logger(), entries); len(contenders) > 0 {
			first := contenders[0]
			byShard[shard] = Ownership{Shard: shard, Owner: first.Label, Token: first.Node.Created, Planned: byShard[shard].Planned}
		}
	}
	owners := make([]Ownership, 0, len(byShard))
	for _, shard := range slices.Sorted(maps.Keys(byShard)) {
		owners = append(owners, byShard[shard])
	}
	return owners, nil
}

// readLocks returns the entries of every shard's lock, in one call.
func (s *Set) readLocks(ctx context.Context) (map[string][]coord.Node, error) {
	root := s.locksPath()
	nodes, err := s.client.List(ctx, root, coord.Depth(2))
	lines := map[string][]coord.Node{}
	for _, n := range nodes {
		if parent := path.Dir(n.Path); path.Dir(parent) == root {
			shard := path.Base(parent)
			lines[shard] = append(lines[shard], n)
		}
	}
	return lines, err
}
