package etcd

import (
	"errors"
	"strings"
	"testing"

	"github.com/quorate-go/quorate/conformance/servers"
	"github.com/quorate-go/quorate/coord/driver"
)

// refused checks that Open fails with ErrDenied, for a reason that contains text.
func (f *fixture) refused(cfg driver.Config, text string) {
	f.Helper()
	s, err := Open(f.ctx, cfg)
	if err == nil {
		s.Close(f.ctx)
	}
	if !errors.Is(err, driver.ErrDenied) || !strings.Contains(err.Error(), text) {
		f.Errorf("Open: %v; want ErrDenied and %q", err, text)
	} else if cfg.Password != "" && strings.Contains(err.Error(), string(cfg.Password)) {
		f.Errorf("the password is in %q", err)
	}
}

func TestUsers(t *testing.T) {
	f := newFixture(t, servers.WithAuth())
	as := func(id servers.Identity) driver.Config { return must(driver.ParseURL(f.server.ClientURL(f.ns, id))) }
	writerID := must(f.server.NewIdentity(f.ctx, servers.Grant{Prefix: f.ns + "/"}))
	readerID := must(f.server.NewIdentity(f.ctx, servers.Grant{Prefix: f.ns + "/", ReadOnly: true}))
	f.refused(as(servers.Identity{}), "user and password")
	f.refused(as(servers.Identity{User: writerID.User, Password: "not-the-password"}), "authentication failed")

	writer, reader := f.openWith(Open, as(writerID)), f.openWith(Open, as(readerID))
	_, old := f.watch(reader, "", driver.Children)
	if _, err := reader.Commit(f.ctx, []driver.Op{{Kind: driver.Create, Path: f.ns + "/a"}}); !errors.Is(err, driver.ErrDenied) {
		t.Errorf("a read-only user's write: %v", err)
	}
	for _, err := range reader.Watch(f.ctx, driver.Query{Path: "/elsewhere"}) {
		if !errors.Is(err, driver.ErrDenied) {
			t.Fatalf("a watch without permission: %v", err)
		}
	}

	// Setting a password voids the user's tokens.
	lapse := func(id servers.Identity) { must(f.native.UserChangePassword(f.ctx, id.User, id.Password)) }
	lapse(readerID)
	_, fresh := f.watch(reader, "/a", driver.Subtree)
	lapse(writerID)
	f.commit(writer, driver.Op{Kind: driver.Create, Path: f.ns + "/a", Ephemeral: true})
	f.expect(old, "/a")
	f.expect(fresh, "/a")
	lapse(writerID)
	lapse(readerID)
	for _, s := range []*session{writer, reader} {
		must(s.Renew(f.ctx))
		f.check(s.Close(f.ctx))
	}
}

func TestMutualTLS(t *testing.T) {
	f := newFixture(t, servers.WithMutualTLS())
	must(f.open().Renew(f.ctx))

	cfg := f.config()
	cfg.TLSFiles.CACert = ""
	f.refused(cfg, "certificate")
	cfg = f.config()
	cfg.TLSFiles.Cert, cfg.TLSFiles.Key = "", ""
	f.refused(cfg, "certificate")
	cfg.Secure = false
	f.refused(cfg, "etcd+tls://")
}

func TestTLSDoesNotFallBack(t *testing.T) {
	f := newFixture(t)
	cfg := f.config()
	cfg.Secure = true
	f.refused(cfg, "TLS")
}
