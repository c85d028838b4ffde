package consul

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/hashicorp/consul/api"
	lru "github.com/hashicorp/golang-lru"

	"github.com/quorate-go/quorate/coord/driver"
	"github.com/quorate-go/quorate/internal/ctxs"
)

// maxHints bounds each of a session's sets of remembered paths.
const maxHints = 1024

// A session implements [driver.Session].
type session struct {
	options
	namespace string
	logger    *slog.Logger
	agents    *agents

	life context.Context // its cause says why the session is over
	end  context.CancelCauseFunc

	lease   lease
	polls   polls
	sweeper sweeper

	// Hints save round trips. A wrong one costs time and nothing else.
	stored *lru.Cache // ancestors that are keys rather than directories
	flat   *lru.Cache // paths with little beneath their children

	mu         sync.Mutex // orders spawn and Close
	goroutines sync.WaitGroup
}

func open(ctx context.Context, cfg driver.Config, opts options, agents *agents) (driver.Session, error) {
	s := &session{options: opts, namespace: cfg.Namespace, logger: cfg.Logger, agents: agents}
	s.lease.ttl, s.lease.turn = min(cfg.TTL, maxTTL), make(chan struct{}, 1)
	s.polls.wait, s.polls.running = min(max(cfg.TTL/2, minWait), maxWait), map[question]*poll{}
	s.sweeper.waiters, s.sweeper.joined = map[*waiter]struct{}{}, make(chan struct{}, 1)
	s.stored, _ = lru.New(maxHints) // fails only on a size below one
	s.flat, _ = lru.New(maxHints)

	err := agents.connect(ctx, func(ctx context.Context, a agent) error {
		if err := classify(ctx, s.probe(ctx, a.renewals)); err != nil {
			return fmt.Errorf("read %s at %s: %w", s.namespace, a.addr, harmless(err))
		}
		return nil
	})
	if err != nil {
		agents.close()
		return nil, err
	}
	s.life, s.end = context.WithCancelCause(context.Background())
	return s, nil
}

// probe shows that there is a leader and that we may read the namespace. A
// listing would not do: Consul filters those silently.
func (s *session) probe(ctx context.Context, client *api.Client) error {
	_, err := target{oneKey, prefixOf(s.namespace) + driver.Receipts}.fetch(client, s.agents.reading(ctx))
	return err
}

// Close destroys the Consul session, and with it the keys that it holds.
func (s *session) Close(ctx context.Context) error {
	s.mu.Lock()
	s.end(errClosed)
	s.mu.Unlock()
	s.goroutines.Wait()
	defer s.agents.close()
	return s.destroyLease(ctx)
}

// bind returns a context that also ends with the session.
func (s *session) bind(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(s.life, cancel)
	return ctx, func() { stop(); cancel() }
}

// send makes one request. An error that is not one of the driver's leaves its
// outcome unknown.
func (s *session) send(ctx context.Context, request func(context.Context, *api.Client) error) error {
	if err := context.Cause(s.life); err != nil {
		return err
	}
	ctx, cancel := s.bind(ctx)
	defer cancel()
	v, done, err := s.agents.admit(ctx)
	if err != nil {
		return harmless(err)
	}
	defer done()
	err = classify(ctx, request(ctx, v.calls))
	if agentAtFault(err) && ctx.Err() == nil && len(s.agents.all) > 1 {
		s.logger.Debug("leaving a Consul agent", "agent", v.addr, "error", err)
		s.agents.leave(v)
	}
	return err
}

// expire records that Consul has ended the session.
func (s *session) expire() error {
	s.end(errExpired)
	return context.Cause(s.life)
}

// spawn runs task, which must end with the session, unless that is over.
func (s *session) spawn(task func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.life.Err() == nil {
		s.goroutines.Go(task)
	}
}

// explain replaces the error of a call that the session's end cut short.
func (s *session) explain(err error) error {
	if errors.Is(err, context.Canceled) && s.life.Err() != nil {
		return context.Cause(s.life)
	}
	return err
}

func sleep(ctx context.Context, d time.Duration) error {
	if d > 0 {
		ctxs.Sleep(ctx, d)
	}
	return ctx.Err()
}
