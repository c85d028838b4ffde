package consul_test

import (
	"context"
	"log"

	"github.com/hashicorp/consul/api"

	"github.com/quorate-go/quorate/backends/consul"
	"github.com/quorate-go/quorate/coord"
)

func Example() {
	c, err := coord.Open(context.Background(), "consul://consul-1,consul-2,consul-3/myapp")
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()
}

func ExampleWithClient() {
	native, err := api.NewClient(&api.Config{Address: "localhost:8500", Datacenter: "dc2"})
	if err != nil {
		log.Fatal(err)
	}
	c, err := coord.Open(context.Background(), "consul:///myapp", consul.WithClient(native))
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()
}
