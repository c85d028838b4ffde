package shard

import (
	"context"
	"iter"
	"maps"
	"path"
	"slices"
	"strings"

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

// lockEntries selects the entries of every shard's lock.
var lockEntries = coord.Depth(2)

// Owners reads who has each shard that a member lists or holds, sorted by shard.
// The caller need not be a member. The answer is not from one moment, and a
// member that has died shows until its session expires.
func (s *Set) Owners(ctx context.Context) ([]Ownership, error) {
	members, err := s.members.Members(ctx)
	if err != nil {
		return nil, fault.Name("list owners", s.path, err)
	}
	nodes, err := s.client.List(ctx, s.locksPath(), lockEntries)
	if err != nil {
		return nil, fault.Name("list owners", s.path, err)
	}
	return s.ownerships(makePlan(members), slices.Values(nodes)), nil
}

func (s *Set) ownerships(planned plan, nodes iter.Seq[coord.Node]) []Ownership {
	root, lines := s.locksPath(), map[string][]coord.Node{}
	for n := range nodes {
		if parent := path.Dir(n.Path); path.Dir(parent) == root {
			shard := path.Base(parent)
			lines[shard] = append(lines[shard], n)
		}
	}
	byShard := make(map[string]Ownership, len(planned))
	for shard, id := range planned {
		byShard[shard] = Ownership{Shard: shard, Planned: id}
	}
	for shard, entries := range lines {
		if contenders := line.Arrange(s.client.Logger(), entries); len(contenders) > 0 {
			first := contenders[0]
			byShard[shard] = Ownership{Shard: shard, Owner: first.Label, Token: first.Node.Created, Planned: planned[shard]}
		}
	}
	return slices.SortedFunc(maps.Values(byShard), func(a, b Ownership) int { return strings.Compare(a.Shard, b.Shard) })
}
