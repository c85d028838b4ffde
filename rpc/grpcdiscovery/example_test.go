package grpcdiscovery_test

import (
	"context"
	"fmt"
	"net"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"

	_ "github.com/quorate-go/quorate/backends/memory"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/discovery"
	"github.com/quorate-go/quorate/rpc/grpcdiscovery"
)

func Example() {
	ctx := context.Background()
	c, err := coord.Open(ctx, "mem://grpc-example")
	if err != nil {
		panic(err)
	}
	defer c.Close()
	registry := discovery.NewPlain(c, "/services")

	// In each server:
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		panic(err)
	}
	server := grpc.NewServer()
	grpc_health_v1.RegisterHealthServer(server, health.NewServer())
	go func() { _ = server.Serve(listener) }()
	defer server.GracefulStop()
	registration, err := grpcdiscovery.Register(ctx, registry, "billing", listener.Addr().String())
	if err != nil {
		panic(err)
	}
	defer registration.Close()

	// In each client:
	conn, err := grpcdiscovery.NewClient(registry, "billing", grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		panic(err)
	}
	defer conn.Close()
	reply, err := grpc_health_v1.NewHealthClient(conn).Check(ctx, &grpc_health_v1.HealthCheckRequest{})
	fmt.Println(reply.GetStatus(), err)
	// Output: SERVING <nil>
}
