package coord_test

import (
	"testing"
	"time"

	"github.com/quorate-go/quorate/coord"
)

func TestExponentialBackoffDoublesUpToItsCap(t *testing.T) {
	policy := coord.ExponentialBackoff(time.Second, 10*time.Second)
	for failures, most := range map[int]time.Duration{1: 1, 2: 2, 4: 8, 5: 10, 64: 10, 1 << 30: 10} {
		most *= time.Second
		if wait, again := policy(failures); !again || wait > most || wait < most/2 {
			t.Errorf("after %d failures: got %v, %t; want %v to %v", failures, wait, again, most/2, most)
		}
	}
}

func TestRetryNTimesStops(t *testing.T) {
	policy := coord.RetryNTimes(2, time.Second)
	for failures, want := range map[int]bool{1: true, 2: true, 3: false} {
		if wait, again := policy(failures); again != want || wait != time.Second {
			t.Errorf("after %d failures: got %v, %t; want 1s, %t", failures, wait, again, want)
		}
	}
}
