//go:build unix

package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/lock"
)

const (
	trials    = 100
	holderTTL = 3 * time.Second
)

// cutOffHolders cuts holders off in several ways. Each must be told before its rival acquires.
func cutOffHolders(t *testing.T, c *cluster) {
	blows := []blow{{isolate, follower}, {isolate, leader}}
	if c.Agent() != nil {
		blows = append(blows, blow{stop, agent})
	}
	share := trials / (len(blows) + 1)

	runTrials(t, "cut", trials-share*len(blows), func(t *testing.T, n int) []time.Duration {
		m := c.find(t, follower)
		p := newProxy(t, m.Addr())
		d := prepareDuels(t, c.newSpace(), n, p.Addr(), c.hostsBut(m))
		p.Cut()
		defer p.Close()
		return d.leads(t)
	})
	for _, b := range blows {
		runTrials(t, b.String(), share, func(t *testing.T, n int) (leads []time.Duration) {
			m := c.find(t, b.role)
			d := prepareDuels(t, c.newSpace(), n, m.Addr(), c.hostsBut(m))
			c.during(t, b.fault, func() { leads = d.leads(t) }, m)
			return leads
		})
	}
}

// runTrials repeats batch until it has n results, as a hold that was lost before the cut is no trial.
func runTrials(t *testing.T, name string, n int, batch func(t *testing.T, n int) []time.Duration) {
	t.Run(name, func(t *testing.T) {
		var leads []time.Duration
		eventually(t, func() error {
			if leads = append(leads, batch(t, n-len(leads))...); len(leads) < n {
				return errors.New("holds are lost without a fault")
			}
			return nil
		})
		slices.Sort(leads)
		late, _ := slices.BinarySearch(leads, 1)
		t.Logf("told first in %d of %d trials, by %v to %v", n-late, n, leads[0].Round(time.Millisecond), leads[n-1].Round(time.Millisecond))
		if late > 0 {
			t.Error("a rival acquired before the holder was told")
		}
	})
}

// A duel is a holder with a session of its own, and a rival that waits for its lock.
type duel struct {
	holder         *coord.Client
	hold           *lock.Hold
	told, acquired chan time.Time
	rivalErr       error
}

type duels []*duel

func prepareDuels(t *testing.T, s space, n int, holderHost string, rivalHosts []string) (all duels) {
	rival := s.open(t, defaultTTL, rivalHosts...)
	for i := range n {
		path := fmt.Sprint("/locks/", i)
		d := &duel{holder: s.open(t, holderTTL, holderHost), told: make(chan time.Time, 1), acquired: make(chan time.Time, 1)}
		var err error
		d.hold, err = lock.NewMutex(d.holder, path).Acquire(patient(t))
		must(t, err)
		context.AfterFunc(d.hold.Context(), func() { d.told <- time.Now() })
		ctx := patient(t)
		go func() {
			_, d.rivalErr = lock.NewMutex(rival, path).Acquire(ctx)
			d.acquired <- time.Now()
		}()
		eventually(t, func() error {
			line, err := rival.Children(ctx, path)
			if err == nil && len(line) < 2 && d.hold.Err() == nil {
				return errors.New("the rival is not in line")
			}
			return err
		})
		all = append(all, d)
	}
	return slices.DeleteFunc(all, func(d *duel) bool { return d.hold.Err() != nil })
}

// leads returns how long before its rival acquired each holder was told.
func (all duels) leads(t *testing.T) (leads []time.Duration) {
	for _, d := range all {
		acquired := <-d.acquired
		must(t, d.rivalErr)
		go d.holder.Close() // each would wait a second for its server
		leads = append(leads, acquired.Sub(<-d.told))
		if cause := context.Cause(d.hold.Context()); !errors.Is(cause, coord.ErrSessionLost) {
			t.Errorf("the hold ended with %v", cause)
		}
	}
	return leads
}
