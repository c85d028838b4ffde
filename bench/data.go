package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"time"
)

const cachedNodes = 10_000

var errResult = errors.New("wrong result")

func expect[T comparable](what string, got, want T) error {
	if got != want {
		return fmt.Errorf("%w: %s is %v, not %v", errResult, what, got, want)
	}
	return nil
}

// withNode connects the workload's clients and creates a node for them.
func withNode[A any](ctx context.Context, t *trial, data []byte) (clients []A, path string, err error) {
	path = t.path + "/node"
	if clients, err = connect[A](ctx, t, t.clients); err == nil {
		_, err = t.site.janitor.Create(ctx, path, data)
	}
	return clients, path, err
}

func oneCounter(ctx context.Context, t *trial) (sample, error) { return addUp(ctx, t, false) }

// orderlyCounter keeps the goroutines of a peer's client from racing each other.
func orderlyCounter(ctx context.Context, t *trial) (sample, error) { return addUp(ctx, t, true) }

func addUp(ctx context.Context, t *trial, orderly bool) (sample, error) {
	clients, path, err := withNode[counting](ctx, t, nil)
	if err != nil {
		return sample{}, err
	}
	var added atomic.Int64
	local := make([]chan struct{}, len(clients))
	for i := range local {
		local[i] = make(chan struct{}, 1)
	}
	s, err := t.loop(ctx, func(ctx context.Context, at turn) error {
		if _, combines := clients[at.client].(quorateClient); orderly && !combines {
			local[at.client] <- struct{}{}
			defer func() { <-local[at.client] }()
		}
		added.Add(1)
		return clients[at.client].increment(ctx, path)
	})
	if err != nil {
		return s, err
	}
	total, err := clients[0].count(ctx, path)
	if err != nil {
		return s, err
	}
	return s, expect("the count", total, added.Load())
}

// decimal reads the Go peers' counters, which start empty.
func decimal(data []byte) int64 {
	n, _ := strconv.ParseInt(string(data), 10, 64)
	return n
}

func plusOne(data []byte) []byte { return strconv.AppendInt(nil, decimal(data)+1, 10) }

func gets(c consistency) func(context.Context, *trial) (sample, error) {
	return func(ctx context.Context, t *trial) (sample, error) {
		clients, path, err := withNode[storing](ctx, t, payload)
		if err != nil {
			return sample{}, err
		}
		if _, err := clients[0].get(ctx, path, current); err != nil { // a follower catches up
			return sample{}, err
		}
		return t.loop(ctx, func(ctx context.Context, at turn) error {
			data, err := clients[at.client].get(ctx, path, c)
			if err != nil || bytes.Equal(data, payload) {
				return err
			}
			return expect("the data", string(data), string(payload))
		})
	}
}

func sets(ctx context.Context, t *trial) (sample, error) {
	clients, path, err := withNode[storing](ctx, t, payload)
	if err != nil {
		return sample{}, err
	}
	var last []byte
	written := 0
	s, err := t.loop(ctx, func(ctx context.Context, _ turn) error {
		written++
		last = fmt.Appendf(nil, "%0*d", len(payload), written)
		return clients[0].set(ctx, path, last)
	})
	if err != nil {
		return s, err
	}
	node, err := t.site.janitor.Get(ctx, path)
	if err != nil {
		return s, err
	}
	return s, expect("the data", string(node.Data), string(last))
}

// stock returns a path with n children, which it creates once for all runs.
func (s *site) stock(ctx context.Context, n int) (path string, err error) {
	path = "/stock-" + strconv.Itoa(n)
	if !slices.Contains(s.stocked, n) {
		s.stocked = append(s.stocked, n)
		err = s.fill(ctx, path, n)
	}
	return path, err
}

// loadCache counts nodes a second. Its latencies are those of whole loads.
func loadCache(ctx context.Context, t *trial) (sample, error) {
	clients, err := connect[caching](ctx, t, 1)
	if err != nil {
		return sample{}, err
	}
	path, err := t.site.stock(ctx, cachedNodes)
	if err != nil {
		return sample{}, err
	}
	var loads []time.Duration
	var elapsed time.Duration
	for elapsed < t.window {
		began := time.Now()
		nodes, stop, err := clients[0].load(ctx, path)
		if err != nil {
			return sample{}, err
		}
		took := time.Since(began)
		loads, elapsed = append(loads, took), elapsed+took
		if err := errors.Join(expect("the number of nodes", nodes, cachedNodes), stop()); err != nil {
			return sample{}, err
		}
	}
	return newSample(len(loads)*cachedNodes, elapsed, loads)
}
