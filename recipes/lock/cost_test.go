package lock_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/quorate-go/quorate/backends/memory"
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
	bubble(t, func(t *testing.T, cluster *memory.Cluster) {
		const clients = 200
		var links []*faults.Link
		var line []<-chan *lock.Hold
		for range clients {
			c, link := openFaulty(t, cluster)
			links, line = append(links, link), append(line, queue(t.Context(), lock.NewMutex(c, "/l")))
		}
		all := []faults.Method{faults.Read, faults.Commit, faults.Watch, faults.Update}
		time.Sleep(time.Second) // the holder starts to watch its entry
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
