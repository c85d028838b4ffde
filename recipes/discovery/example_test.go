package discovery_test

import (
	"context"
	"fmt"

	_ "github.com/quorate-go/quorate/backends/memory"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/discovery"
)

func Example() {
	ctx := context.Background()
	c := must(coord.Open(ctx, "mem://discovery"))
	defer c.Close()

	services := discovery.NewPlain(c, "/services")
	reg := must(services.Register(ctx, discovery.PlainInstance{Name: "billing", Address: "10.0.0.7", Port: 8080}))
	defer reg.Close()

	billing := must(services.Provider(ctx, "billing"))
	defer billing.Close()
	fmt.Println(must(services.Services(ctx)), must(billing.Pick()).HostPort())
	// Output: [billing] 10.0.0.7:8080
}

func ExampleProvider_ReportFailure() {
	ctx := context.Background()
	c := must(coord.Open(ctx, "mem://discovery-failure"))
	defer c.Close()

	type details struct{ Zone string }
	services := discovery.New[details](c, "/services")
	for id, zone := range map[string]string{"a": "east", "b": "east", "c": "west"} {
		reg := must(services.Register(ctx, discovery.Instance[details]{Name: "billing", ID: id, Payload: details{zone}}))
		defer reg.Close()
	}

	billing := must(services.Provider(ctx, "billing",
		discovery.WithStrategy(discovery.Random),
		discovery.WithFilter(func(i discovery.Instance[details]) bool { return i.Payload.Zone == "east" })))
	defer billing.Close()

	a := billing.Instances()[0]
	billing.ReportFailure(a)
	billing.ReportFailure(a)
	fmt.Println(must(billing.Pick()).ID, must(billing.Pick()).ID)
	// Output: b b
}

func ExampleRegistry_Watch() {
	ctx := context.Background()
	c := must(coord.Open(ctx, "mem://discovery-watch"))
	defer c.Close()

	services := discovery.NewPlain(c, "/services")
	must(services.Register(ctx, discovery.PlainInstance{Name: "db", ID: "primary", Kind: discovery.Static}))

	for instances, err := range services.Watch(ctx, "db") {
		check(err)
		fmt.Println("instances:", len(instances))
		if len(instances) == 0 {
			break
		}
		check(services.Unregister(ctx, "db", "primary"))
	}
	// Output:
	// instances: 1
	// instances: 0
}

func ExampleInstance_URI() {
	instance := discovery.PlainInstance{Address: "api.example", TLSPort: 8443, URISpec: "{scheme}://{address}:{ssl-port}/v1"}
	fmt.Println(instance.URI())
	// Output: https://api.example:8443/v1
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
