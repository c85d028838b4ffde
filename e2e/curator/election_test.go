package curator

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/quorate-go/quorate/recipes/election"
)

func electionCases() []testCase {
	return slices.Concat(
		bothWays("Run and LeaderSelector", elects(byRun, "LeaderSelector", election.WithCuratorSelector())),
		bothWays("Join and LeaderLatch", elects(byJoin, "LeaderLatch", election.WithCuratorLatch())),
		bothWays("Run and LeaderLatch", elects(byRun, "LeaderLatch", election.WithCuratorLatch())),
		bothWays("Join and LeaderSelector", elects(byJoin, "LeaderSelector", election.WithCuratorSelector())),
	)
}

// A candidate is in either language.
type candidate struct {
	leads  func() bool
	sees   func() []string
	resign func() error
}

func byJoin(s *scene, e *election.Election) candidate {
	latch, err := e.Join(s.ctx)
	s.ok(err)
	return candidate{leads: func() bool { return latch.Term() != nil }, resign: latch.Close}
}

func byRun(s *scene, e *election.Election) candidate {
	ctx, cancel := context.WithCancel(s.ctx)
	var leads atomic.Bool
	running := start(func() error {
		return e.Run(ctx, func(ctx context.Context) error {
			leads.Store(true)
			<-ctx.Done()
			return nil
		})
	})
	return candidate{leads: leads.Load, resign: func() error {
		cancel()
		if err := <-running; !errors.Is(err, context.Canceled) {
			return err
		}
		return nil
	}}
}

func (s *scene) javaCandidate(class, id string) candidate {
	p := s.peer()
	s.ok(p.call("start"+class, id))
	return candidate{
		leads:  func() bool { return ask[bool](p, "leads") },
		sees:   func() []string { return ask[[]string](p, "candidates") },
		resign: func() error { return p.call("stop") },
	}
}

func (s *scene) candidateIDs(e *election.Election) (ids []string) {
	candidates, err := e.Candidates(s.ctx)
	s.ok(err)
	for _, c := range candidates {
		ids = append(ids, c.ID)
	}
	return ids
}

// elects passes leadership from one language to the other and back.
func elects(campaign func(*scene, *election.Election) candidate, class string, options ...election.Option) func(*scene, language, language) {
	return func(s *scene, first, second language) {
		ids := []string{"zoë", "bob", "eve"}
		var line []candidate
		for i, in := range []language{first, second, first} {
			if in == inJava {
				line = append(line, s.javaCandidate(class, ids[i]))
			} else {
				e := election.New(s.client(), path, append(options, election.WithID(ids[i]))...)
				line = append(line, campaign(s, e))
				line[i].sees = func() []string { return s.candidateIDs(e) }
			}
			s.awaitChildren(i + 1)
		}

		onlooker := election.New(s.client(), path)
		for i, c := range line {
			becomes(s, ids[i]+" leads", c.leads, true)
			time.Sleep(grace)
			for _, other := range line[i:] {
				equal(s, "candidates", other.sees(), ids[i:])
			}
			for _, other := range line[i+1:] {
				equal(s, "a successor leads", other.leads(), false)
			}
			leader, err := onlooker.Leader(s.ctx)
			s.ok(err)
			equal(s, "the leader", leader.ID, ids[i])
			s.ok(c.resign())
		}
	}
}
