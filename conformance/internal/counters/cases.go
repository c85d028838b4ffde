// Package counters has the cases for recipes/counter.
package counters

import (
	"errors"
	"math"
	"slices"
	"sync"

	"github.com/quorate-go/quorate/conformance/internal/kit"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/internal/faults"
	"github.com/quorate-go/quorate/recipes/codec"
	"github.com/quorate-go/quorate/recipes/counter"
)

// Cases are the rules of counters, values and ID generators.
var Cases = []kit.Case{
	{Name: "operations", Run: operations},
	{Name: "each add has its own sum", Run: ownSums},
	{Name: "refusals are current", Run: refusalsAreCurrent},
	{Name: "damaged data", Run: damagedData},
	{Name: "calls", Run: calls},
	{Name: "lost reply and a rival", Run: lostReplyAndRival},
	{Name: "value", Run: value},
	{Name: "IDs", Run: ids},
	{Name: "sweep", Run: sweep},
}

const path = "/counters/n"

func at(c *kit.Client) *counter.Counter { return counter.New(c.Client, path) }

func operations(e *kit.Env) {
	c, ctx := e.Client(), e.Context()
	n := at(c)
	kit.Equal(e, kit.Must(n.Get(ctx)), 0, "a counter starts at zero")
	kit.Equal(e, kit.Must(n.Add(ctx, -2)), -2, "an add returns the sum")
	kit.Equal(e, string(kit.Must(c.Get(ctx, path)).Data), "\xff\xff\xff\xff\xff\xff\xff\xfe", "a counter is 8 bytes, big-endian")
	_, err := n.Add(ctx, math.MinInt64)
	e.WantError(err, counter.ErrOverflow, "a sum below the range is refused")
	kit.Equal(e, kit.Must(n.CompareAndSet(ctx, 0, 1)), false, "a compare-and-set fails on another value")
	kit.Equal(e, kit.Must(n.CompareAndSet(ctx, -2, math.MaxInt64)), true, "a compare-and-set succeeds on its value")
	_, err = n.Add(ctx, 1)
	e.WantError(err, counter.ErrOverflow, "a sum above the range is refused")
	kit.Equal(e, kit.Must(n.Get(ctx)), math.MaxInt64, "an overflow changes nothing")
	e.NoError(c.Delete(ctx, path, coord.AnyVersion), "a counter can be deleted")
	kit.Equal(e, kit.Must(n.Add(ctx, 1)), 1, "a deleted counter starts again")
}

// collect runs next in 16 goroutines for each client, and returns all its results in order.
func collect(e *kit.Env, clients []*kit.Client, each int, next func(client int) (int64, error)) (all []int64) {
	var mu sync.Mutex
	e.Parallel(16*len(clients), func(i int) {
		for range each {
			n := kit.Must(next(i % len(clients)))
			mu.Lock()
			all = append(all, n)
			mu.Unlock()
		}
	})
	slices.Sort(all)
	return all
}

func ownSums(e *kit.Env) {
	clients := []*kit.Client{e.Client(), e.Client(), e.Client(), e.Client()}
	sums := collect(e, clients, 40, func(i int) (int64, error) { return at(clients[i]).Add(e.Context(), 1) })
	for i, sum := range sums {
		kit.Equal(e, sum, int64(i+1), "concurrent adds each get a sum of their own")
	}
	kit.Equal(e, kit.Must(at(clients[0]).Get(e.Context())), int64(len(sums)), "a counter equals its adds")
	e.WantClean()
}

func refusalsAreCurrent(e *kit.Env) {
	a, b, ctx := at(e.Client()), at(e.Client()), e.Context()
	e.NoError(a.Set(ctx, math.MaxInt64), "a counter can be set")
	e.NoError(b.Set(ctx, 5), "a counter can be set")
	kit.Equal(e, kit.Must(a.Add(ctx, 1)), 6, "an add does not overflow on a value that has been replaced")
	kit.Must(b.Add(ctx, 1))
	kit.Equal(e, kit.Must(a.CompareAndSet(ctx, 7, 8)), true, "a compare-and-set is judged on the current value")
}

func damagedData(e *kit.Env) {
	c, ctx := e.Client(), e.Context()
	kit.Must(c.Create(ctx, path, []byte("seven")))
	_, err := at(c).Get(ctx)
	e.WantError(err, codec.ErrMalformed, "a counter of the wrong length cannot be read")
	e.WantError(at(c).Set(ctx, 1), codec.ErrMalformed, "a counter of the wrong length cannot be set")
	e.WantError(counter.NewValue[int](c.Client, path).Set(ctx, 1), codec.ErrMalformed, "a value that cannot be decoded cannot be set")
	kit.Equal(e, string(kit.Must(c.Get(ctx, path)).Data), "seven", "damaged data is never overwritten")
}

func calls(e *kit.Env) {
	c := e.Client()
	n := at(c)
	for range 5 {
		kit.Must(n.Add(e.Context(), 1))
	}
	kit.Equal(e, c.Link.Calls(faults.Commit), 5, "an add with no rival is one commit")
	// A slow run of writes may look for rivals, though never for the value.
	read := c.Link.On(func(call faults.Call) bool { return call.Query.Path == e.Namespace()+path }, faults.LoseRequest)
	kit.Must(n.Add(e.Context(), 1))
	kit.Equal(e, len(read), 0, "an add after an add does not read the counter")
}

func lostReplyAndRival(e *kit.Env) {
	a, b, ctx := e.Client(), e.Client(), e.Context()
	a.Link.On(faults.Is(faults.Commit), faults.LoseReplyAfter(func() { _, _ = at(b).Add(ctx, 10) }))
	kit.Equal(e, kit.Must(at(a).CompareAndSet(ctx, 0, 1)), true, "a compare-and-set that was applied says so")
	kit.Equal(e, kit.Must(at(a).Get(ctx)), 11, "a write whose reply is lost is applied once")
}

func value(e *kit.Env) {
	clients, ctx := []*kit.Client{e.Client(), e.Client()}, e.Context()
	list := func(i int) *counter.Value[[]int] { return counter.NewValue[[]int](clients[i].Client, path) }
	lengths := collect(e, clients, 2, func(i int) (int64, error) {
		now, err := list(i).Update(ctx, func(old []int) ([]int, error) { return append(old, i), nil })
		return int64(len(now)), err
	})
	kit.Equal(e, len(slices.Compact(lengths)), 64, "each update sees those before it")
	refusal := errors.New("refused")
	_, err := list(0).Update(ctx, func([]int) ([]int, error) { return nil, refusal })
	e.WantError(err, refusal, "an update returns the error of its function")
	kit.Equal(e, len(kit.Must(list(1).Get(ctx))), 64, "a value has every update that succeeded, and no other")
	e.WantClean()
}

func ids(e *kit.Env) {
	clients := []*kit.Client{e.Client(), e.Client()}
	var generators []*counter.IDs
	for _, c := range clients {
		generators = append(generators, counter.NewIDs(c.Client, path, counter.WithBlockSize(8)))
	}
	all := collect(e, clients, 4, func(i int) (int64, error) { return generators[i].Next(e.Context()) })
	kit.Equal(e, len(slices.Compact(all)), 128, "an ID is never repeated")
	kit.Equal(e, kit.Must(at(clients[0]).Get(e.Context())), 128, "IDs are reserved a block at a time")
	e.WantClean() // a turn ends in the background, and until then its entry is a child
	e.NoError(clients[0].Delete(e.Context(), path, coord.AnyVersion), "a counter can be deleted")
	_, err := generators[1].Next(e.Context())
	e.WantError(err, counter.ErrRewound, "a generator does not start again with its counter")
}

func sweep(e *kit.Env) {
	kit.Sweep(e, func(t *kit.Trial) {
		var applied, unknown int64
		for _, delta := range []int64{1, 2} {
			if _, err := at(t.Victim).Add(t.Ctx, delta); t.Succeeded(err, "an add succeeds") {
				applied += delta
			} else if errors.Is(err, coord.ErrOutcomeUnknown) {
				unknown |= delta
			}
		}
		t.Settle()
		got := kit.Must(at(t.Client()).Get(t.Context()))
		t.Require(got&^unknown == applied, "a counter has its adds once: got %d, want %d and maybe %d", got, applied, unknown)
	})
}
