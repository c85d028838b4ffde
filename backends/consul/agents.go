package consul

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/hashicorp/consul/api"
	"golang.org/x/sync/semaphore"

	"github.com/quorate-go/quorate/coord/driver"
)

// headStart is how long a silent agent keeps the next one from being tried.
const headStart = 250 * time.Millisecond

// An agent is one host. Its clients share no connection, so that a renewal
// waits behind nothing.
type agent struct {
	addr                   string
	calls, renewals, polls *api.Client
	gate                   *gate
}

// agents are the hosts of one session, which uses one of them at a time.
type agents struct {
	all         []agent
	pools       []*http.Client // those that are ours to close
	credentials credentials

	mu      sync.Mutex
	current *visit
}

// A visit is the time that a session spends with one agent.
type visit struct {
	agent
	index   int
	ctx     context.Context // ends with the visit
	end     context.CancelFunc
	calling *semaphore.Weighted
}

func (a *agents) visit(index int) *visit {
	ctx, end := context.WithCancel(context.Background())
	return &visit{agent: a.all[index], index: index, ctx: ctx, end: end, calling: semaphore.NewWeighted(maxSessionCalls)}
}

// connect settles on the first agent that passes probe.
func (a *agents) connect(ctx context.Context, probe func(context.Context, agent) error) error {
	var probes sync.WaitGroup
	defer probes.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	type answer struct {
		index int
		err   error
	}
	answers := make(chan answer, len(a.all))
	var failures []error
	for next := 0; len(failures) < len(a.all); next++ {
		var impatient <-chan time.Time
		if next < len(a.all) {
			index := next
			probes.Go(func() { answers <- answer{index, probe(ctx, a.all[index])} })
			impatient = time.After(headStart)
		}
		select {
		case <-impatient:
		case got := <-answers:
			if got.err == nil {
				a.current = a.visit(got.index)
			}
			if got.err == nil || errors.Is(got.err, driver.ErrDenied) {
				return got.err
			}
			failures = append(failures, got.err)
		}
	}
	return errors.Join(failures...)
}

func (a *agents) visiting() *visit {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.current
}

// leave moves on to the next agent, or to fresh connections if there is only
// one. Of the many calls that fail together, only the first has an effect.
func (a *agents) leave(v *visit) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.current == v {
		v.end()
		a.closeIdle()
		a.current = a.visit((v.index + 1) % len(a.all))
	}
}

// insist runs a request that is safe to repeat on one agent after another,
// until one of them answers it or ctx ends.
func (a *agents) insist(ctx context.Context, request func(*api.Client) error) (err error) {
	// One more than there are agents, as the first may fail on a stale connection.
	for range len(a.all) + 1 {
		v := a.visiting()
		err = classify(ctx, request(v.renewals))
		if !agentAtFault(err) || errors.Is(err, context.Canceled) {
			break
		}
		if a.leave(v); ctx.Err() != nil {
			break
		}
	}
	return harmless(err)
}

func (a *agents) close() {
	a.leaveGates()
	a.closeIdle()
}

func (a *agents) closeIdle() {
	for _, pool := range a.pools {
		pool.CloseIdleConnections()
	}
}

// reading returns the options of a read that the leader confirms.
func (a *agents) reading(ctx context.Context) *api.QueryOptions {
	return (&api.QueryOptions{RequireConsistent: true, Token: a.credentials.token()}).WithContext(ctx)
}

func (a *agents) writing(ctx context.Context) *api.WriteOptions {
	return (&api.WriteOptions{Token: a.credentials.token()}).WithContext(ctx)
}
