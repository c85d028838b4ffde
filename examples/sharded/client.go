package main

import (
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/discovery"
	"github.com/quorate-go/quorate/rpc/grpcdiscovery"
)

// patient makes a call wait while its region is between owners, and try again
// if it has reached the last one.
const patient = `{
	"loadBalancingConfig": [{"` + grpcdiscovery.Balancer + `": {}}],
	"methodConfig": [{
		"name": [{"service": "Books"}],
		"waitForReady": true,
		"timeout": "30s",
		"retryPolicy": {
			"retryableStatusCodes": ["UNAVAILABLE"],
			"maxAttempts": 5, "initialBackoff": "0.1s", "backoffMultiplier": 4, "maxBackoff": "5s"
		}
	}]
}`

// books has a connection for each region, which follows the region from owner to owner.
type books map[string]*grpc.ClientConn

func dial(c *coord.Client) (books, error) {
	b, registry := books{}, discovery.NewPlain(c, servicesPath)
	for _, region := range regions {
		conn, err := grpcdiscovery.NewClient(registry, region,
			grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithDefaultServiceConfig(patient))
		if err != nil {
			b.close()
			return nil, err
		}
		b[region] = conn
	}
	return b, nil
}

func (b books) close() {
	for _, conn := range b {
		conn.Close()
	}
}
