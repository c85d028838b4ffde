package consul

import (
	"context"
	"sync"
	"time"

	"github.com/hashicorp/consul/api"
)

const (
	// Bounds on the wait of a blocking query, which is half of the TTL.
	minWait = 500 * time.Millisecond
	maxWait = 10 * time.Second
	// replyTimeout is how long after its wait a blocking query counts as lost.
	replyTimeout = 5 * time.Second
)

// polls are the blocking queries of a session. One that is cancelled keeps its
// place among the agent's connections until it wakes, so a query runs on when
// its watch ends, and serves the next watch that asks the same question.
type polls struct {
	wait time.Duration

	mu      sync.Mutex
	running map[question]*poll
}

type question struct {
	visit  *visit
	target target
	index  uint64
}

type poll struct {
	done  chan struct{}
	reply reply
	err   error
}

// poll returns a query that waits for t to pass index, or nil if the process
// already has limit queries at the agent.
func (s *session) poll(t target, index uint64, limit int) *poll {
	q := question{s.agents.visiting(), t, index}
	s.polls.mu.Lock()
	defer s.polls.mu.Unlock()
	if p := s.polls.running[q]; p != nil {
		return p
	}
	wait := s.polls.wait + s.polls.wait/16 // Consul adds jitter
	seat := seats.take(q.visit.addr, wait, limit)
	if seat == nil {
		return nil
	}
	p := &poll{done: make(chan struct{})}
	s.polls.running[q] = p
	s.spawn(func() {
		if p.reply, p.err = s.ask(q, wait+replyTimeout); p.err == nil {
			seats.free(seat)
		}
		s.polls.mu.Lock()
		delete(s.polls.running, q)
		s.polls.mu.Unlock()
		close(p.done)
	})
	return p
}

// ask does not have the leader confirm its answer, which would delay every
// event. A watch believes only those answers whose index has risen.
func (s *session) ask(q question, timeout time.Duration) (reply, error) {
	ctx, unbind := s.bind(q.visit.ctx)
	defer unbind()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	opts := &api.QueryOptions{WaitIndex: q.index, WaitTime: s.polls.wait, Token: s.agents.credentials.token()}
	r, err := q.target.fetch(q.visit.polls, opts.WithContext(ctx))
	return r, harmless(classify(ctx, err))
}

// seats counts the blocking queries of all sessions, as an agent limits
// connections by their source address.
var seats = seating{taken: map[*seat]struct{}{}}

type seating struct {
	mu    sync.Mutex
	taken map[*seat]struct{}
}

// A seat is taken until its query is answered or its wait is over.
type seat struct {
	addr  string
	until time.Time
}

func (s *seating) take(addr string, wait time.Duration, limit int) *seat {
	s.mu.Lock()
	defer s.mu.Unlock()
	now, count := time.Now(), 0
	for other := range s.taken {
		if now.After(other.until) {
			delete(s.taken, other)
		} else if other.addr == addr {
			count++
		}
	}
	if count >= limit {
		return nil
	}
	taken := &seat{addr, now.Add(wait)}
	s.taken[taken] = struct{}{}
	return taken
}

func (s *seating) free(taken *seat) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.taken, taken)
}
