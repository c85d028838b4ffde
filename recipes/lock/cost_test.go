package lock_test

import (
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/quorate-go/quorate/backends/memory"
	"github.com/quorate-go/quorate/coord/driver"
	"github.com/quorate-go/quorate/internal/faults"
	"github.com/quorate-go/quorate/recipes/lock"
)

// settledCalls counts the calls on links once all is quiet.
func settledCalls(links []*faults.Link, methods ...faults.Method) (n int) {
	synctest.Wait()
	for _, link := range links {
		n += link.Calls(methods...)
	}
	return n
}

func TestALockWithNoRivalIsTwoCommitsAndNothingElse(t *testing.T) {
	bubble(t, func(t *testing.T, cluster *memory.Cluster) {
		c, link := openFaulty(t, cluster)
		check(must(lock.NewMutex(c, "/l").Acquire(t.Context())).Release(t.Context()))
		time.Sleep(time.Minute)
		if commits, others := link.Calls(faults.Commit), link.Calls(faults.Read, faults.Watch); commits != 2 || others != 0 {
			t.Errorf("got %d commits and %d reads or watches, want 2 and 0", commits, others)
		}
	})
}

func TestALongLineCostsNothingIdleAndLittleForEachRelease(t *testing.T) {
	t.Run("listings preferred", func(t *testing.T) { testLongLine(t, time.Second, func(*faults.Link) {}) })
	t.Run("watches preferred", func(t *testing.T) { testLongLine(t, 6*time.Second, (*faults.Link).PreferWatch) })
}

func testLongLine(t *testing.T, settling time.Duration, prepare func(*faults.Link)) {
	bubble(t, func(t *testing.T, cluster *memory.Cluster) {
		const clients = 200
		var links []*faults.Link
		var line []<-chan *lock.Hold
		for range clients {
			c, link := openFaulty(t, cluster)
			prepare(link)
			links, line = append(links, link), append(line, queue(t.Context(), lock.NewMutex(c, "/l")))
		}
		all := []faults.Method{faults.Read, faults.Commit, faults.Watch, faults.Update}
		time.Sleep(settling) // the holder starts to watch its entry, and kept watches end
		before := settledCalls(links, all...)
		time.Sleep(time.Minute)
		if idle := settledCalls(links, all...) - before; idle != 0 {
			t.Errorf("idle clients made %d calls besides their renewals", idle)
		}

		before = settledCalls(links, faults.Update)
		for _, next := range line {
			check((<-next).Release(t.Context()))
			synctest.Wait()
		}
		if updates := settledCalls(links, faults.Update) - before; updates > 5*clients {
			t.Errorf("%d releases caused %d updates of watches, want at most 5 each", clients, updates)
		}
	})
}

func TestAReleaseWakesOnlyTheNextWaiter(t *testing.T) {
	runtime.SetBlockProfileRate(1)
	defer runtime.SetBlockProfileRate(0)
	bubble(t, func(t *testing.T, cluster *memory.Cluster) {
		const waiters = 300
		c, _ := openFaulty(t, cluster)
		var line []<-chan *lock.Hold
		for range 1 + waiters {
			line = append(line, queue(t.Context(), lock.NewMutex(c, "/l")))
		}
		before := wakesInAcquire()
		for _, next := range line {
			check((<-next).Release(t.Context()))
			synctest.Wait()
		}
		if wakes := wakesInAcquire() - before; wakes < waiters/2 || wakes > 3*waiters {
			t.Errorf("%d waiters woke %d times, want about once each", waiters, wakes)
		}
	})
}

// wakesInAcquire counts the times that a goroutine has blocked in Acquire and woken.
func wakesInAcquire() (wakes int64) {
	n, _ := runtime.BlockProfile(nil)
	records := make([]runtime.BlockProfileRecord, 2*n)
	n, _ = runtime.BlockProfile(records)
	for _, record := range records[:n] {
		if slices.ContainsFunc(record.Stack(), func(pc uintptr) bool {
			return strings.HasSuffix(runtime.FuncForPC(pc-1).Name(), ".Acquire")
		}) {
			wakes += record.Count
		}
	}
	return wakes
}

// openAdvised returns a client that has taken the lock /l on a backend that prefers watches.
func openAdvised(t *testing.T, cluster *memory.Cluster) (*lock.Mutex, *faults.Link) {
	c, link := openFaulty(t, cluster)
	link.PreferWatch()
	m := lock.NewMutex(c, "/l")
	takeTurns(t, m, 2)
	return m, link
}

func takeTurns(t *testing.T, m *lock.Mutex, turns int) {
	for range turns {
		check(must(m.Acquire(t.Context())).Release(t.Context()))
	}
	synctest.Wait()
}

func TestABusyLockKeepsOneWatchInPlaceOfListingsIfAdvised(t *testing.T) {
	bubble(t, func(t *testing.T, cluster *memory.Cluster) {
		m, link := openAdvised(t, cluster)
		listed := link.On(func(c faults.Call) bool {
			return slices.ContainsFunc(c.Ops, func(op driver.Op) bool { return op.List })
		}, faults.Before(func() {}))
		for range 100 {
			takeTurns(t, m, 1)
			time.Sleep(time.Second)
		}
		if watches, reads := link.Calls(faults.Watch), link.Calls(faults.Read); watches != 1 || reads != 0 || len(listed) > 0 {
			t.Errorf("got %d watches, %d reads and %d listed creates, want 1, 0 and 0", watches, reads, len(listed))
		}
		time.Sleep(5 * time.Second)
		if open := link.InFlight(faults.Watch); open != 0 {
			t.Errorf("an idle client has %d watches", open)
		}
	})
}

func TestAKeptWatchEndsWhenOnlyOthersUseTheLock(t *testing.T) {
	bubble(t, func(t *testing.T, cluster *memory.Cluster) {
		_, link := openAdvised(t, cluster)
		rival := lock.NewMutex(open(t, cluster), "/l")
		for range 100 {
			h := must(rival.Acquire(t.Context()))
			synctest.Wait()
			check(h.Release(t.Context()))
		}
		if synctest.Wait(); link.InFlight(faults.Watch) != 0 {
			t.Error("the client still hears of every turn of its rival")
		}
	})
}

func TestAKeptWatchLetsNobodyPastARival(t *testing.T) {
	bubble(t, func(t *testing.T, cluster *memory.Cluster) {
		m, _ := openAdvised(t, cluster)
		h := must(lock.NewMutex(open(t, cluster), "/l").Acquire(t.Context()))
		held := queue(t.Context(), m)
		time.Sleep(time.Minute) // the waiter outlasts the reason for keeping the watch
		wantWaiting(t, held)
		check(h.Release(t.Context()))
		check((<-held).Release(t.Context()))
	})
}

func TestAFreeLockIsTakenWhileItsKeptWatchIsBroken(t *testing.T) {
	bubble(t, func(t *testing.T, cluster *memory.Cluster) {
		m, link := openAdvised(t, cluster)
		for range 100 {
			link.On(faults.Is(faults.Watch), faults.LoseRequest)
		}
		link.Reset()
		synctest.Wait()
		began := time.Now()
		if takeTurns(t, m, 10); time.Since(began) > 0 {
			t.Errorf("the acquires waited %v for the watch", time.Since(began))
		}
	})
}
