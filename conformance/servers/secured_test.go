package servers

import (
	"context"
	"testing"

	"github.com/hashicorp/consul/api"
	clientv3 "go.etcd.io/etcd/client/v3"
)

func TestTLSRefusesPlainText(t *testing.T) {
	eachKind(t, func(t *testing.T, kind Kind) {
		ctx := needsDocker(t)
		s := Run(t, kind, WithTLS())
		wantError(t, seenBy(s, nil, Identity{}).Write(ctx), "")
		check(t, seenBy(s, s.certs, Identity{}).Write(ctx))
	})
}

func TestMutualTLSRefusesAClientWithoutACertificate(t *testing.T) {
	eachKind(t, func(t *testing.T, kind Kind) {
		ctx := needsDocker(t)
		s := Run(t, kind, WithMutualTLS())
		onlyCA := &Certificates{client: s.certs.Config()}
		onlyCA.client.Certificates = nil
		wantError(t, seenBy(s, onlyCA, Identity{}).Write(ctx), "")
		check(t, seenBy(s, s.certs, Identity{}).Write(ctx))
	})
}

func TestIdentitiesHaveOnlyTheirRights(t *testing.T) {
	for kind, denied := range map[Kind]string{Etcd: "permission denied", Consul: "Permission denied"} {
		t.Run(string(kind), func(t *testing.T) {
			ctx := needsDocker(t)
			s := Run(t, kind, WithAuth())
			wantError(t, seenBy(s, nil, Identity{}).Write(ctx), "")
			check(t, granted(ctx, t, s, Grant{}).Write(ctx))
			check(t, granted(ctx, t, s, Grant{Prefix: absentKey[:4]}).Write(ctx))

			stranger := granted(ctx, t, s, Grant{Prefix: "other/"})
			wantError(t, stranger.Write(ctx), denied)
			wantError(t, read(ctx, stranger), "")

			reader := granted(ctx, t, s, Grant{Prefix: absentKey[:4], ReadOnly: true})
			wantError(t, reader.Write(ctx), denied)
			check(t, read(ctx, reader))
		})
	}
}

func TestConsulGrantTakesExtraRules(t *testing.T) {
	ctx := needsDocker(t)
	s := Run(t, Consul, WithAuth())
	createSession := func(c *api.Client) error {
		_, _, err := c.Session().Create(nil, nil)
		return err
	}
	wantError(t, consul{}.asAdmin(granted(ctx, t, s, Grant{}), createSession), "Permission denied")
	check(t, consul{}.asAdmin(granted(ctx, t, s, Grant{Rules: `session_prefix "" { policy = "write" }`}), createSession))
}

func TestZooKeeperIdentitiesAreDigestUsers(t *testing.T) {
	ctx := needsDocker(t)
	s := Run(t, ZooKeeper, WithAuth())
	id, err := s.NewIdentity(ctx, Grant{})
	check(t, err)
	if id.User == "" || id.Password == "" || id.User == s.Admin().User {
		t.Errorf("got user %q, want a new one with a password", id.User)
	}
	wantError(t, errorOf(s.NewIdentity(ctx, Grant{ReadOnly: true})), "must be zero")
}

// seenBy returns the first member of s as a client with other credentials sees it.
func seenBy(s *Server, certs *Certificates, id Identity) *Member {
	view := &Server{config: config{kind: s.kind, tls: certs != nil}, product: s.product, certs: certs, admin: id}
	return &Member{server: view, addr: s.members[0].addr}
}

func granted(ctx context.Context, t *testing.T, s *Server, g Grant) *Member {
	t.Helper()
	id, err := s.NewIdentity(ctx, g)
	check(t, err)
	return seenBy(s, s.certs, id)
}

func read(ctx context.Context, m *Member) error {
	if m.server.kind == Etcd {
		return etcd{}.asAdmin(ctx, m, func(c *clientv3.Client) error { return errorOf(c.Get(ctx, absentKey)) })
	}
	return consul{}.asAdmin(m, func(c *api.Client) error {
		_, _, err := c.KV().Get(absentKey, nil)
		return err
	})
}
