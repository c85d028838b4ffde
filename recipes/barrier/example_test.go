package barrier_test

import (
	"context"
	"fmt"
	"sync"

	_ "github.com/quorate-go/quorate/backends/memory"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/barrier"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func ExampleGate() {
	ctx := context.Background()
	c := must(coord.Open(ctx, "mem://gate"))
	defer c.Close()

	migrated := barrier.NewGate(c, "/gates/migration")
	if err := migrated.Shut(ctx); err != nil {
		panic(err)
	}
	var workers sync.WaitGroup
	workers.Go(func() { fmt.Println("serving", migrated.Wait(ctx)) })

	fmt.Println("migrating")
	if err := migrated.Open(ctx); err != nil {
		panic(err)
	}
	workers.Wait()
	// Output:
	// migrating
	// serving <nil>
}

func ExampleDouble() {
	ctx := context.Background()
	c := must(coord.Open(ctx, "mem://double"))
	defer c.Close()

	step := barrier.NewDouble(c, "/barriers/step", 2)
	var workers sync.WaitGroup
	for range 2 {
		workers.Go(func() {
			for round := range 2 {
				member := must(step.Enter(ctx))
				fmt.Println("round", round)
				if err := member.Leave(ctx); err != nil {
					panic(err)
				}
			}
		})
	}
	workers.Wait()
	// Output:
	// round 0
	// round 0
	// round 1
	// round 1
}
