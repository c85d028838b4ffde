// Takeover shows three workers contending for one lock. The first holder is cut
// off from the server and told so, and the next takes over with a higher token.
//
//	go run ./examples/takeover [URL]
//
// The URL defaults to an in-memory store. Try zk://localhost/demo?ttl=4s,
// etcd://localhost/demo?ttl=4s or consul://localhost/demo?ttl=10s.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	_ "github.com/quorate-go/quorate/backends/all"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/lock"
)

func main() {
	url := "mem://demo?ttl=2s"
	if len(os.Args) > 1 {
		url = os.Args[1]
	}
	if err := run(context.Background(), url, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "takeover:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, url string, out io.Writer) error {
	var someoneWasCut atomic.Bool
	workers, ctx := errgroup.WithContext(ctx)
	output := log.New(out, "", log.Ltime|log.Lmicroseconds)
	for _, name := range []string{"worker 1", "worker 2", "worker 3"} {
		workers.Go(func() error {
			var cable cable
			c, err := coord.Open(ctx, url, coord.WithDriver(cable.open))
			if err != nil {
				return err
			}
			defer c.Close()

			mutex := lock.NewMutex(c, "/locks/billing", lock.WithLabel(name))
			err = mutex.Do(ctx, func(ctx context.Context, h *lock.Hold) error {
				output.Printf("%s holds the lock with token %d", name, h.Token())
				if someoneWasCut.Swap(true) {
					output.Printf("%s finishes its work and releases the lock", name)
					return nil
				}
				output.Printf("%s is cut off from the server", name)
				cable.cut.Store(true)
				<-ctx.Done()
				output.Printf("%s is told to stop: %v", name, context.Cause(ctx))
				return nil
			})
			if errors.Is(err, coord.ErrSessionLost) {
				return nil // as it was told
			}
			return err
		})
	}
	return workers.Wait()
}
