package once_test

import (
	"context"
	"fmt"
	"time"

	_ "github.com/quorate-go/quorate/backends/memory"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/once"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func ExampleRunner() {
	ctx := context.Background()
	c := must(coord.Open(ctx, "mem://once"))
	defer c.Close()

	report := once.New(c, "/jobs/report", once.AtLeastOnce)
	tick := time.Now().UTC().Truncate(time.Hour)
	for range 2 { // as two replicas would
		fmt.Println(report.Do(ctx, tick.Format(time.RFC3339), tick, func(context.Context) error {
			fmt.Println("reporting")
			return nil
		}))
	}
	// Output:
	// reporting
	// true <nil>
	// false <nil>
}
