package servers

import (
	"context"
	"errors"
	"fmt"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
)

type etcd struct{}

const (
	etcdRepository = "gcr.io/etcd-development/etcd"

	// absentKey is deleted to commit a write that changes nothing.
	absentKey = "quorate-test-absent"
)

func (etcd) scheme() string { return "etcd" }
func (etcd) image() string  { return etcdRepository + ":v3.7.4" }

func (etcd) blueprint(m *Member) blueprint {
	s := m.server
	command := []string{
		"/usr/local/bin/etcd", "--name", m.name(), "--data-dir", "/data",
		"--listen-client-urls", s.httpScheme() + "://0.0.0.0:2379",
		"--advertise-client-urls", s.httpScheme() + "://" + m.addr,
		"--bcrypt-cost", "4", // the cheapest logins
	}
	if s.tls {
		command = append(command, "--cert-file", serverFile, "--key-file", serverFile)
	}
	if s.mutualTLS {
		command = append(command, "--client-cert-auth", "--trusted-ca-file", caFile)
	}
	if s.size > 1 {
		peerURL := func(m *Member) string { return fmt.Sprintf("http://%s:2380", m.peerIP) }
		command = append(command,
			"--listen-peer-urls", "http://0.0.0.0:2380",
			"--initial-advertise-peer-urls", peerURL(m),
			"--initial-cluster", s.join(func(m *Member) string { return m.name() + "=" + peerURL(m) }))
	}
	return blueprint{clientPort: "2379", command: command, files: map[string]string{}}
}

func (e etcd) write(ctx context.Context, m *Member) error {
	return e.asAdmin(ctx, m, func(c *clientv3.Client) error { return errorOf(c.Delete(ctx, absentKey)) })
}

func (e etcd) status(ctx context.Context, m *Member) (st status, err error) {
	err = e.asAdmin(ctx, m, func(c *clientv3.Client) error {
		reply, err := c.Status(ctx, m.addr)
		if err == nil {
			st = status{version: reply.Version, leader: reply.Leader == reply.Header.MemberId}
		}
		return err
	})
	return st, err
}

func (e etcd) prepare(ctx context.Context, s *Server) error {
	if !s.auth {
		return nil
	}
	return e.asAdmin(ctx, s.members[0], func(c *clientv3.Client) error {
		if err := e.addUser(ctx, c, s.admin); err != nil {
			return err
		}
		return errorOf(c.AuthEnable(ctx))
	})
}

func (etcd) rejoined(*Member) {}

func (e etcd) newIdentity(ctx context.Context, m *Member, g Grant) (Identity, error) {
	id := newUser()
	rights := clientv3.PermissionType(clientv3.PermReadWrite)
	if g.ReadOnly {
		rights = clientv3.PermissionType(clientv3.PermRead)
	}
	return id, e.asAdmin(ctx, m, func(c *clientv3.Client) error {
		if err := e.addUser(ctx, c, id); err != nil {
			return err
		}
		// etcd refuses an empty key; all keys start from the byte zero.
		from := max(g.Prefix, "\x00")
		return errorOf(c.RoleGrantPermission(ctx, id.User, from, clientv3.GetPrefixRangeEnd(g.Prefix), rights))
	})
}

// addUser adds a user, with a role of the same name.
func (etcd) addUser(ctx context.Context, c *clientv3.Client, id Identity) error {
	return errors.Join(
		errorOf(c.UserAdd(ctx, id.User, id.Password)),
		errorOf(c.RoleAdd(ctx, id.User)),
		errorOf(c.UserGrantRole(ctx, id.User, id.User)),
	)
}

func (etcd) asAdmin(ctx context.Context, m *Member, use func(*clientv3.Client) error) error {
	s := m.server
	c, err := clientv3.New(clientv3.Config{
		Context:   ctx,
		Endpoints: []string{m.addr},
		TLS:       s.certs.Config(),
		Username:  s.admin.User,
		Password:  s.admin.Password,
		Logger:    zap.NewNop(),
	})
	if err != nil {
		return err
	}
	defer c.Close()
	return use(c)
}
