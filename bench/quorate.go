package main

import (
	"context"
	"errors"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/cache"
	"github.com/quorate-go/quorate/recipes/counter"
	"github.com/quorate-go/quorate/recipes/lock"
	"github.com/quorate-go/quorate/recipes/queue"
)

type quorateClient struct {
	*coord.Client
	relaxed *coord.Client
}

func dialQuorate(ctx context.Context, s *site) (client, error) {
	c, err := s.open(ctx)
	if err != nil {
		return nil, err
	}
	return quorateClient{c, c.Relaxed()}, nil
}

func holding(take func(context.Context) (*lock.Hold, error)) acquire {
	return func(ctx context.Context) (release, error) {
		h, err := take(ctx)
		if err != nil {
			return nil, err
		}
		return h.Release, nil
	}
}

func (c quorateClient) mutex(path string) acquire {
	return holding(lock.NewMutex(c.Client, path).Acquire)
}

func (c quorateClient) semaphore(path string, permits int) acquire {
	return holding(lock.NewSemaphore(c.Client, path, permits).Acquire)
}

func (c quorateClient) producer(path string) func(context.Context, int) error {
	q := queue.New[int](c.Client, path)
	return func(ctx context.Context, item int) error { return q.Put(ctx, item) }
}

func (c quorateClient) consume(ctx context.Context, path string, handle func(int) bool) error {
	consumer, err := queue.New[int](c.Client, path).Consume(ctx)
	if err != nil {
		return err
	}
	defer consumer.Close()
	err = consumer.Run(ctx, func(_ context.Context, item int) error {
		if handle(item) {
			return nil
		}
		return consumer.Close()
	})
	if errors.Is(err, coord.ErrClosed) {
		return nil
	}
	return err
}

func (c quorateClient) increment(ctx context.Context, path string) error {
	_, err := counter.New(c.Client, path).Add(ctx, 1)
	return err
}

func (c quorateClient) count(ctx context.Context, path string) (int64, error) {
	return counter.New(c.Client, path).Get(ctx)
}

func (c quorateClient) load(ctx context.Context, path string) (int, func() error, error) {
	nodes, err := cache.Open(ctx, c.Client, path, coord.Children)
	if err != nil {
		return 0, nil, err
	}
	return nodes.Len(), nodes.Close, nil
}

func (c quorateClient) get(ctx context.Context, path string, level consistency) ([]byte, error) {
	reader := c.Client
	if level == relaxed {
		reader = c.relaxed
	}
	node, err := reader.Get(ctx, path)
	return node.Data, err
}

func (c quorateClient) set(ctx context.Context, path string, data []byte) error {
	_, err := c.Set(ctx, path, data, coord.AnyVersion)
	return err
}
