// Flashsale sells five tickets to a crowd, through tills that share a lock. One
// till freezes in the middle of a sale and loses the lock. When it wakes it
// still means to sell, and only its fencing token keeps the count right.
//
//	go run ./examples/flashsale [URL]
//
// The URL defaults to an in-memory store. Try zk://localhost/demo,
// etcd://localhost/demo or consul://localhost/demo.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"

	"golang.org/x/sync/errgroup"

	_ "github.com/quorate-go/quorate/backends/all"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/lock"
)

const lockPath = "/flashsale/tickets"

func main() {
	url := "mem://demo"
	if len(os.Args) > 1 {
		url = os.Args[1]
	}
	if err := run(context.Background(), url, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "flashsale:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, url string, out io.Writer) error {
	s := sale{url: url, stock: &stock{left: 5}, output: log.New(out, "", 0)}
	err := s.serve(ctx, "ann", func(token int64) error {
		s.output.Printf("ann's till freezes while it holds token %d", token)
		defer s.output.Printf("ann's till wakes up")
		if err := s.evict(ctx, token); err != nil {
			return err
		}
		return s.rush(ctx, "bob", "cat", "dev", "eve", "fay", "gus", "hal")
	})
	if err == nil {
		s.output.Printf("%d tickets are left", s.stock.left)
	}
	return err
}

type sale struct {
	url    string
	stock  *stock
	output *log.Logger
}

// serve is one till, with a client of its own, selling one ticket. Between its
// read and its write it takes the payment, which can take any time at all.
func (s sale) serve(ctx context.Context, customer string, takePayment func(token int64) error) error {
	c, err := coord.Open(ctx, s.url)
	if err != nil {
		return err
	}
	defer c.Close()

	err = lock.NewMutex(c, lockPath).Do(ctx, func(_ context.Context, h *lock.Hold) error {
		left, err := s.stock.read(h.Token())
		if err != nil {
			return err
		}
		if left == 0 {
			s.output.Printf("%s is too late: sold out", customer)
			return nil
		}
		if err := takePayment(h.Token()); err != nil {
			return err
		}
		// To check the hold here would not do: a freeze can come right after the check.
		if err := s.stock.write(h.Token(), left-1); err != nil {
			return err
		}
		s.output.Printf("%s buys a ticket with token %d", customer, h.Token())
		return nil
	})
	if stale, ok := errors.AsType[staleToken](err); ok {
		s.output.Printf("%s gets a refund: %v", customer, stale)
		return nil
	}
	return err
}

// evict takes the lock from a frozen till, as the expiry of its session would in time.
func (s sale) evict(ctx context.Context, token int64) error {
	c, err := coord.Open(ctx, s.url)
	if err != nil {
		return err
	}
	defer c.Close()
	return lock.Evict(ctx, c, lockPath, token)
}

// rush serves the customers all at once.
func (s sale) rush(ctx context.Context, customers ...string) error {
	tills, ctx := errgroup.WithContext(ctx)
	for _, customer := range customers {
		tills.Go(func() error { return s.serve(ctx, customer, func(int64) error { return nil }) })
	}
	return tills.Wait()
}
