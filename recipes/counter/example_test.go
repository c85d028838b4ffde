package counter_test

import (
	"context"
	"fmt"

	_ "github.com/quorate-go/quorate/backends/memory"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/counter"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func ExampleCounter() {
	ctx := context.Background()
	c := must(coord.Open(ctx, "mem://counter"))
	defer c.Close()

	requests := counter.New(c, "/counters/requests")
	fmt.Println(requests.Add(ctx, 5))
	fmt.Println(requests.CompareAndSet(ctx, 5, 0))
	// Output:
	// 5 <nil>
	// true <nil>
}

func ExampleValue() {
	ctx := context.Background()
	c := must(coord.Open(ctx, "mem://value"))
	defer c.Close()

	zones := counter.NewValue[[]string](c, "/zones")
	fmt.Println(zones.Update(ctx, func(old []string) ([]string, error) { return append(old, "eu-1"), nil }))
	// Output: [eu-1] <nil>
}

func ExampleIDs() {
	ctx := context.Background()
	c := must(coord.Open(ctx, "mem://ids"))
	defer c.Close()

	a := counter.NewIDs(c, "/ids/orders", counter.WithBlockSize(100))
	b := counter.NewIDs(c, "/ids/orders", counter.WithBlockSize(100))
	fmt.Println(must(a.Next(ctx)), must(b.Next(ctx)), must(a.Next(ctx)))
	// Output: 1 101 2
}
