package grpcdiscovery

import (
	"sync/atomic"

	"google.golang.org/grpc/balancer"
	"google.golang.org/grpc/balancer/base"
	"google.golang.org/grpc/balancer/roundrobin"
	"google.golang.org/grpc/connectivity"
)

// Balancer is the name of the policy that [NewClient] uses, for service configs.
// It is gRPC's round_robin, but says why a service has no instances, where that
// says "no children to pick from".
const Balancer = "quorate_round_robin"

func init() { balancer.Register(balancers{}) }

// whyEmpty is the key of the error in a resolver's state that has no addresses.
type whyEmpty struct{}

type balancers struct{}

func (balancers) Name() string { return Balancer }

func (balancers) Build(conn balancer.ClientConn, options balancer.BuildOptions) balancer.Balancer {
	explaining := &explainingConn{ClientConn: conn}
	return explainingBalancer{balancer.Get(roundrobin.Name).Build(explaining, options), explaining}
}

type explainingBalancer struct {
	balancer.Balancer
	conn *explainingConn
}

func (b explainingBalancer) UpdateClientConnState(state balancer.ClientConnState) error {
	why, _ := state.ResolverState.Attributes.Value(whyEmpty{}).(error)
	b.conn.why.Store(&why)
	return b.Balancer.UpdateClientConnState(state)
}

type explainingConn struct {
	balancer.ClientConn
	why atomic.Pointer[error]
}

func (c *explainingConn) UpdateState(state balancer.State) {
	if why := c.why.Load(); why != nil && *why != nil {
		state = balancer.State{ConnectivityState: connectivity.TransientFailure, Picker: base.NewErrPicker(*why)}
	}
	c.ClientConn.UpdateState(state)
}
