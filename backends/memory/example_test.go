package memory_test

import (
	"context"
	"fmt"
	"log"

	"github.com/quorate-go/quorate/backends/memory"
	"github.com/quorate-go/quorate/coord"
)

func ExampleNewCluster() {
	ctx := context.Background()
	cluster := memory.NewCluster()
	c, err := coord.Open(ctx, "mem:///myapp", coord.WithDriver(cluster.Open))
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()

	fmt.Println(c.Exists(ctx, "/anything"))
	// Output: false <nil>
}
