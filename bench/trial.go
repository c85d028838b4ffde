package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

// patience bounds whatever has no length of its own.
const patience = 2 * time.Minute

// A trial is one run of one workload by one contender.
type trial struct {
	workload
	site   *site
	path   string
	window time.Duration
	dial   dialer

	mu      sync.Mutex
	dialled closers
}

// A sample is what a trial measured.
type sample struct {
	Rate     float64 // operations a second
	P50, P99 time.Duration
}

func newSample(ops int, elapsed time.Duration, latencies []time.Duration) (sample, error) {
	if ops == 0 {
		return sample{}, fmt.Errorf("nothing was done in %v: raise -duration", elapsed)
	}
	slices.Sort(latencies)
	n := len(latencies)
	return sample{float64(ops) / elapsed.Seconds(), latencies[n/2], latencies[n*99/100]}, nil
}

// connect opens n clients, which must have the ability A.
func connect[A any](ctx context.Context, t *trial, n int) ([]A, error) {
	clients := make([]A, n)
	for i := range clients {
		c, err := t.dial(ctx, t.site)
		if err != nil {
			return nil, err
		}
		t.mu.Lock()
		t.dialled.add(c)
		t.mu.Unlock()
		var able bool
		if clients[i], able = c.(A); !able {
			return nil, errors.ErrUnsupported
		}
	}
	return clients, nil
}

func (t *trial) hangUp() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.dialled.close()
}

// A turn tells an operation who runs it, and when.
type turn struct {
	client, worker int
	opens          time.Time
}

func (t turn) warming() bool { return time.Now().Before(t.opens) }

// loop runs op on every goroutine of the workload: untimed for a fifth of the
// window, and then for the window. Operations that end after it add nothing to
// the rate, but their latency counts, or an unfair lock would hide its losers.
func (t *trial) loop(ctx context.Context, op func(context.Context, turn) error) (sample, error) {
	workers := t.clients * t.goroutines
	latencies, inWindow := make([][]time.Duration, workers), make([]int, workers)
	opens := time.Now().Add(t.window / 5)
	closes := opens.Add(t.window)
	err := each(ctx, workers, workers, func(ctx context.Context, w int) error {
		for began := time.Now(); began.Before(closes) && ctx.Err() == nil; {
			if err := op(ctx, turn{w % t.clients, w, opens}); err != nil {
				return err
			}
			ended := time.Now()
			if ended.After(opens) {
				latencies[w] = append(latencies[w], min(ended.Sub(began), ended.Sub(opens)))
				if ended.Before(closes) {
					inWindow[w]++
				}
			}
			began = ended
		}
		return ctx.Err()
	})
	if err != nil {
		return sample{}, err
	}
	ops := 0
	for _, n := range inWindow {
		ops += n
	}
	return newSample(ops, t.window, slices.Concat(latencies...))
}

// each calls do with 0 to n-1, at most width at a time, and returns the first error.
func each(ctx context.Context, n, width int, do func(context.Context, int) error) error {
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(width)
	for i := range n {
		g.Go(func() error { return do(ctx, i) })
	}
	return g.Wait()
}
