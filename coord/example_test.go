package coord_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	_ "github.com/quorate-go/quorate/backends/memory"
	"github.com/quorate-go/quorate/coord"
)

// open returns a client of an empty store.
func open() (context.Context, *coord.Client) {
	ctx := context.Background()
	return ctx, must(coord.Open(ctx, fmt.Sprintf("mem://example%d/myapp", time.Now().UnixNano())))
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func ExampleOpen() {
	ctx := context.Background()
	// Or "zk://h1:2181,h2/myapp", "etcd://h1/myapp" or "consul://h1/myapp".
	c, err := coord.Open(ctx, "mem://example/myapp?ttl=10s",
		coord.WithRetry(coord.ExponentialBackoff(50*time.Millisecond, time.Second).AtMost(5)))
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()

	fmt.Println(c.Namespace(), c.State())
	// Output: /myapp connected
}

func ExampleClient_Set() {
	ctx, c := open()
	defer c.Close()
	must(c.Create(ctx, "/flags/dark-mode", []byte("off")))

	node := must(c.Get(ctx, "/flags/dark-mode"))
	_, first := c.Set(ctx, node.Path, []byte("on"), node.Version)
	_, second := c.Set(ctx, node.Path, []byte("auto"), node.Version)
	fmt.Println(first)
	fmt.Println(second)
	// Output:
	// <nil>
	// set "/flags/dark-mode": node has another version
}

func ExampleClient_Commit() {
	ctx, c := open()
	defer c.Close()
	job := must(c.Create(ctx, "/todo/report", []byte("Q3")))

	must(c.Commit(ctx,
		coord.DeleteOp(job.Path, job.Version),
		coord.CreateOp("/done/report", []byte("Q3")),
	))
	fmt.Println(must(c.Children(ctx, "/todo")), must(c.Children(ctx, "/done")))
	// Output: [] [report]
}

func ExampleClient_List() {
	ctx, c := open()
	defer c.Close()
	must(c.Put(ctx, "/regions/eu/paris", []byte("up")))

	for _, node := range must(c.List(ctx, "/regions", coord.Subtree)) {
		fmt.Printf("%s %q directory=%t\n", node.Path, node.Data, node.Dir)
	}
	// Output:
	// /regions "" directory=true
	// /regions/eu "" directory=true
	// /regions/eu/paris "up" directory=false
}

func ExampleClient_DeleteAll() {
	ctx, c := open()
	defer c.Close()
	must(c.Put(ctx, "/tmp", nil))
	must(c.Put(ctx, "/tmp/a/b", nil))

	fmt.Println(c.Delete(ctx, "/tmp", coord.AnyVersion))
	fmt.Println(c.DeleteAll(ctx, "/tmp"))
	// Output:
	// delete "/tmp": node has children
	// <nil>
}

func ExampleClient_Sub() {
	ctx, c := open()
	defer c.Close()

	billing := must(c.Sub("/billing"))
	must(billing.Put(ctx, "/currency", []byte("EUR")))
	fmt.Println(must(c.Exists(ctx, "/billing/currency")))
	// Output: true
}

func ExampleClient_Watch() {
	ctx, c := open()
	defer c.Close()
	must(c.Put(ctx, "/workers/a", []byte("idle")))

	for update, err := range c.Watch(ctx, "/workers", coord.Children) {
		if err != nil {
			log.Print(err)
			return
		}
		change := update.Changes[0]
		if change.New == nil {
			fmt.Println("removed", change.Path())
			break
		}
		fmt.Printf("%s is %s\n", change.Path(), change.New.Data)
		_ = c.Delete(ctx, "/workers/a", coord.AnyVersion)
	}
	// Output:
	// /workers/a is idle
	// removed /workers/a
}

func ExampleClient_States() {
	ctx, c := open()
	for state := range c.States(ctx) {
		fmt.Println(state)
		_ = c.Close()
	}
	// Output:
	// connected
	// closed
}

func ExampleClient_Claim() {
	ctx, c := open()
	defer c.Close()

	claim, _, err := c.Claim(ctx, "/owners/printer", []byte("desk 4"))
	if err != nil {
		log.Print(err)
		return
	}
	_ = claim.Release(ctx)
	_, err = c.Commit(ctx, claim.Guard(), coord.CreateOp("/printed/memo", nil))
	fmt.Println(errors.Is(err, coord.ErrFenced))
	// Output: true
}

func ExampleWithObserver() {
	ctx := context.Background()
	c := must(coord.Open(ctx, "mem://observed", coord.WithObserver(
		func(ctx context.Context, activity, _ string) (context.Context, func(error)) {
			return ctx, func(err error) {
				if activity == "get" {
					fmt.Println(err)
				}
			}
		})))
	defer c.Close()

	_, _ = c.Get(ctx, "/missing")
	// Output: get "/missing": node does not exist
}
