package etcd

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc/connectivity"

	"github.com/quorate-go/quorate/coord/driver"
)

const (
	// headStart is how long an endpoint may be silent before the next is tried too.
	headStart = 200 * time.Millisecond
	// secondOpinion is how long the other endpoints have once one has denied access.
	secondOpinion = time.Second
)

var errConnectionLost = errors.New("connection lost")

// A cluster keeps a session on one member at a time. Renewals, watches and
// requests share that member's connection, so a renewal vouches for them all.
// clientv3's round robin would keep sending requests to a frozen member, and
// leave watches on it.
type cluster struct {
	route
	probeKey string
	patience time.Duration // with one endpoint
	log      *slog.Logger

	life    context.Context
	end     context.CancelCauseFunc
	running sync.WaitGroup

	mu     sync.Mutex
	search *search // the latest
	first  int     // the endpoint that the next search starts with
}

// A search for a healthy member is shared by all who need one, and outlasts a
// caller's deadline.
type search struct {
	done   chan struct{}
	member *member
	err    error
}

func (s *search) spent() bool {
	select {
	case <-s.done:
		return s.err != nil || !s.member.usable()
	default:
		return false
	}
}

func newCluster(cfg driver.Config, r route) *cluster {
	life, end := context.WithCancelCause(context.Background())
	return &cluster{
		route:    r,
		probeKey: driver.Prefix(cfg.Namespace) + driver.Receipts,
		patience: max(cfg.TTL/4, time.Second),
		log:      cfg.Logger,
		life:     life,
		end:      end,
		first:    rand.IntN(len(r.endpoints)),
	}
}

// member returns the member in use, or finds one. Its errors are definite.
func (c *cluster) member(ctx context.Context) (*member, error) {
	s, err := c.currentSearch()
	if err != nil {
		return nil, err
	}
	select {
	case <-s.done:
		return s.member, s.err
	case <-ctx.Done():
		return nil, fmt.Errorf("%w: no answer from %s: %w", driver.ErrUnavailable, strings.Join(c.endpoints, ", "), ctx.Err())
	}
}

func (c *cluster) currentSearch() (*search, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := context.Cause(c.life); err != nil {
		return nil, err
	}
	if c.search == nil || c.search.spent() {
		if c.search != nil && c.search.member != nil {
			// The member that has just failed goes last.
			c.first = slices.Index(c.endpoints, c.search.member.endpoint) + 1
		}
		s := &search{done: make(chan struct{})}
		order := slices.Concat(c.endpoints[c.first:], c.endpoints[:c.first])
		c.running.Go(func() { c.serve(s, order) })
		c.search = s
	}
	return c.search, nil
}

// serve carries out a search, and closes the member found when its time is up.
func (c *cluster) serve(s *search, endpoints []string) {
	s.member, s.err = c.race(endpoints)
	close(s.done)
	if m := s.member; m != nil {
		c.log.Debug("connected to etcd", "endpoint", m.endpoint)
		m.conn.WaitForStateChange(m.life, connectivity.Ready)
		m.close(errConnectionLost)
		c.log.Debug("disconnected from etcd", "endpoint", m.endpoint, "cause", context.Cause(m.life))
	}
}

// race returns the first endpoint to prove healthy. Each starts when the one
// before has failed or has had its head start.
func (c *cluster) race(endpoints []string) (*member, error) {
	ctx, cancel := context.WithCancel(c.life)
	defer cancel()
	var (
		tries   sync.WaitGroup
		winners = make(chan *member, len(endpoints))
		errs    = make([]error, len(endpoints))
	)
	for i, endpoint := range endpoints {
		failed := make(chan struct{})
		tries.Go(func() {
			m, err := c.connect(ctx, endpoint)
			if err == nil {
				winners <- m
				cancel()
				return
			}
			errs[i] = fmt.Errorf("etcd at %s: %w", endpoint, err)
			close(failed)
			if errors.Is(err, driver.ErrDenied) {
				time.AfterFunc(secondOpinion, cancel)
			}
		})
		select {
		case <-failed:
		case <-time.After(headStart):
		case <-ctx.Done():
		}
		if ctx.Err() != nil {
			break
		}
	}
	tries.Wait()
	close(winners)
	winner := <-winners
	for late := range winners {
		late.close(nil)
	}
	if winner != nil {
		return winner, nil
	}
	if i := slices.IndexFunc(errs, func(err error) bool { return errors.Is(err, driver.ErrDenied) }); i >= 0 {
		return nil, errs[i]
	}
	return nil, errors.Join(errs...)
}

func (c *cluster) connect(ctx context.Context, endpoint string) (*member, error) {
	ctx, cancel := context.WithTimeout(ctx, c.patience)
	defer cancel()
	m, err := newMember(c.life, c.route, endpoint, c.probeKey)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", driver.ErrConfig, err)
	}
	if _, err = m.probe(ctx); err == nil {
		return m, nil
	}
	m.close(err)
	if tlsRefused(err) {
		return nil, fmt.Errorf("%w: %w", driver.ErrDenied, err)
	}
	if c.mismatch != nil && hungUp(err) {
		if err := c.mismatch(ctx, endpoint); err != nil {
			return nil, err
		}
	}
	return nil, harmless(ctx, err)
}

// close makes every call fail, and waits for the goroutines to end.
func (c *cluster) close() {
	c.mu.Lock()
	c.end(errClosed) // under the lock, so that no search starts from here on
	c.mu.Unlock()
	c.running.Wait()
}
