package once_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/quorate-go/quorate/coord/coordtest"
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
