// Package servers starts real ZooKeeper, etcd and Consul servers in Docker for
// tests: alone or as clusters, plain or secured, with faults for each member.
// They listen on loopback, so the engine must be on this machine.
//
// For each KIND (ZOOKEEPER, ETCD, CONSUL), the variable QUORATE_TEST_KIND_IMAGE
// replaces the pinned official image, and QUORATE_TEST_KIND_URL names a running
// server that serves every start without options.
package servers

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// A Kind is a server product.
type Kind string

// The kinds of server.
const (
	ZooKeeper Kind = "zookeeper"
	Etcd      Kind = "etcd"
	Consul    Kind = "consul"
)

// A product is all that differs between the kinds.
type product interface {
	scheme() string
	image() string
	// blueprint describes the member's container.
	blueprint(m *Member) blueprint
	// write commits a write that changes nothing, through the member.
	write(ctx context.Context, m *Member) error
	status(ctx context.Context, m *Member) (status, error)
	// prepare finishes setting up a new server that takes writes.
	prepare(ctx context.Context, s *Server) error
	// rejoined tells a member that its peers are in reach again.
	rejoined(m *Member)
	newIdentity(ctx context.Context, m *Member, g Grant) (Identity, error)
}

type status struct {
	version string
	leader  bool
}

var products = map[Kind]product{ZooKeeper: zooKeeper{}, Etcd: etcd{}, Consul: consul{}}

// A Server is a running server or cluster.
type Server struct {
	config
	product product
	version string
	members []*Member
	agent   *Member
	admin   Identity
	certs   *Certificates
	engine  *engine // nil if the environment named a running server

	closing  sync.Mutex
	cleanups []func() error
}

// Start starts a server and returns once every member takes writes.
// ctx bounds the start alone.
func Start(ctx context.Context, kind Kind, opts ...Option) (*Server, error) {
	s := &Server{config: newConfig(kind, opts), product: products[kind]}
	if err := s.start(ctx, len(opts) == 0); err != nil {
		return nil, errors.Join(fmt.Errorf("servers: start %s: %w", kind, err), s.Close())
	}
	return s, nil
}

// Run starts a server that is closed when the test ends.
// It fails the test if the server cannot start.
func Run(t testing.TB, kind Kind, opts ...Option) *Server {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute) // it may pull an image
	defer cancel()
	s, err := Start(ctx, kind, opts...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	return s
}

func (s *Server) start(ctx context.Context, plain bool) error {
	if err := s.validate(); err != nil {
		return err
	}
	if running := s.kind.setting("URL"); plain && running != "" {
		return s.adopt(ctx, running)
	}
	if s.tls {
		if err := s.issueCertificates(); err != nil {
			return err
		}
	}
	if s.auth {
		s.admin = newAdmin(s.kind)
	}
	if err := s.launch(ctx); err != nil {
		return err
	}
	if err := s.WaitReady(ctx); err != nil {
		return err
	}
	if err := s.product.prepare(ctx, s); err != nil {
		return err
	}
	return s.readVersion(ctx)
}

// adopt uses a server that runs already.
func (s *Server) adopt(ctx context.Context, rawURL string) error {
	prefix := s.product.scheme() + "://"
	hosts, ok := strings.CutPrefix(rawURL, prefix)
	for host := range strings.SplitSeq(hosts, ",") {
		if !ok || !strings.Contains(host, ":") || strings.ContainsAny(host, "/?@") {
			return fmt.Errorf("%s must have the form %shost:port[,host:port]", s.kind.variable("URL"), prefix)
		}
		s.members = append(s.members, &Member{server: s, addr: host})
	}
	if err := s.readVersion(ctx); err != nil {
		return fmt.Errorf("%s: %w", s.kind.variable("URL"), err)
	}
	return nil
}

func (s *Server) readVersion(ctx context.Context) error {
	st, err := s.members[0].status(ctx)
	s.version = st.version
	return err
}

// URL returns the scheme and the hosts, such as "zk://127.0.0.1:12181", with no
// path, credentials or parameters. The hosts are those of all the members, or
// that of the client agent if there is one.
func (s *Server) URL() string {
	u := s.baseURL()
	return u.String()
}

// ClientURL returns all that a client needs to connect as id: [Server.URL] with
// the namespace, the credentials and the parameters that name the certificates.
func (s *Server) ClientURL(namespace string, id Identity) string {
	u := s.baseURL()
	u.Path = namespace
	params := s.certs.Params()
	if id.User != "" {
		u.User = url.UserPassword(id.User, id.Password)
	}
	if id.Token != "" {
		params.Set("token", id.Token)
	}
	u.RawQuery = params.Encode()
	return u.String()
}

func (s *Server) baseURL() url.URL {
	u := url.URL{Scheme: s.product.scheme()}
	if s.tls {
		u.Scheme += "+tls"
	}
	if s.agent != nil {
		u.Host = s.agent.addr
	} else {
		u.Host = s.join(func(m *Member) string { return m.addr })
	}
	return u
}

// join lists something about each member, with commas.
func (s *Server) join(describe func(*Member) string) string {
	var parts []string
	for _, m := range s.members {
		parts = append(parts, describe(m))
	}
	return strings.Join(parts, ",")
}

// Version returns the version that the server reports, such as "3.8.0".
func (s *Server) Version() string { return s.version }

// Members returns the voting members.
func (s *Server) Members() []*Member { return slices.Clone(s.members) }

// Agent returns the client agent of [WithClientAgent], or nil.
func (s *Server) Agent() *Member { return s.agent }

// nodes returns the members and the agent.
func (s *Server) nodes() []*Member {
	if s.agent == nil {
		return s.members
	}
	return append(s.Members(), s.agent)
}

// WaitReady waits until every member, and the agent, takes writes.
func (s *Server) WaitReady(ctx context.Context) error {
	for _, m := range s.nodes() {
		if err := m.WaitReady(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Leader waits until a member both claims to lead and commits a write, and returns it.
func (s *Server) Leader(ctx context.Context) (*Member, error) {
	var leader *Member
	err := poll(ctx, func() error {
		for _, m := range s.members {
			if st, err := m.status(ctx); err == nil && st.leader && m.Write(ctx) == nil {
				leader = m
				return nil
			}
		}
		return fmt.Errorf("%s has no leader", s.kind)
	})
	return leader, err
}

// Close removes the containers, their network and the certificates. It leaves
// alone a server that the environment named. Further calls do nothing.
func (s *Server) Close() error {
	s.closing.Lock()
	defer s.closing.Unlock()
	var errs []error
	for _, cleanup := range slices.Backward(s.cleanups) {
		errs = append(errs, cleanup())
	}
	s.cleanups = nil
	return errors.Join(errs...)
}

func (s *Server) onClose(cleanup func() error) { s.cleanups = append(s.cleanups, cleanup) }
