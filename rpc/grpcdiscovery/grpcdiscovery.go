// Package grpcdiscovery lets gRPC clients dial a service by name, and balance
// over the instances that are registered with package discovery.
//
// A server calls [Register] and a client calls [NewClient]. Both outlast outages
// and the loss of their sessions.
package grpcdiscovery

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"

	"google.golang.org/grpc"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/discovery"
)

// Scheme is that of the targets that [NewResolver] resolves, as in "quorate:///billing".
const Scheme = "quorate"

// Register lists a server under a service's name until the registration is
// closed. The context bounds the registering alone.
//
// The address is the host and port that clients are to dial. A wildcard, such as
// that of a listener on ":8080", fails with [discovery.ErrInvalidInstance].
func Register[P any](ctx context.Context, registry *discovery.Registry[P], service, address string) (*discovery.Registration[P], error) {
	host, port, err := splitDialable(address)
	if err != nil {
		return nil, fmt.Errorf("register %q at %q: %w: %w", service, address, discovery.ErrInvalidInstance, err)
	}
	return registry.Register(ctx, discovery.Instance[P]{Name: service, Address: host, Port: port})
}

func splitDialable(address string) (host string, port int, err error) {
	host, digits, err := net.SplitHostPort(address)
	if err != nil {
		return "", 0, err
	}
	if ip, _ := netip.ParseAddr(host); host == "" || ip.Unmap().IsUnspecified() {
		return "", 0, errors.New("clients cannot dial a wildcard address: give the host name or IP address at which they reach this server")
	}
	number, err := strconv.ParseUint(digits, 10, 16)
	if err != nil || number == 0 {
		return "", 0, errors.New("the port must be a number from 1 to 65535")
	}
	return host, int(number), nil
}

// NewClient is [grpc.NewClient] for a service in the registry. Calls go to its
// live instances in turn. While it has none they fail with codes.Unavailable and
// a message that names the service, unless they wait for ready.
//
// The options win over these defaults. A service config among them replaces the
// balancing too, so it should name [Balancer] or another policy.
func NewClient[P any](registry *discovery.Registry[P], service string, options ...grpc.DialOption) (*grpc.ClientConn, error) {
	if err := coord.CheckName(service); err != nil {
		return nil, fmt.Errorf("dial service %q: %w", service, err)
	}
	target := url.URL{Scheme: Scheme, Path: "/" + service}
	// In gRPC the last service config wins, and the first resolver for a scheme.
	return grpc.NewClient(target.String(), slices.Concat(
		[]grpc.DialOption{grpc.WithDefaultServiceConfig(`{"loadBalancingConfig": [{"` + Balancer + `": {}}]}`)},
		options,
		[]grpc.DialOption{grpc.WithResolvers(NewResolver(registry))},
	)...)
}
