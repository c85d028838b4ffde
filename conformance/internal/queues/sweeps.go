package queues

import (
	"context"
	"errors"

	"github.com/quorate-go/quorate/conformance/internal/kit"
	"github.com/quorate-go/quorate/coord"
)

// wantLength checks a queue after a change by delta that ended with err.
func wantLength(t *kit.Trial, c *kit.Client, before, delta int, err error) int {
	n := kit.Must(at(c).Len(t.Context()))
	applied := n == before+delta && (err == nil || errors.Is(err, coord.ErrOutcomeUnknown))
	t.Require(applied || n == before && err != nil, "a change is applied once or not at all, as it says: %d items became %d, with error %v", before, n, err)
	return n
}

func putSweep(e *kit.Env) {
	kit.Sweep(e, func(t *kit.Trial) {
		err := at(t.Victim).Put(t.Ctx, 1)
		t.Succeeded(err, "a put succeeds")
		t.Settle()
		wantLength(t, t.Client(), 0, +1, err)
	})
}

func consumeSweep(e *kit.Env) {
	kit.Sweep(e, func(t *kit.Trial) {
		other := t.Client()
		put(t.Env, other, 1)
		err := consumeOne(t.Ctx, t.Victim)
		t.Succeeded(err, "an item is consumed")
		t.Settle()
		if wantLength(t, other, 1, -1, err) == 1 {
			t.NoError(consumeOne(t.Timeout(kit.Patience), other), "an item that was not acknowledged goes out again")
		}
	})
}

func runSweep(e *kit.Env) {
	kit.Sweep(e, func(t *kit.Trial) {
		other := t.Client()
		var deliveries [2]int
		count := func(item int) { deliveries[item]++ }
		put(t.Env, other, 0)
		put(t.Env, other, 1)
		session := kit.Must(t.Victim.Session(t.Context()))
		t.Succeeded(runUntil(t.Ctx, t.Victim, 1, count), "a worker outlasts a fault")
		t.Settle()
		if t.Ctx.Err() == nil && session.Err() == nil {
			kit.Equal(t.Env, deliveries, [2]int{1, 1}, "a lost message repeats no work")
		}
		rest := consume(t.Env, other)
		for range kit.Must(at(other).Len(t.Context())) {
			item := await(t.Env, rest).Value("an item that was not acknowledged goes out again")
			count(item.Value)
			ack(t.Env, item)
		}
		rest.Close()
		t.Require(deliveries[0] > 0 && deliveries[1] > 0, "no item is removed before it is worked on: deliveries %v", deliveries)
	})
}

func consumeOne(ctx context.Context, c *kit.Client) error {
	consumer, err := at(c).Consume(ctx)
	if err != nil {
		return err
	}
	defer consumer.Close()
	item, err := consumer.Take(ctx)
	if err != nil {
		return err
	}
	return item.Ack(ctx)
}
