package growth

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/lock"
)

func (f *fixture) useNames(c *coord.Client, prefix string, n int) {
	f.Helper()
	f.each(n, 64, func(i int) error {
		hold, err := lock.NewMutex(c, fmt.Sprintf("/locks/%s-%d", prefix, i)).Acquire(f.ctx)
		if err != nil {
			return err
		}
		return hold.Release(f.ctx)
	})
}

func namesUsedOnce(f *fixture) {
	c := f.open()
	f.useNames(c, "warm", 1500)
	before := f.baseline(1, 0)
	began := time.Now()
	f.useNames(c, "once", scaled(100_000))
	f.Logf("%d names took %v", scaled(100_000), time.Since(began).Round(time.Second))
	f.returnsTo(before)
}

func cancelledWaits(f *fixture) {
	const locks = 25
	holder, waiter := f.open(), f.open()
	cancelWaits := func(n int) {
		holds := make([]*lock.Hold, locks)
		f.each(locks, locks, func(i int) (err error) {
			holds[i], err = lock.NewMutex(holder, fmt.Sprint("/locks/", i)).Acquire(f.ctx)
			return err
		})
		f.each(n, locks, func(i int) error { return f.cancelWait(waiter, fmt.Sprint("/locks/", i%locks)) })
		f.each(locks, locks, func(i int) error { return errors.Join(holds[i].Err(), holds[i].Release(f.ctx)) })
	}
	cancelWaits(4 * locks)
	before := f.baseline(2, 0)
	cancelWaits(scaled(10_000))
	f.returnsTo(before)
}

// cancelWait joins the line of a held lock, and gives up once the server has its entry.
func (f *fixture) cancelWait(c *coord.Client, path string) error {
	awaitLine := func(length int) error {
		for {
			if names, err := c.Children(f.ctx, path); err != nil || len(names) == length {
				return err
			}
			time.Sleep(time.Millisecond) // a watch would share the waiter's, and keep it open
		}
	}
	if err := awaitLine(1); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(f.ctx)
	outcome := make(chan error)
	go func() {
		_, err := lock.NewMutex(c, path).Acquire(ctx)
		outcome <- err
	}()
	joinErr := awaitLine(2)
	cancel()
	if err := <-outcome; !errors.Is(err, context.Canceled) {
		return errors.Join(errors.New("a cancelled wait did not end with its context's error"), err)
	}
	return joinErr
}

// Two clients go over the same names again and again, so that the directories
// of released locks are being removed as they are acquired anew.
func acquireRacesCleanUp(f *fixture) {
	const names, rounds = 250, 4
	clients := []*coord.Client{f.open(), f.open()}
	var tokens [names]atomic.Int64
	for round := range rounds {
		f.each(2*names, 32, func(i int) error {
			name := i / 2
			return lock.NewMutex(clients[i%2], fmt.Sprint("/locks/", name)).Do(f.ctx, func(_ context.Context, h *lock.Hold) error {
				if last := tokens[name].Swap(h.Token()); last >= h.Token() {
					return fmt.Errorf("lock %d gave token %d after %d", name, h.Token(), last)
				}
				return nil
			})
		})
		if round%2 == 1 { // the next round starts with every directory gone
			f.eventually(func() error { return f.checkNodes(baseline{sessions: len(clients)}) })
		}
	}
}
