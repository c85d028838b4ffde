package etcd_test

import (
	"context"
	"log"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/quorate-go/quorate/backends/etcd"
	"github.com/quorate-go/quorate/coord"
)

func Example() {
	ctx := context.Background()
	c, err := coord.Open(ctx, "etcd://127.0.0.1:2379/myapp?ttl=10s")
	if err != nil {
		log.Print(err)
		return
	}
	defer c.Close()

	// "etcdctl get /myapp/config/color" now prints "blue".
	if _, err := c.Put(ctx, "/config/color", []byte("blue")); err != nil {
		log.Print(err)
	}
}

func ExampleWithClient() {
	native, err := clientv3.New(clientv3.Config{Endpoints: []string{"127.0.0.1:2379"}})
	if err != nil {
		log.Print(err)
		return
	}
	defer native.Close()

	c, err := coord.Open(context.Background(), "etcd:///myapp", etcd.WithClient(native))
	if err != nil {
		log.Print(err)
		return
	}
	defer c.Close()
}
