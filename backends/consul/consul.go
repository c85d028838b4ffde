// Package consul is the backend for HashiCorp Consul. Importing it registers
// the schemes consul:// and consul+tls://.
//
// A node is a key of Consul's key/value store: the key is the path without its
// leading slash, and the value is the data. An ephemeral node is a key locked
// by a session that deletes its keys when it ends.
package consul

import (
	"context"
	"fmt"

	"github.com/hashicorp/consul/api"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/coord/driver"
)

func init() { driver.Register("consul", Open) }

// Open is the [driver.Driver] for Consul. Programs call coord.Open instead.
func Open(ctx context.Context, cfg driver.Config) (driver.Session, error) {
	opts, err := parseOptions(cfg)
	if err != nil {
		return nil, err
	}
	agents, err := agentsFor(cfg)
	if err != nil {
		return nil, err
	}
	return open(ctx, cfg, opts, agents)
}

// WithClient makes coord.Open use the program's own client, and leave it open.
// The URL then gives only the namespace and options, as in "consul:///myapp".
//
// The client's transport must not repeat a PUT. Failover, and keeping a
// connection ready for renewals, are up to it.
func WithClient(client *api.Client) coord.Option {
	return coord.WithDriver(func(ctx context.Context, cfg driver.Config) (driver.Session, error) {
		opts, err := parseOptions(cfg)
		switch {
		case err != nil:
			return nil, err
		case client == nil:
			return nil, fmt.Errorf("%w: the client given to consul.WithClient is nil", driver.ErrConfig)
		case len(cfg.Hosts) > 0 || cfg.Secure || cfg.Username != "" || cfg.Password != "":
			return nil, fmt.Errorf("%w: with consul.WithClient, hosts, TLS and credentials are the client's to set", driver.ErrConfig)
		}
		a := &agents{}
		a.all = []agent{{addr: "the client's agent", calls: client, renewals: client, polls: client, gate: a.joinGate(client)}}
		return open(ctx, cfg, opts, a)
	})
}
