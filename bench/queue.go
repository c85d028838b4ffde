package main

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"
)

// endOfWork tells one consumer to stop, as etcd's cannot be cancelled.
const endOfWork = -1

// queueItems is a fixed amount of work, as producers left to run for a time
// would give each contender a backlog of another length.
func (t *trial) queueItems() int { return max(t.clients, int(t.window/time.Millisecond)) }

// A ledger follows each item from its put to its one delivery.
type ledger struct {
	began     time.Time
	putAt     []atomic.Pointer[time.Time]
	latencies []time.Duration
	puts, got atomic.Int64
	elapsed   time.Duration
	done      chan struct{}
}

func (l *ledger) produce(ctx context.Context, put func(context.Context, int) error) error {
	for i := int(l.puts.Add(1)) - 1; i < len(l.putAt); i = int(l.puts.Add(1)) - 1 {
		l.putAt[i].Store(new(time.Now()))
		if err := put(ctx, i); err != nil {
			return err
		}
	}
	select {
	case <-l.done:
		return put(ctx, endOfWork)
	case <-ctx.Done():
		return fmt.Errorf("%d of %d items came: %w", l.got.Load(), len(l.putAt), ctx.Err())
	}
}

func (l *ledger) deliver(item int) error {
	at := l.putAt[item].Swap(nil)
	if at == nil {
		return fmt.Errorf("%w: item %d came twice", errResult, item)
	}
	l.latencies[item] = time.Since(*at)
	if int(l.got.Add(1)) == len(l.putAt) {
		l.elapsed = time.Since(l.began)
		close(l.done)
	}
	return nil
}

// oneQueue has half the clients put and half take. Latency is from put to delivery.
func oneQueue(ctx context.Context, t *trial) (sample, error) {
	clients, err := connect[queueing](ctx, t, t.clients)
	if err != nil {
		return sample{}, err
	}
	items, path := t.queueItems(), t.path+"/queue"
	l := &ledger{
		putAt: make([]atomic.Pointer[time.Time], items), latencies: make([]time.Duration, items),
		began: time.Now(), done: make(chan struct{}),
	}
	err = each(ctx, t.clients, t.clients, func(ctx context.Context, c int) error {
		if c%2 == 0 {
			return l.produce(ctx, clients[c].producer(path))
		}
		var wrong error
		err := clients[c].consume(ctx, path, func(item int) bool {
			if item != endOfWork {
				wrong = l.deliver(item)
			}
			return item != endOfWork && wrong == nil
		})
		return errors.Join(wrong, err)
	})
	if err != nil {
		return sample{}, err
	}
	return newSample(items, l.elapsed, l.latencies)
}
