package once_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/quorate-go/quorate/backends/memory"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/coord/coordtest"
	"github.com/quorate-go/quorate/coord/driver"
	"github.com/quorate-go/quorate/internal/faults"
	"github.com/quorate-go/quorate/recipes/once"
)

func TestRecordsStayBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := coordtest.New(t).Client()
		r := once.New(c, "/jobs", once.AtLeastOnce, once.WithHorizon(20*time.Minute))
		for range 100 {
			tick := time.Now()
			if !must(r.Do(t.Context(), tick.String(), tick, func(context.Context) error { return nil })) {
				t.Fatalf("the tick at %v did not run", tick)
			}
			time.Sleep(time.Minute)
		}
		if n := len(must(c.Children(t.Context(), "/jobs/done"))); n < 20 || n > 26 {
			t.Errorf("%d records are kept, want those of one horizon and at most a quarter more", n)
		}
	})
}

func TestAtMostOnceKeepsNoCloseRivalWaiting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, tick := memory.NewCluster(), time.Now()
		do := func(d driver.Driver) bool {
			c := must(coord.Open(t.Context(), "mem://once", coord.WithDriver(d)))
			defer c.Close()
			return must(once.New(c, "/jobs", once.AtMostOnce).Do(t.Context(), "k", tick, func(context.Context) error {
				time.Sleep(time.Hour)
				return nil
			}))
		}
		// The rival finds no record, and is then overtaken on its way to the mutex.
		link, winner := faults.New(store.Open), make(chan bool)
		link.On(faults.Writes(driver.Create), faults.Before(func() {
			go func() { winner <- do(store.Open) }()
			time.Sleep(time.Second)
		}))
		if ran := do(link.Open); ran || time.Since(tick) > time.Minute {
			t.Errorf("the rival returned %v after %v, want false at once", ran, time.Since(tick))
		}
		if !<-winner {
			t.Error("nobody ran the job")
		}
	})
}

func TestCloseLetsAJobStopBeforeItIsRepeated(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster, tick := coordtest.New(t), time.Now()
		c := cluster.Client()
		go func() {
			_, _ = once.New(c, "/jobs", once.AtLeastOnce).Do(t.Context(), "k", tick, func(ctx context.Context) error {
				go c.Close()
				<-ctx.Done()
				time.Sleep(time.Second)
				return ctx.Err()
			})
		}()
		synctest.Wait()
		ran := must(once.New(cluster.Client(), "/jobs", once.AtLeastOnce).Do(t.Context(), "k", tick, func(context.Context) error { return nil }))
		if !ran || time.Since(tick) != time.Second {
			t.Errorf("repeated: %v, after %v; want true once the first had stopped", ran, time.Since(tick))
		}
		time.Sleep(time.Second)
	})
}
