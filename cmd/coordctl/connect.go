package main

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/quorate-go/quorate/cmd/coordctl/internal/job"
	"github.com/quorate-go/quorate/coord"
)

// An action is what a command does once it has a client. Ctrl-C and TERM end its context.
type action func(ctx context.Context, c *coord.Client) error

// once runs an action that gives up when a request outlasts --timeout.
func (a *app) once(cmd *cobra.Command, do action) error {
	return a.connect(cmd, do, a.impatience())
}

// lasting runs an action that rides out outages, and tells the user of them.
func (a *app) lasting(cmd *cobra.Command, do action) error {
	return a.connect(cmd, func(ctx context.Context, c *coord.Client) error {
		go noteOutages(c)
		return do(ctx, c)
	})
}

func (a *app) connect(cmd *cobra.Command, do action, options ...coord.Option) error {
	url, err := a.serverURL(cmd)
	if err != nil {
		return err
	}
	return interruptible(cmd.Context(), func(ctx context.Context) error {
		c, err := a.open(ctx, cmd, url, options...)
		if err != nil {
			return err
		}
		defer c.Close()
		return do(ctx, c)
	}, os.Interrupt, syscall.SIGTERM)
}

func (a *app) serverURL(cmd *cobra.Command) (string, error) {
	if cmd.Flags().Changed("url") && a.url == "" { // an unset shell variable must not pick another server
		return "", usagef("--url is empty")
	}
	url := cmp.Or(a.url, os.Getenv("COORD_URL"))
	if url == "" {
		return "", advise(usagef("no server is named"),
			"Pass --url or set COORD_URL, as in: export COORD_URL=etcd://localhost/myapp (or zk://, consul://)")
	}
	return url, nil
}

func (a *app) open(ctx context.Context, cmd *cobra.Command, url string, options ...coord.Option) (*coord.Client, error) {
	if a.timeout == 0 {
		return nil, usagef("--timeout must be more than zero")
	}
	if cmd.Flags().Changed("timeout") {
		options = append(options, coord.WithConnectTimeout(time.Duration(a.timeout)))
	}
	if a.verbose {
		handler := slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelDebug})
		options = append(options, coord.WithLogger(slog.New(handler)))
	}
	return coord.Open(ctx, url, options...)
}

// impatience bounds each request rather than the command, which for a large
// tree may rightly take long.
func (a *app) impatience() coord.Option {
	return coord.WithObserver(func(ctx context.Context, activity, _ string) (context.Context, func(error)) {
		if strings.HasPrefix(activity, "session") {
			return ctx, func(error) {}
		}
		ctx, cancel := a.bounded(ctx)
		return ctx, func(error) { cancel() }
	})
}

// bounded returns a context that ends after --timeout.
func (a *app) bounded(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, time.Duration(a.timeout), fmt.Errorf("no answer in %s", &a.timeout))
}

// noteOutages returns when c is closed.
func noteOutages(c *coord.Client) {
	inTouch := true
	for state := range c.States(context.Background()) {
		if state == coord.Closed || inTouch == (state == coord.Connected) {
			continue
		}
		if inTouch = !inTouch; inTouch {
			note("back in touch with the server")
		} else {
			note("out of touch with the server; still trying")
		}
	}
}

// interruptible calls do with a context that the first of the signals ends. If
// do fails for that reason, the error is the signal's exit status.
func interruptible(parent context.Context, do func(context.Context) error, signals ...os.Signal) error {
	ctx, cancel := context.WithCancelCause(parent)
	defer cancel(nil)
	received := make(chan os.Signal, 1)
	job.Notify(received, signals...)
	defer signal.Stop(received)
	go func() {
		select {
		case sig := <-received:
			signal.Stop(received) // a second one need not wait for the clean-up
			cancel(exitStatus{Code: 128 + int(sig.(syscall.Signal)), Interrupted: sig == os.Interrupt})
		case <-ctx.Done():
		}
	}()
	return blameSignal(ctx, do(ctx))
}
