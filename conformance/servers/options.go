package servers

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
)

const maxMembers = 9

// An Option changes what [Start] starts.
type Option func(*config)

type config struct {
	kind          Kind
	image         string
	size          int
	tls           bool
	mutualTLS     bool
	auth          bool
	clientAgent   bool
	defaultMinTTL bool
	reapRate      int
	manyHosts     bool
}

// WithImage sets the image, which must be laid out like the official one.
func WithImage(image string) Option { return func(c *config) { c.image = image } }

// Image returns the image that a server of this kind starts from by default.
func (k Kind) Image() string { return cmp.Or(k.setting("IMAGE"), products[k].image()) }

// OldestEtcdImage returns the image of the oldest supported etcd, for
// [WithImage]. QUORATE_TEST_ETCD_OLDEST_IMAGE replaces it.
func OldestEtcdImage() string {
	return cmp.Or(Etcd.setting("OLDEST_IMAGE"), etcdRepository+":v3.4.23")
}

// WithMembers starts a cluster of n voting members, 9 at most.
// WithMembers(1) is a single server that is never the environment's shared one.
func WithMembers(n int) Option { return func(c *config) { c.size = n } }

// WithTLS serves clients over TLS only. See [Server.Certificates].
func WithTLS() Option { return func(c *config) { c.tls = true } }

// WithMutualTLS is [WithTLS], and also requires a client certificate.
func WithMutualTLS() Option { return func(c *config) { c.tls, c.mutualTLS = true, true } }

// WithAuth refuses anonymous clients: it enables etcd's users, or Consul's ACLs
// with a default of deny. ZooKeeper has no such setting, as any client may claim
// a digest identity. See [Server.Admin] and [Server.NewIdentity].
func WithAuth() Option { return func(c *config) { c.auth = true } }

// WithClientAgent puts a Consul client agent in front of the servers.
// See [Server.Agent].
func WithClientAgent() Option { return func(c *config) { c.clientAgent = true } }

// WithDefaultMinTTL keeps Consul's minimum session TTL of 10s,
// which is otherwise lowered to 1s.
func WithDefaultMinTTL() Option { return func(c *config) { c.defaultMinTTL = true } }

// WithReapRate has ZooKeeper remove at most perMinute empty containers a minute,
// so that a test can act between the server's listing one and removing it.
func WithReapRate(perMinute int) Option { return func(c *config) { c.reapRate = perMinute } }

// WithManyHosts is for a test whose clients stand for many busy hosts. It raises
// Consul's limit of 200 connections from one address to 10,000. The other kinds
// are always started without such a limit.
func WithManyHosts() Option { return func(c *config) { c.manyHosts = true } }

func newConfig(kind Kind, opts []Option) config {
	c := config{kind: kind, size: 1}
	for _, opt := range opts {
		opt(&c)
	}
	return c
}

func (c config) validate() error {
	switch {
	case products[c.kind] == nil:
		return fmt.Errorf("unknown kind: want %s, %s or %s", ZooKeeper, Etcd, Consul)
	case c.size < 1 || c.size > maxMembers:
		return fmt.Errorf("%d members: want 1 to %d", c.size, maxMembers)
	case c.kind != Consul && (c.clientAgent || c.defaultMinTTL):
		return errors.New("WithClientAgent and WithDefaultMinTTL are for Consul only")
	case c.kind != ZooKeeper && c.reapRate != 0:
		return errors.New("WithReapRate is for ZooKeeper only")
	case c.reapRate < 0:
		return fmt.Errorf("a reap rate of %d: want more than 0", c.reapRate)
	}
	return nil
}

func (k Kind) variable(name string) string {
	return "QUORATE_TEST_" + strings.ToUpper(string(k)) + "_" + name
}

func (k Kind) setting(name string) string { return os.Getenv(k.variable(name)) }

func (c config) httpScheme() string {
	if c.tls {
		return "https"
	}
	return "http"
}
