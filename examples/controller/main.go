// Controller shows two copies of a controller, of which the leader acts on a
// configuration that changes as it runs. When the leader stops the standby
// carries on, and a bad update leaves the last good one in force.
//
//	go run ./examples/controller [URL]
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
	"github.com/quorate-go/quorate/recipes/config"
)

func main() {
	url := "mem://demo"
	if len(os.Args) > 1 {
		url = os.Args[1]
	}
	if err := run(context.Background(), url, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "controller:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, url string, out io.Writer) error {
	c, err := coord.Open(ctx, url)
	if err != nil {
		return err
	}
	defer c.Close()
	status, err := config.Open(ctx, c, statusPath, config.WithDefault(Status{}))
	if err != nil {
		return err
	}
	defer status.Close()
	if err := status.Set(ctx, Status{}); err != nil { // an earlier run may have left one
		return err
	}

	processes, ctx := errgroup.WithContext(ctx)
	start := func(name string) (stop func()) {
		ctx, stop := context.WithCancel(ctx)
		processes.Go(func() error {
			if err := control(ctx, url, name); !errors.Is(err, context.Canceled) {
				return err
			}
			return nil
		})
		return stop
	}
	processes.Go(func() error { return operator{c, status, out}.perform(ctx, start) })
	return processes.Wait()
}

// An operator edits the spec, and watches what the controllers make of it.
type operator struct {
	client *coord.Client
	status *config.Value[Status]
	out    io.Writer
}

func (o operator) perform(ctx context.Context, start func(name string) (stop func())) error {
	if err := o.apply(ctx, `{"replicas": 2}`); err != nil {
		return err
	}
	stopBlue := start("blue")
	defer stopBlue()
	if err := o.await(ctx, Status{Leader: "blue", Replicas: 2}); err != nil {
		return err
	}
	stopGreen := start("green")
	defer stopGreen()
	if err := o.change(ctx, `{"replicas": 5}`, Status{Leader: "blue", Replicas: 5}); err != nil {
		return err
	}

	fmt.Fprintln(o.out, "the operator stops blue")
	stopBlue()
	if err := o.await(ctx, Status{Leader: "green", Replicas: 5}); err != nil {
		return err
	}
	if err := o.change(ctx, `{"replicas": 300}`, Status{Leader: "green", Replicas: 5, Refused: true}); err != nil {
		return err
	}
	return o.change(ctx, `{"replicas": 3}`, Status{Leader: "green", Replicas: 3})
}

func (o operator) change(ctx context.Context, spec string, want Status) error {
	if err := o.apply(ctx, spec); err != nil {
		return err
	}
	return o.await(ctx, want)
}

// apply writes the spec unchecked, as coordctl or any other tool would.
func (o operator) apply(ctx context.Context, spec string) error {
	fmt.Fprintln(o.out, "the operator writes", spec)
	_, err := o.client.Put(ctx, specPath, []byte(spec))
	return err
}

func (o operator) await(ctx context.Context, want Status) error {
	for state, err := range o.status.Watch(ctx) {
		if err != nil {
			return err
		}
		if state.Value == want {
			fmt.Fprintln(o.out, "   ", state.Value)
			break
		}
	}
	return nil
}
