package consul

import (
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/quorate-go/quorate/coord/driver"
	"github.com/quorate-go/quorate/internal/wake"
)

// A sweeper serves the watches that got no blocking query of their own. It has
// one on the whole namespace and, whenever that returns, checks on them in bulk.
type sweeper struct {
	joined chan struct{}

	mu      sync.Mutex
	waiters map[*waiter]struct{}
	running bool
}

type waiter struct {
	query   driver.Query
	at      position
	checked bool // belongs to the sweeper's goroutine

	done  chan struct{}
	index uint64 // of a large watch's outline
	err   error
}

// awaitSweep waits until what q selects has moved on from at.
func (s *session) awaitSweep(ctx context.Context, q driver.Query, at position) (index uint64, _ error) {
	w := &waiter{query: q, at: at, done: make(chan struct{})}
	if s.sweeper.join(w) {
		s.spawn(s.sweep)
	}
	select {
	case <-w.done:
		return w.index, w.err
	case <-ctx.Done():
		s.sweeper.wake(w, nil)
		return 0, ctx.Err()
	}
}

// join adds w, and reports whether the caller must start the sweeper.
func (sw *sweeper) join(w *waiter) (start bool) {
	sw.mu.Lock()
	defer sw.mu.Unlock()
	sw.waiters[w] = struct{}{}
	start, sw.running = !sw.running, true
	wake.Up(sw.joined)
	return start
}

func (sw *sweeper) wake(w *waiter, err error) {
	sw.mu.Lock()
	defer sw.mu.Unlock()
	if _, ok := sw.waiters[w]; ok {
		delete(sw.waiters, w)
		w.err = err
		close(w.done)
	}
}

// due returns all waiters, or only the new ones. If nobody waits, it stops the sweeper.
func (sw *sweeper) due(all bool) (due []*waiter, running bool) {
	sw.mu.Lock()
	defer sw.mu.Unlock()
	for w := range sw.waiters {
		if all || !w.checked {
			w.checked = true
			due = append(due, w)
		}
	}
	sw.running = len(sw.waiters) > 0
	return due, sw.running
}

// sweep checks each waiter after the index that it waits on was read, so any
// later change ends that wait.
func (s *session) sweep() {
	signal := s.poll(outlineOf(s.namespace), 0, math.MaxInt)
	for {
		var woken bool
		select {
		case <-signal.done:
			woken = true
		case <-s.sweeper.joined:
		case <-s.life.Done():
			return
		}
		due, running := s.sweeper.due(woken)
		if !running {
			return
		}
		start := time.Now()
		var err error
		if woken {
			err = signal.err
		}
		s.checkAll(due, err)
		if woken {
			// Resting keeps a busy namespace from taking all of our time.
			if sleep(s.life, max(minPause, 3*min(time.Since(start), time.Second))) != nil {
				return
			}
			signal = s.poll(outlineOf(s.namespace), signal.reply.index, math.MaxInt)
		}
	}
}

// checkAll wakes the waiters that have news, and all the rest on an error.
func (s *session) checkAll(waiters []*waiter, err error) {
	var keys, trees, large []*waiter
	for _, w := range waiters {
		switch {
		case w.at.large, w.query.Path == "/": // a transaction cannot list the root
			large = append(large, w)
		case w.query.Scope == driver.Self:
			keys = append(keys, w)
		default:
			trees = append(trees, w)
		}
	}
	each := func(group []*waiter, size int, check func(context.Context, []*waiter) error) {
		for batch := range slices.Chunk(group, size) {
			if err == nil {
				ctx, cancel := context.WithTimeout(s.life, readTimeout)
				err = check(ctx, batch)
				cancel()
			}
			if err != nil {
				for _, w := range batch {
					s.sweeper.wake(w, harmless(err))
				}
			}
		}
	}
	each(keys, maxTxnOps, s.checkKeys)
	each(trees, maxTxnOps, s.checkTrees)
	each(large, 1, s.checkOutline)
}

func (s *session) checkKeys(ctx context.Context, batch []*waiter) error {
	ops := make([]api.KVTxnOp, len(batch))
	for i, w := range batch {
		ops[i] = api.KVTxnOp{Verb: api.KVCheckIndex, Key: keyOf(w.query.Path), Index: uint64(w.at.version)}
	}
	out, err := s.transact(ctx, ops)
	for _, f := range out.failures {
		if w := batch[f.index]; !f.missing || !w.at.empty {
			s.sweeper.wake(w, nil)
		}
	}
	return err
}

func (s *session) checkTrees(ctx context.Context, batch []*waiter) error {
	ops := make([]api.KVTxnOp, len(batch))
	for i, w := range batch {
		ops[i] = api.KVTxnOp{Verb: api.KVGetTree, Key: targetOf(w.query).key}
	}
	out, err := s.transact(ctx, ops)
	if err != nil {
		return err
	}
	listed := newForest(out.pairs)
	for _, w := range batch {
		if digest(listed.nodes(w.query)) != w.at.digest {
			s.sweeper.wake(w, nil)
		}
	}
	return nil
}

func (s *session) checkOutline(ctx context.Context, batch []*waiter) error {
	w := batch[0]
	outline, err := s.fetch(ctx, outlineOf(w.query.Path))
	if err == nil && w.at.movedBy(outline) {
		w.index = outline.index
		s.sweeper.wake(w, nil)
	}
	return err
}
