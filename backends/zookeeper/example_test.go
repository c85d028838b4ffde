package zookeeper_test

import (
	"context"
	"log"

	_ "github.com/quorate-go/quorate/backends/zookeeper"
	"github.com/quorate-go/quorate/coord"
)

// What this client creates, anyone may read and only "billing" may change.
func Example() {
	ctx := context.Background()
	c, err := coord.Open(ctx, "zk://billing:secret@zk1,zk2,zk3/myapp?readers=world:anyone")
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()

	if _, err := c.Put(ctx, "/config/rate", []byte("42")); err != nil {
		log.Print(err)
	}
}
