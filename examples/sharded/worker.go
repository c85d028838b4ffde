package main

import (
	"context"
	"errors"
	"net"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/discovery"
	"github.com/quorate-go/quorate/recipes/lock"
	"github.com/quorate-go/quorate/recipes/shard"
	"github.com/quorate-go/quorate/rpc/grpcdiscovery"
)

// A worker keeps the books of the regions that it owns.
type worker struct {
	name    string
	address string
	client  *coord.Client
	holds   sync.Map // by region
}

// work is one worker process. It runs until ctx ends.
func work(ctx context.Context, url, name string) error {
	c, err := coord.Open(ctx, url)
	if err != nil {
		return err
	}
	defer c.Close()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	w := &worker{name: name, address: listener.Addr().String(), client: c}
	server := grpc.NewServer()
	server.RegisterService(&booksService, w)
	go func() { _ = server.Serve(listener) }()
	defer server.GracefulStop()

	return shard.New(c, shardsPath, shard.WithID(name)).Run(ctx, regions, w.own)
}

// own takes a region's calls for as long as the worker has it.
func (w *worker) own(ctx context.Context, region string, h *lock.Hold) error {
	w.holds.Store(region, h)
	defer w.holds.Delete(region)
	registration, err := grpcdiscovery.Register(ctx, discovery.NewPlain(w.client, servicesPath), region, w.address)
	if err != nil {
		return err
	}
	<-ctx.Done()
	return registration.Close()
}

// place records an order, and returns the worker's name. Discovery lags, so a
// call can reach a past owner. Unavailable makes the client try again.
func (w *worker) place(ctx context.Context, region, order string) (string, error) {
	if err := coord.CheckName(order); err != nil {
		return "", status.Error(codes.InvalidArgument, err.Error())
	}
	h, ok := w.holds.Load(region)
	if !ok {
		return "", status.Errorf(codes.Unavailable, "%s does not own %q", w.name, region)
	}
	record := coord.CreateOp(ordersPath+"/"+region+"/"+order, []byte(w.name))
	_, err := w.client.Commit(ctx, h.(*lock.Hold).Guard(), record)
	if err != nil && !errors.Is(err, coord.ErrExists) { // an order that is sent again counts once
		return "", status.Error(codes.Unavailable, err.Error())
	}
	return w.name, nil
}
