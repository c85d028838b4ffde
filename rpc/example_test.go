package rpc_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"sync"

	_ "github.com/quorate-go/quorate/backends/memory"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/rpc"
	"github.com/quorate-go/quorate/rpc/quoratev1"
)

func Example() {
	ctx, stop := context.WithCancel(context.Background())
	c, err := coord.Open(ctx, "mem://rpc-example")
	if err != nil {
		panic(err)
	}
	defer c.Close()

	server, err := rpc.Listen("127.0.0.1:0")
	if err != nil {
		panic(err)
	}
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := server.Serve(ctx, c); err != nil {
			log.Print(err)
		}
	})
	defer serving.Wait() // before c is closed, so that remote holders stop first
	defer stop()

	caller := quoratev1.NewCoordServiceClient(http.DefaultClient, "http://"+server.Addr().String())
	written, err := caller.Put(ctx, &quoratev1.PutRequest{Path: "/config/colour", Data: []byte("blue")})
	fmt.Println(written.GetPath(), err)
	// Output: /config/colour <nil>
}
