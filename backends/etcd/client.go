package etcd

import (
	"context"
	"fmt"
	"reflect"

	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/coord/driver"
)

// WithClient connects as client does: to its endpoints, with its TLS settings,
// credentials and dial options. The URL then gives only the namespace and the
// session's options, as in "etcd:///myapp?ttl=10s".
//
// Each session dials a connection of its own, so that it can leave a member
// that hangs. The client must stay open while in use, and is never closed.
func WithClient(client *clientv3.Client) coord.Option {
	return coord.WithDriver(through(client))
}

// through returns a driver that dials with client's settings.
func through(client *clientv3.Client) driver.Driver {
	return func(ctx context.Context, cfg driver.Config) (driver.Session, error) {
		if err := checkBorrowed(client, cfg); err != nil {
			return nil, err
		}
		return openSession(ctx, cfg, route{
			endpoints: client.Endpoints(),
			login:     fixedLogin(""), // the client adds its own token
			dial:      func(_ context.Context, endpoint string) (*grpc.ClientConn, error) { return client.Dial(endpoint) },
		})
	}
}

func checkBorrowed(client *clientv3.Client, cfg driver.Config) error {
	var problem string
	switch {
	case client == nil || len(client.Endpoints()) == 0:
		problem = "the etcd client has no endpoints"
	case client.Ctx().Err() != nil:
		problem = "the etcd client is closed"
	case reflect.TypeOf(client.KV) != reflect.TypeOf(clientv3.NewKV(client)):
		problem = "the etcd client's KV is wrapped, and the wrapper would be bypassed: put a key prefix in the URL instead"
	case len(cfg.Hosts) > 0 || cfg.Username != "" || cfg.Password != "" || cfg.Secure:
		problem = "hosts, credentials and TLS come from the etcd client, so the URL must be like etcd:///myapp"
	default:
		return cfg.CheckParams()
	}
	return fmt.Errorf("%w: %s", driver.ErrConfig, problem)
}
