package once_test

import (
	"context"
	"errors"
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

func ExampleRunner_atMostOnce() {
	ctx := context.Background()
	c := must(coord.Open(ctx, "mem://at-most-once"))
	defer c.Close()

	charge := once.New(c, "/jobs/charge", once.AtMostOnce, once.WithHorizon(7*24*time.Hour))
	placed := time.Now()
	for range 2 {
		fmt.Println(charge.Do(ctx, "order 42", placed, func(context.Context) error {
			return errors.New("no word from the bank")
		}))
	}
	// Output:
	// true no word from the bank
	// false <nil>
}
