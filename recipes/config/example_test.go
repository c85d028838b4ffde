package config_test

import (
	"context"
	"errors"
	"fmt"

	_ "github.com/quorate-go/quorate/backends/memory"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/config"
	"github.com/quorate-go/quorate/recipes/lock"
)

type Limits struct{ Rate int }

func (l Limits) Check() error {
	if l.Rate <= 0 {
		return errors.New("the rate must be positive")
	}
	return nil
}

func Example() {
	ctx := context.Background()
	c := must(coord.Open(ctx, "mem://config"))
	defer c.Close()

	limits := must(config.Open(ctx, c, "/config/limits",
		config.WithDefault(Limits{Rate: 100}), config.WithValidator(Limits.Check)))
	defer limits.Close()
	fmt.Println(limits.Load().Rate)

	check(limits.Set(ctx, Limits{Rate: 250}))
	fmt.Println(limits.Load().Rate)
	// Output:
	// 100
	// 250
}

func ExampleValue_Watch() {
	ctx := context.Background()
	c := must(coord.Open(ctx, "mem://config-watch"))
	defer c.Close()
	must(c.Put(ctx, "/limits", []byte(`{"Rate": 100}`)))

	limits := must(config.Open(ctx, c, "/limits", config.WithValidator(Limits.Check)))
	defer limits.Close()
	for state, err := range limits.Watch(ctx) {
		check(err)
		fmt.Println(state.Value.Rate, state.Err)
		if state.Err != nil {
			break
		}
		must(c.Put(ctx, "/limits", []byte(`{"Rate": -1}`)))
	}
	// Output:
	// 100 <nil>
	// 100 reload config "/limits": invalid value: the rate must be positive
}

func ExampleValue_Set_guarded() {
	ctx := context.Background()
	c := must(coord.Open(ctx, "mem://config-guarded"))
	defer c.Close()
	limits := must(config.Open(ctx, c, "/limits", config.WithDefault(Limits{Rate: 100})))
	defer limits.Close()

	hold := must(lock.NewMutex(c, "/locks/tuner").Acquire(ctx))
	check(limits.Set(ctx, Limits{Rate: 250}, hold.Guard()))
	check(hold.Release(ctx))

	err := limits.Set(ctx, Limits{Rate: 1}, hold.Guard())
	fmt.Println(limits.Load().Rate, errors.Is(err, coord.ErrFenced))
	// Output: 250 true
}

func ExampleSharedCount() {
	ctx := context.Background()
	c := must(coord.Open(ctx, "mem://config-count"))
	defer c.Close()

	count := must(config.Open(ctx, c, "/replicas", config.WithCodec(config.SharedCount()), config.WithDefault[int32](3)))
	defer count.Close()

	seen := count.State()
	must(count.Update(ctx, func(n int32) (int32, error) { return n + 1, nil }))
	err := count.CompareAndSet(ctx, seen.Version, 9)
	fmt.Println(count.Load(), errors.Is(err, coord.ErrConflict))
	// Output: 4 true
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
