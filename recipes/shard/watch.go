package shard

import (
	"context"
	"iter"
	"maps"
	"slices"
	"sync"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/internal/fault"
)

// Watch yields what [Set.Owners] returns, and again whenever that changes. A
// slow reader skips ahead. It outlasts outages, and ends with an error when ctx
// ends or the client is closed.
func (s *Set) Watch(ctx context.Context) iter.Seq2[[]Ownership, error] {
	return func(yield func([]Ownership, error) bool) {
		watching, stop := context.WithCancel(ctx)
		relays := relays{unwanted: make(chan struct{}), failures: make(chan error, 2)}
		defer relays.close(stop)
		members := relay(&relays, s.members.Watch(watching))
		updates := relay(&relays, s.client.Watch(watching, s.locksPath(), lockEntries))

		var (
			planned plan
			nodes   map[string]coord.Node
			last    *[]Ownership
		)
		for {
			select {
			case now := <-members:
				planned = makePlan(now)
			case update := <-updates:
				nodes = apply(nodes, update)
			case err := <-relays.failures:
				yield(nil, fault.Name("follow", s.path, err))
				return
			}
			if planned == nil || nodes == nil {
				continue
			}
			now := s.ownerships(planned, maps.Values(nodes))
			if (last == nil || !slices.Equal(now, *last)) && !yield(slices.Clone(now), nil) {
				return
			}
			last = &now
		}
	}
}

func apply(nodes map[string]coord.Node, update coord.Update) map[string]coord.Node {
	if nodes == nil {
		nodes = map[string]coord.Node{}
	}
	for _, change := range update.Changes {
		if delete(nodes, change.Path()); change.New != nil {
			nodes[change.Path()] = *change.New
		}
	}
	return nodes
}

// relays turn streams into channels, so that one loop can wait for several.
type relays struct {
	running  sync.WaitGroup
	unwanted chan struct{}
	failures chan error // with room for one from each stream
}

func relay[T any](r *relays, stream iter.Seq2[T, error]) <-chan T {
	values := make(chan T)
	r.running.Go(func() {
		for value, err := range stream {
			if err != nil {
				r.failures <- err
				return
			}
			select {
			case values <- value:
			case <-r.unwanted:
				return
			}
		}
	})
	return values
}

func (r *relays) close(stopStreams func()) {
	stopStreams()
	close(r.unwanted)
	r.running.Wait()
}
