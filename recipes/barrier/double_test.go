package barrier_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/coord/coordtest"
	"github.com/quorate-go/quorate/recipes/barrier"
)

func TestOutageOnlyDelaysGivingUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := coordtest.New(t)
		c := cluster.Client()
		time.AfterFunc(time.Second, func() { cluster.Cut(c) })
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		defer cancel()
		began := time.Now()
		_, err := barrier.NewDouble(c, "/b", 2).Enter(ctx)
		if took := time.Since(began); !errors.Is(err, context.DeadlineExceeded) || took > 3*time.Second {
			t.Errorf("got %v after %v, want the deadline and at most a second more", err, took)
		}
		cluster.Heal(c)
		time.Sleep(5 * time.Second)
		if left := must(c.Children(t.Context(), "/b")); len(left) > 0 {
			t.Errorf("%q is left", left)
		}
	})
}

func TestSizeMustBePositive(t *testing.T) {
	if _, err := barrier.NewDouble(coordtest.New(t).Client(), "/b", 0).Enter(t.Context()); !errors.Is(err, coord.ErrConfig) {
		t.Errorf("got %v, want ErrConfig", err)
	}
}

func TestLeaveReportsALossThatTheMemberHadNotHeardOf(t *testing.T) {
	for _, want := range []error{coord.ErrSessionLost, coord.ErrEvicted} {
		synctest.Test(t, func(t *testing.T) {
			cluster := coordtest.New(t)
			c := cluster.Client()
			m := must(barrier.NewDouble(c, "/b", 1).Enter(t.Context()))
			if errors.Is(want, coord.ErrSessionLost) {
				cluster.Expire(c)
			} else if err := c.DeleteAll(t.Context(), "/b"); err != nil {
				t.Fatal(err)
			}
			if err := m.Leave(t.Context()); !errors.Is(err, want) {
				t.Errorf("got %v, want %v", err, want)
			}
		})
	}
}
