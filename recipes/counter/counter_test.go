package counter_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/coord/coordtest"
	"github.com/quorate-go/quorate/recipes/counter"
)

// distant gives each of a client's calls a latency, and counts them.
func distant(calls *atomic.Int64) coord.Option {
	return coord.WithObserver(func(ctx context.Context, activity, _ string) (context.Context, func(error)) {
		if !slices.Contains([]string{"get", "list", "create", "set", "claim"}, activity) {
			return ctx, func(error) {}
		}
		calls.Add(1)
		time.Sleep(time.Millisecond)
		return ctx, func(error) { time.Sleep(time.Millisecond) }
	})
}

func TestBusyClientsFillTheirWritesAndTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := coordtest.New(t)
		var calls atomic.Int64
		var adds [4]atomic.Int64
		var callers sync.WaitGroup
		end := time.Now().Add(2 * time.Second)
		for i := range adds {
			c := cluster.Client(distant(&calls))
			for range 16 {
				callers.Go(func() {
					for time.Now().Before(end) {
						must(counter.New(c, "/n").Add(t.Context(), 1))
						adds[i].Add(1)
					}
				})
			}
		}
		callers.Wait()
		total := must(counter.New(cluster.Client(), "/n").Get(t.Context()))
		if perCall := total / calls.Load(); perCall < 13 {
			t.Errorf("%d adds took %d calls, want at least 13 adds to a call", total, calls.Load())
		}
		for i := range adds {
			if n := adds[i].Load(); n < total/6 {
				t.Errorf("client %d made %d of %d adds", i, n, total)
			}
		}
	})
}

func TestOneCallersTroubleIsItsOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := coordtest.New(t)
		c := cluster.Client()
		n := counter.New(c, "/n")
		must(n.Add(t.Context(), 1))
		cluster.Cut(c)
		impatient, cancel := context.WithCancel(t.Context())
		var callers sync.WaitGroup
		add := func(ctx context.Context, delta, want int64, wantErr error) {
			callers.Go(func() {
				got, err := n.Add(ctx, delta)
				unknown := errors.Is(err, coord.ErrOutcomeUnknown)
				if got != want || !errors.Is(err, wantErr) || unknown != errors.Is(wantErr, coord.ErrOutcomeUnknown) {
					t.Errorf("Add(%d) = %d, %v; want %d, %v", delta, got, err, want, wantErr)
				}
			})
			synctest.Wait()
		}
		add(impatient, 10, 0, coord.ErrOutcomeUnknown) // sent
		add(t.Context(), 100, 111, nil)
		add(impatient, 1000, 0, context.Canceled) // not sent
		add(t.Context(), math.MaxInt64, 0, counter.ErrOverflow)
		add(t.Context(), 10000, 10111, nil)
		cancel()
		synctest.Wait()
		cluster.Heal(c)
		callers.Wait()
	})
}

func TestDeadHolderOfATurnDelaysOthersOnlyBriefly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := coordtest.New(t)
		must(cluster.Client().Create(t.Context(), "/n/.turns/*-lock-", nil, coord.Ephemeral, coord.Sequential))
		n, began := counter.New(cluster.Client(distant(new(atomic.Int64))), "/n"), time.Now()
		for range 200 {
			must(n.Add(t.Context(), 1))
		}
		if took := time.Since(began); took < time.Second || took > 2*time.Second {
			t.Errorf("200 adds took %v, want one wait of a second", took)
		}
	})
}

func TestCloseEndsWaitingAdds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := coordtest.New(t)
		c := cluster.Client()
		cluster.Cut(c)
		add := func() {
			if _, err := counter.New(c, "/n").Add(t.Context(), 1); !errors.Is(err, coord.ErrClosed) {
				t.Errorf("got %v, want ErrClosed", err)
			}
		}
		var callers sync.WaitGroup
		for range 3 {
			callers.Go(add)
			synctest.Wait()
		}
		c.Close()
		callers.Wait()
		add()
	})
}
