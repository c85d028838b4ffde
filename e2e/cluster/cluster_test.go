//go:build unix

package cluster

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/quorate-go/quorate/conformance/servers"
	"github.com/quorate-go/quorate/conformance/servers/proxy"
	"github.com/quorate-go/quorate/coord"
)

const (
	// patience bounds the wait for what must happen in the end.
	patience   = 90 * time.Second
	defaultTTL = 15 * time.Second
)

// A cluster has three voting members and, on Consul, a client agent.
type cluster struct {
	*servers.Server
	scheme string
}

func startCluster(t *testing.T, kind servers.Kind) *cluster {
	options := []servers.Option{servers.WithMembers(3)}
	if kind == servers.Consul {
		options = append(options, servers.WithClientAgent())
	}
	s := servers.Run(t, kind, options...)
	t.Logf("%s %s", kind, s.Version())
	scheme, _, _ := strings.Cut(s.URL(), ":")
	return &cluster{s, scheme}
}

// all returns the members and the agent.
func (c *cluster) all() []*servers.Member {
	if c.Agent() == nil {
		return c.Members()
	}
	return append(c.Members(), c.Agent())
}

// hosts returns every address, starting with the nth, as Consul's clients try them in order.
func (c *cluster) hosts(n int) []string {
	hosts := addrs(c.all())
	n %= len(hosts)
	return slices.Concat(hosts[n:], hosts[:n])
}

// hostsBut returns the addresses of the voting members other than m.
func (c *cluster) hostsBut(m *servers.Member) []string {
	return slices.DeleteFunc(addrs(c.Members()), func(addr string) bool { return addr == m.Addr() })
}

func addrs(members []*servers.Member) (hosts []string) {
	for _, m := range members {
		hosts = append(hosts, m.Addr())
	}
	return hosts
}

// A role says which member a fault hits.
type role string

const (
	leader   role = "leader"
	follower role = "follower"
	agent    role = "agent"
)

func (c *cluster) find(t *testing.T, r role) *servers.Member {
	t.Helper()
	if r == agent {
		return c.Agent()
	}
	m, err := c.Leader(patient(t))
	must(t, err)
	if r == leader {
		return m
	}
	members := c.Members()
	return members[(slices.Index(members, m)+1)%len(members)]
}

// A fault is something done to a member, and the way to undo it.
type fault struct {
	name     string
	do, undo func(*servers.Member, context.Context) error
}

var (
	kill    = fault{"kill", (*servers.Member).Kill, (*servers.Member).Start}
	stop    = fault{"stop", (*servers.Member).Stop, (*servers.Member).Start}
	freeze  = fault{"freeze", (*servers.Member).Pause, (*servers.Member).Unpause}
	isolate = fault{"isolate", (*servers.Member).Isolate, (*servers.Member).Rejoin}
)

// during runs body while the members have the fault, and returns once the cluster is whole again.
func (c *cluster) during(t *testing.T, f fault, body func(), members ...*servers.Member) {
	t.Helper()
	for _, m := range members {
		must(t, f.do(m, patient(t)))
	}
	defer func() {
		for _, m := range members {
			must(t, f.undo(m, patient(t)))
		}
		must(t, c.WaitReady(patient(t)))
	}()
	body()
}

// A space is a namespace that no other test uses.
type space struct{ scheme, name string }

func (c *cluster) newSpace() space { return space{c.scheme, rand.Text()} }

func (s space) url(ttl time.Duration, hosts ...string) string {
	return fmt.Sprintf("%s://%s/%s?ttl=%v", s.scheme, strings.Join(hosts, ","), s.name, ttl)
}

// open returns a client that is closed when the test ends.
func (s space) open(t *testing.T, ttl time.Duration, hosts ...string) (client *coord.Client) {
	t.Helper()
	eventually(t, func() (err error) {
		client, err = coord.Open(t.Context(), s.url(ttl, hosts...))
		return err
	})
	t.Cleanup(func() { client.Close() })
	return client
}

// openOn returns a client that uses m, and is free to move to the other members.
func (c *cluster) openOn(t *testing.T, s space, m *servers.Member) *coord.Client {
	t.Helper()
	hosts := []string{m.Addr()}
	for _, addr := range c.hostsBut(m) {
		p := newProxy(t, addr)
		p.DropRequests()
		defer p.Heal()
		hosts = append(hosts, p.Addr())
	}
	return s.open(t, defaultTTL, hosts...)
}

func newProxy(t *testing.T, upstream string) *proxy.Proxy {
	t.Helper()
	p, err := proxy.New(upstream)
	must(t, err)
	t.Cleanup(func() { p.Close() })
	return p
}

func patient(t *testing.T) context.Context { return within(t, patience) }

func within(t *testing.T, d time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), d)
	t.Cleanup(cancel)
	return ctx
}

// eventually repeats attempt until it succeeds.
func eventually(t *testing.T, attempt func() error) {
	t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(50 * time.Millisecond) {
		err := attempt()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("after %v: %v", patience, err)
		}
	}
}

// put writes a value that is harmless to write twice.
func put(t *testing.T, c *coord.Client, path, value string) {
	t.Helper()
	eventually(t, func() error { return errorOf(c.Put(patient(t), path, []byte(value))) })
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func errorOf[T any](_ T, err error) error { return err }
