package grpcdiscovery

import (
	"context"
	"fmt"
	"sync"
	"time"

	"google.golang.org/grpc/attributes"
	"google.golang.org/grpc/resolver"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/internal/ctxs"
	"github.com/quorate-go/quorate/recipes/discovery"
)

var backoff = coord.ExponentialBackoff(100*time.Millisecond, 10*time.Second)

// NewResolver returns the resolver for [Scheme], for [grpc.WithResolvers].
// [NewClient] has one already; give it another to choose among the instances
// with [discovery.WithFilter].
func NewResolver[P any](registry *discovery.Registry[P], options ...discovery.ProviderOption[P]) resolver.Builder {
	return &resolvers[P]{registry, options}
}

type resolvers[P any] struct {
	registry *discovery.Registry[P]
	options  []discovery.ProviderOption[P]
}

func (*resolvers[P]) Scheme() string { return Scheme }

func (b *resolvers[P]) Build(target resolver.Target, conn resolver.ClientConn, _ resolver.BuildOptions) (resolver.Resolver, error) {
	service := target.Endpoint()
	if target.URL.Host != "" || coord.CheckName(service) != nil {
		return nil, fmt.Errorf("the target %q must have the form %s:///service", target.URL.Redacted(), Scheme)
	}
	ctx, stop := context.WithCancel(context.Background())
	r := &follower{stop: stop}
	r.running.Go(func() {
		for failures := 1; ; failures++ {
			err := b.follow(ctx, service, conn)
			if ctx.Err() != nil {
				return
			}
			reportEmpty(conn, service, err)
			wait, _ := backoff(failures)
			ctxs.Sleep(ctx, wait)
		}
	})
	return r, nil
}

// follow passes on each list. A provider outlasts outages, so this ends only if
// the store refuses it or the client is closed.
func (b *resolvers[P]) follow(ctx context.Context, service string, conn resolver.ClientConn) error {
	provider, err := b.registry.Provider(ctx, service, b.options...)
	if err != nil {
		return err
	}
	defer provider.Close()
	for instances, err := range provider.Watch(ctx) {
		if err != nil {
			return err
		}
		state := stateOf(instances)
		if len(state.Endpoints) == 0 {
			reportEmpty(conn, service, discovery.ErrNoInstances)
			continue
		}
		// An error only asks for another list, which comes when there is one.
		_ = conn.UpdateState(state)
	}
	return coord.ErrClosed
}

func stateOf[P any](instances []discovery.Instance[P]) (state resolver.State) {
	for _, instance := range instances {
		address := resolver.Address{Addr: instance.HostPort()}
		if _, _, err := splitDialable(address.Addr); err != nil {
			continue // a wildcard would send calls to whatever listens on this machine
		}
		state.Addresses = append(state.Addresses, address)
		state.Endpoints = append(state.Endpoints, resolver.Endpoint{Addresses: []resolver.Address{address}})
	}
	return state
}

// reportEmpty takes away the addresses, which ReportError alone would leave in use.
func reportEmpty(conn resolver.ClientConn, service string, cause error) {
	err := fmt.Errorf("service %q: %w", service, cause)
	_ = conn.UpdateState(resolver.State{Attributes: attributes.New(whyEmpty{}, err)})
	conn.ReportError(err)
}

// A follower is a running resolver.
type follower struct {
	stop    context.CancelFunc
	running sync.WaitGroup
}

// ResolveNow has nothing to do, as changes are pushed.
func (*follower) ResolveNow(resolver.ResolveNowOptions) {}

func (f *follower) Close() {
	f.stop()
	f.running.Wait()
}
