package group_test

import (
	"context"
	"errors"
	"fmt"

	_ "github.com/quorate-go/quorate/backends/memory"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/group"
)

func Example() {
	ctx := context.Background()
	c := must(coord.Open(ctx, "mem://group"))
	defer c.Close()

	type worker struct{ Zone string }
	workers := group.New[worker](c, "/groups/workers")
	first := must(workers.Join(ctx, "w1", worker{Zone: "east"}))
	defer first.Close()
	second := must(workers.Join(ctx, "w2", worker{Zone: "west"}))
	defer second.Close()

	view := must(workers.View(ctx))
	defer view.Close()
	for _, member := range view.Members() {
		fmt.Println(member.ID, member.Payload.Zone)
	}
	// Output:
	// w1 east
	// w2 west
}

func ExampleGroup_Watch() {
	ctx := context.Background()
	c := must(coord.Open(ctx, "mem://group-watch"))
	defer c.Close()

	workers := group.New[string](c, "/groups/workers")
	me := must(workers.Join(ctx, "w1", "ready"))
	for members, err := range workers.Watch(ctx) {
		check(err)
		fmt.Println("members:", len(members))
		if len(members) == 0 {
			break
		}
		check(me.Leave(ctx))
	}
	// Output:
	// members: 1
	// members: 0
}

func ExampleKeep() {
	ctx := context.Background()
	c := must(coord.Open(ctx, "mem://group-keep"))
	defer c.Close()

	node := must(group.Keep(ctx, c, "/agents/web-1", []byte("starting")))
	defer node.Close()
	check(node.Set(ctx, []byte("ready")))
	fmt.Printf("%s\n", must(c.Get(ctx, node.Path())).Data)

	_, err := group.Keep(ctx, c, "/agents/web-1", nil, group.WithPatience(0))
	fmt.Println("taken:", errors.Is(err, coord.ErrExists))
	// Output:
	// ready
	// taken: true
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
