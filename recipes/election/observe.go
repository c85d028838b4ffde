package election

import (
	"context"
	"errors"
	"iter"
	"maps"
	"slices"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/internal/fault"
	"github.com/quorate-go/quorate/recipes/internal/line"
)

// ErrNoLeader is the error of [Election.Leader] when there are no candidates.
var ErrNoLeader = errors.New("no leader")

// A Candidate leads or waits to.
type Candidate struct {
	// ID is what it gave to [WithID], or its participant id in Curator.
	ID string
	// Token is that of its term, now or to come. It is never zero.
	Token int64
}

// A Standing is who leads, as a follower sees it.
type Standing struct {
	// Leader is zero while there is none.
	Leader Candidate
	// Stale says that the follower is out of touch with the server.
	Stale bool
}

// Candidates lists the leader and then its successors, in order.
func (e *Election) Candidates(ctx context.Context) ([]Candidate, error) {
	members, err := line.Members(ctx, e.client, e.path)
	if err != nil {
		return nil, fault.Name("candidates", e.path, err)
	}
	candidates := make([]Candidate, len(members))
	for i, m := range members {
		candidates[i] = candidateOf(m)
	}
	return candidates, nil
}

// Leader returns the leader, or [ErrNoLeader]. One that has died is still
// reported until its session expires.
func (e *Election) Leader(ctx context.Context) (Candidate, error) {
	candidates, err := e.Candidates(ctx)
	if err == nil && len(candidates) == 0 {
		err = ErrNoLeader
	}
	if err != nil {
		return Candidate{}, fault.Name("leader", e.path, err)
	}
	return candidates[0], nil
}

// Watch yields who leads, and then each change. A slow reader may miss a brief
// term. It outlasts disconnections and sessions, and ends with an error when ctx
// ends or the client is closed.
func (e *Election) Watch(ctx context.Context) iter.Seq2[Standing, error] {
	return func(yield func(Standing, error) bool) {
		entries := map[string]coord.Node{}
		var last *Standing
		for update, err := range e.client.Watch(ctx, e.path, coord.Children) {
			if err != nil {
				yield(Standing{}, fault.Name("follow", e.path, err))
				return
			}
			for _, change := range update.Changes {
				if delete(entries, change.Path()); change.New != nil {
					entries[change.Path()] = *change.New
				}
			}
			now := Standing{Stale: update.Stale}
			if members := line.Arrange(e.client.Logger(), slices.Collect(maps.Values(entries))); len(members) > 0 {
				now.Leader = candidateOf(members[0])
			}
			if (last == nil || now != *last) && !yield(now, nil) {
				return
			}
			last = &now
		}
	}
}

func candidateOf(m line.Member) Candidate { return Candidate{ID: m.Label, Token: m.Node.Created} }
