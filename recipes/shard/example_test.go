package shard_test

import (
	"context"
	"fmt"
	"log"
	"sync"

	_ "github.com/quorate-go/quorate/backends/memory"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/lock"
	"github.com/quorate-go/quorate/recipes/shard"
)

func Example() {
	ctx, stop := context.WithCancel(context.Background())
	connect := func() *coord.Client {
		c, err := coord.Open(ctx, "mem://shard-example")
		if err != nil {
			log.Fatal(err)
		}
		return c
	}
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()

	regions := []string{"africa", "america", "asia", "europe"}
	started := make(chan string, len(regions))
	deliver := func(ctx context.Context, region string, _ *lock.Hold) error {
		started <- region
		<-ctx.Done() // deliver the region's mail until then, fenced by the hold
		return nil
	}
	process := func(id string) {
		c := connect()
		defer c.Close()
		_ = shard.New(c, "/shards/mail", shard.WithID(id)).Run(ctx, regions, deliver)
	}

	running.Go(func() { process("a") })
	for range regions {
		<-started
	}
	running.Go(func() { process("b") }) // which takes half
	for range len(regions) / 2 {
		<-started
	}

	onlooker := connect()
	defer onlooker.Close()
	owners, err := shard.New(onlooker, "/shards/mail").Owners(ctx)
	if err != nil {
		log.Fatal(err)
	}
	for _, o := range owners {
		fmt.Println(o.Shard, o.Owner)
	}
	// Output:
	// africa a
	// america b
	// asia a
	// europe b
}
