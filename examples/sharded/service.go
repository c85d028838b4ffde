package main

import (
	"context"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

// booksService stands in for what protoc would generate. Its one method takes
// "REGION/ORDER", and returns the name of the worker that took the order.
var booksService = grpc.ServiceDesc{
	ServiceName: "Books",
	HandlerType: (*any)(nil),
	Methods:     []grpc.MethodDesc{{MethodName: "Place", Handler: handlePlace}},
}

func handlePlace(server any, ctx context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (any, error) { //nolint:revive // gRPC fixes the order
	var request wrapperspb.StringValue
	if err := decode(&request); err != nil {
		return nil, err
	}
	region, order, _ := strings.Cut(request.Value, "/")
	name, err := server.(*worker).place(ctx, region, order)
	return wrapperspb.String(name), err
}

func callPlace(ctx context.Context, conn *grpc.ClientConn, region, order string) (string, error) {
	var reply wrapperspb.StringValue
	err := conn.Invoke(ctx, "/Books/Place", wrapperspb.String(region+"/"+order), &reply)
	return reply.Value, err
}
