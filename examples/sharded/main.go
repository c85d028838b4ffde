// Sharded spreads the order books of six regions over gRPC workers that come and
// go. The owner of a region registers under the region's name, so a client dials
// that name and need not know who has it.
//
//	go run ./examples/sharded [URL]
//
// The URL defaults to an in-memory store. Try zk://localhost/demo,
// etcd://localhost/demo or consul://localhost/demo.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/sync/errgroup"

	_ "github.com/quorate-go/quorate/backends/all"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/shard"
)

const (
	root         = "/sharded"
	shardsPath   = root + "/shards"
	servicesPath = root + "/services"
	ordersPath   = root + "/orders"
)

var regions = []string{"africa", "america", "arabia", "asia", "europe", "oceania"}

func main() {
	url := "mem://demo"
	if len(os.Args) > 1 {
		url = os.Args[1]
	}
	if err := run(context.Background(), url, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "sharded:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, url string, out io.Writer) error {
	processes, ctx := errgroup.WithContext(ctx)
	start := func(name string) (stop func()) {
		ctx, stop := context.WithCancel(ctx)
		processes.Go(func() error {
			if err := work(ctx, url, name); !errors.Is(err, context.Canceled) {
				return err
			}
			return nil
		})
		return stop
	}
	processes.Go(func() error { return perform(ctx, url, out, start) })
	return processes.Wait()
}

// perform starts and stops workers, and places an order in each region after each change.
func perform(ctx context.Context, url string, out io.Writer, start func(name string) (stop func())) error {
	c, err := coord.Open(ctx, url)
	if err != nil {
		return err
	}
	defer c.Close()
	if err := c.DeleteAll(ctx, ordersPath); err != nil { // those of an earlier run
		return err
	}
	books, err := dial(c)
	if err != nil {
		return err
	}
	defer books.close()

	stops := map[string]func(){}
	defer func() {
		for _, stop := range stops {
			stop()
		}
	}()
	for round, change := range []struct{ joins, leaves string }{{joins: "red"}, {joins: "green"}, {joins: "blue"}, {leaves: "red"}} {
		if change.joins != "" {
			fmt.Fprintf(out, "%-13s", change.joins+" joins:")
			stops[change.joins] = start(change.joins)
		} else {
			fmt.Fprintf(out, "%-13s", change.leaves+" leaves:")
			stops[change.leaves]()
			delete(stops, change.leaves)
		}
		if err := awaitSettled(ctx, shard.New(c, shardsPath), len(stops)); err != nil {
			return err
		}
		for _, region := range regions {
			worker, err := callPlace(ctx, books[region], region, fmt.Sprint("order-", round))
			if err != nil {
				return err
			}
			fmt.Fprintf(out, " %s=%-5s", region, worker)
		}
		fmt.Fprintln(out)
	}
	return nil
}

// awaitSettled only makes the output tidy: an order placed during a move waits for the new owner.
func awaitSettled(ctx context.Context, set *shard.Set, workers int) error {
	for owners, err := range set.Watch(ctx) {
		if err != nil {
			return err
		}
		owning, settled := map[string]bool{}, true
		for _, o := range owners {
			owning[o.Owner] = true
			settled = settled && o.Owner == o.Planned
		}
		if settled && len(owning) == workers {
			break
		}
	}
	return nil
}
