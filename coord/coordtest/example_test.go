package coordtest_test

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/quorate-go/quorate/coord/coordtest"
	"github.com/quorate-go/quorate/recipes/lock"
)

func Example() {
	// In your own code this is func TestWorkerStops(t *testing.T).
	_ = func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			cluster := coordtest.New(t)
			c := cluster.Client()

			err := lock.NewMutex(c, "/locks/job").Do(t.Context(), func(ctx context.Context, _ *lock.Hold) error {
				cluster.Cut(c)
				<-ctx.Done() // twelve seconds on the bubble's clock
				return nil
			})
			if err == nil {
				t.Error("the lock was lost, and Do did not say so")
			}
		})
	}
}
