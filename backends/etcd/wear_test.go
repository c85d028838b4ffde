package etcd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/quorate-go/quorate/conformance/servers"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/coord/driver"
	"github.com/quorate-go/quorate/internal/faults"
	"github.com/quorate-go/quorate/recipes/lock"
)

func TestAWatchIsAdvisedOnlyWhereListingsRepeat(t *testing.T) {
	f := newFixture(t)
	s := f.open()
	join := func(line string, n int) driver.Op {
		return driver.Op{Kind: driver.Create, Path: fmt.Sprint(f.ns, line, "/", n), Sequential: true, List: true}
	}
	for n := 1; n <= wornAfter; n++ {
		results := f.commit(s, join("/busy", n), join(fmt.Sprint("/once", n), n))
		if results[0].PreferWatch != (n == wornAfter) || results[1].PreferWatch {
			t.Fatalf("listing %d: the advice is %v for the busy line and %v for a new one", n, results[0].PreferWatch, results[1].PreferWatch)
		}
	}
}

func TestABusyLockStopsListingAndStaysExclusiveThroughCompactions(t *testing.T) {
	const clients, turns = 3, 3 * wornAfter
	f := newFixture(t, servers.WithMembers(1)) // its own, to compact
	var inside, listings atomic.Int64
	var group errgroup.Group
	for range clients {
		link := faults.New(Open)
		link.Otherwise(func(call faults.Call) faults.Fault {
			if slices.ContainsFunc(call.Ops, func(op driver.Op) bool { return op.List }) {
				listings.Add(1)
			}
			return faults.Before(func() {})
		})
		c := must(coord.Open(f.ctx, f.server.URL()+f.ns, coord.WithDriver(link.Open)))
		defer c.Close()
		group.Go(func() (err error) {
			for turn := 1; turn <= turns && err == nil; turn++ {
				err = lock.NewMutex(c, "/l").Do(f.ctx, func(ctx context.Context, _ *lock.Hold) error {
					defer inside.Add(-1)
					if inside.Add(1) > 1 {
						return errors.New("two holders")
					}
					reply, err := f.native.Put(ctx, f.ns+"/work", "")
					if err == nil && turn%50 == 0 {
						_, err = f.native.Compact(ctx, reply.Header.Revision)
					}
					return err
				})
			}
			return err
		})
	}
	f.check(group.Wait())
	if n := listings.Load(); n > clients*turns/2 {
		t.Errorf("%d of %d acquires listed the line", n, clients*turns)
	}
}

func TestWearForgetsNamesUsedOnceAndNotBusyOnes(t *testing.T) {
	var w wear
	advised := 0
	for n := range 100 * maxParents {
		w.note(fmt.Sprint("/once/", n))
		if n%100 == 0 && w.note("/busy") {
			advised++
		}
		if len(w.listings) > maxParents {
			t.Fatalf("%d parents are counted", len(w.listings))
		}
	}
	if advised == 0 {
		t.Error("the busy parent was forgotten")
	}
}
