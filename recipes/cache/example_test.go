package cache_test

import (
	"context"
	"fmt"

	_ "github.com/quorate-go/quorate/backends/memory"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/cache"
)

func Example() {
	ctx := context.Background()
	c := must(coord.Open(ctx, "mem://cache"))
	defer c.Close()
	must(c.Put(ctx, "/routes/cart", []byte("10.0.0.1")))
	must(c.Put(ctx, "/routes/search", []byte("10.0.0.2")))

	routes := must(cache.Open(ctx, c, "/routes", coord.Children))
	defer routes.Close()

	for node := range routes.All() {
		fmt.Printf("%s is at %s\n", node.Name(), node.Data)
	}
	_, found := routes.Get("/routes/admin")
	fmt.Println("admin:", found)
	// Output:
	// cart is at 10.0.0.1
	// search is at 10.0.0.2
	// admin: false
}

func ExampleCache_Events() {
	ctx := context.Background()
	c := must(coord.Open(ctx, "mem://cache-events"))
	defer c.Close()
	must(c.Put(ctx, "/mode", []byte("blue")))

	mode := must(cache.Open(ctx, c, "/mode", coord.Self))
	defer mode.Close()

	for event, err := range mode.Events(ctx) {
		check(err)
		fmt.Printf("%v %q %q\n", event.Kind, event.Old.Data, event.New.Data)
		switch event.Kind {
		case cache.Synced:
			must(c.Put(ctx, "/mode", []byte("green")))
		case cache.Updated:
			return
		}
	}
	// Output:
	// added "" "blue"
	// synced "" ""
	// updated "blue" "green"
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
