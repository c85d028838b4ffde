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

func connect(url string) *coord.Client {
	c, err := coord.Open(context.Background(), url)
	if err != nil {
		log.Fatal(err)
	}
	return c
}

func Example() {
	const url = "mem://shard-example"
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()

	regions := []string{"africa", "america", "asia", "europe"}
	started := make(chan string, len(regions))
	deliver := func(ctx context.Context, region string, _ *lock.Hold) error {
		started <- region
		<-ctx.Done() // deliver the region's mail until then, fenced by the hold
		return ctx.Err()
	}
	process := func(id string) {
		c := connect(url)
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

	onlooker := connect(url)
	defer onlooker.Close()
	owners, err := shard.New(onlooker, "/shards/mail").Owners(ctx)
	if err != nil {
		fmt.Println(err)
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

func ExampleSet_Watch() {
	c := connect("mem://shard-follow-example")
	defer c.Close()
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()

	mail := shard.New(c, "/shards/mail", shard.WithID("10.0.0.7:8080"))
	running.Go(func() {
		_ = mail.Run(ctx, []string{"asia"}, func(ctx context.Context, _ string, _ *lock.Hold) error {
			<-ctx.Done()
			return nil
		})
	})

	for owners, err := range mail.Watch(ctx) {
		if err != nil {
			fmt.Println(err)
		} else if len(owners) > 0 && owners[0].Owner != "" {
			fmt.Println(owners[0].Shard, "is at", owners[0].Owner)
			break
		}
	}
	// Output: asia is at 10.0.0.7:8080
}
