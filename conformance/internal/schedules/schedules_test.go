package schedules

import (
	"context"
	"fmt"
	"runtime"
	"runtime/pprof"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/quorate-go/quorate/conformance/internal/effort"
)

const (
	usualRuns = 2_000
	shortRuns = 200
	longRuns  = 50_000
	// A seed fixes the cast, the plans and the odds. It does not fix the order of
	// goroutines or the client's own jitter, so a rerun takes many tries.
	reruns = 3_000
)

func TestSchedules(t *testing.T) {
	first, rerun := effort.GivenSeed(t)
	runs, stride := uint64(usualRuns), uint64(1)
	switch {
	case rerun:
		runs, stride = reruns, 0
	case effort.Long():
		first, runs = effort.Seed(t), longRuns
	case testing.Short():
		runs = shortRuns
	}
	var begun atomic.Uint64
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for n := begun.Add(1); n <= runs && !t.Failed(); n = begun.Add(1) {
				runSchedule(t, first+(n-1)*stride)
			}
		})
	}
	workers.Wait()
	t.Logf("began %d schedules", min(begun.Load(), runs))
}

func runSchedule(t *testing.T, seed uint64) {
	var j journal
	defer func() {
		if r := recover(); r != nil {
			j.failures = append(j.failures, fmt.Sprintf("no goroutine outlives Close: %v\n%s", r, stacksOf(seed)))
		}
		if len(j.failures) > 0 {
			t.Errorf("%s\nseed %d failed; to run it again:\n\t%s=%d go test ./conformance/internal/schedules",
				&j, seed, effort.SeedVariable, seed)
		}
	}()
	// The label finds the goroutines of a schedule that is stuck.
	pprof.Do(context.Background(), pprof.Labels("seed", fmt.Sprint(seed)), func(context.Context) {
		synctest.Test(t, func(*testing.T) { newWorld(seed, &j).run() })
	})
}
