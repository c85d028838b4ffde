package consul

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/quorate-go/quorate/conformance/servers"
	"github.com/quorate-go/quorate/conformance/servers/proxy"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/coord/driver"
)

func TestSession(t *testing.T) {
	onServer(t, map[string]func(*fixture){
		"destroyed":        destroyed,
		"failover":         failover,
		"hung first host":  hungFirstHost,
		"longest TTL":      longestTTL,
		"program's client": programsClient,
		"root namespace":   rootNamespace,
	})
}

func (f *fixture) proxy() *proxy.Proxy {
	p, err := proxy.New(f.addr)
	f.must(err)
	f.Cleanup(func() { p.Close() })
	return p
}

func destroyed(f *fixture) {
	renewer, writer := f.open(), f.open()
	for _, s := range []*session{renewer, writer} {
		f.commit(s, f.ephemeral("/a"))
		_, err := f.native.Session().Destroy(s.lease.state().id, nil)
		f.must(err)
	}
	if _, err := renewer.Renew(f.Context()); !errors.Is(err, driver.ErrExpired) {
		f.Errorf("Renew = %v, want ErrExpired", err)
	}
	f.refuse(writer, driver.ErrExpired, f.ephemeral("/a"))
	f.refuse(writer, driver.ErrExpired, f.create("/a"))
}

func failover(f *fixture) {
	first, second := f.proxy(), f.proxy()
	s := f.openAt(first.Addr()+","+second.Addr(), "ttl=10m")
	f.commit(s, f.ephemeral("/a"))
	used, spare := first, second
	if s.agents.visiting().addr != first.Addr() {
		used, spare = second, first
	}

	used.Cut()
	ctx, cancel := context.WithTimeout(f.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := s.Renew(ctx); err == nil {
		f.Fatal("Renew succeeded through a cut")
	}
	f.wantRead(s, "/a", driver.Self, "/a")

	used.Heal()
	spare.Close()
	_, err := s.Renew(f.Context())
	f.must(err)
}

func hungFirstHost(f *fixture) {
	hung := f.proxy()
	hung.Cut()
	f.commit(f.openAt(hung.Addr()+","+f.addr, ""), f.create("/a"))
}

func longestTTL(f *fixture) {
	s := f.openAt(f.addr, "ttl=100h")
	f.commit(s, f.ephemeral("/a"))
	if grant, err := s.Renew(f.Context()); err != nil || grant.TTL != maxTTL {
		f.Errorf("Renew = %+v, %v; want %v", grant, err, maxTTL)
	}
}

func programsClient(f *fixture) {
	if _, err := coord.Open(f.Context(), "consul://"+f.addr, WithClient(f.native)); !errors.Is(err, driver.ErrConfig) {
		f.Errorf("Open with a host and a client = %v, want ErrConfig", err)
	}
	c, err := coord.Open(f.Context(), "consul://"+f.ns, WithClient(f.native))
	f.must(err)
	_, err = c.Create(f.Context(), "/a", nil)
	f.must(errors.Join(err, c.Close()))
	f.wantKeys("/a")
}

// A transaction cannot list the root, and the root is no key.
func rootNamespace(f *fixture) {
	s, err := openURL(f.T, "consul://"+f.addr)
	f.must(err)
	for _, sibling := range f.commit(s, f.entry(""))[0].Siblings {
		if sibling.Path == f.ns {
			nodes, err := s.Read(f.Context(), driver.Query{Path: "/"})
			if err != nil || len(nodes) != 1 || !nodes[0].Dir {
				f.Errorf("Read(/) = %+v, %v; want a directory", nodes, err)
			}
			return
		}
	}
	f.Error("the entry is not among its siblings")
}

func TestPermissions(t *testing.T) {
	server := runServer(t, servers.WithAuth())
	f := newFixture(t, server)
	token := func(readOnly bool, rules string) string {
		id, err := server.NewIdentity(t.Context(), servers.Grant{Prefix: prefixOf(f.ns), ReadOnly: readOnly, Rules: rules})
		f.must(err)
		return id.Token
	}

	_, err := openURL(t, "consul://"+f.addr+f.ns+"?token=hunter2")
	if !errors.Is(err, driver.ErrDenied) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("Open with a wrong token = %v, want ErrDenied without the token", err)
	}

	agentOnly := token(false, `session_prefix "" { policy = "write" }`)
	_, err = f.openAt(f.addr, "token="+agentOnly).Commit(t.Context(), []driver.Op{f.ephemeral("/a")})
	if !errors.Is(err, driver.ErrDenied) || !strings.Contains(err.Error(), "sessions=agent") {
		t.Errorf("Commit without node:write = %v, want ErrDenied that names the option", err)
	}
	f.commit(f.openAt(f.addr, "ttl=10m&sessions=agent&token="+agentOnly), f.ephemeral("/a"))

	least := token(false, fmt.Sprintf(`session %q { policy = "write" } node %[1]q { policy = "write" }`, catalogNode))
	f.commit(f.openAt(f.addr, "ttl=10m&token="+least), f.ephemeral("/b/c"))

	file := filepath.Join(t.TempDir(), "token")
	f.must(os.WriteFile(file, []byte(token(true, "")+"\n"), 0o600))
	t.Setenv("CONSUL_HTTP_TOKEN_FILE", file)
	s := f.openAt(f.addr, "blocking_queries=0")
	await, _ := f.watch(s, "/d", driver.Self)
	await(0)
	f.put("", "/d")
	await(1)
	f.wantRead(s, "/b", driver.Self, "/b")
	f.refuse(s, driver.ErrDenied, f.create("/e"))

	f.must(os.WriteFile(file, []byte(least), 0o600))
	_, err = s.Renew(t.Context())
	f.must(err)
	f.commit(s, f.create("/e"))
}

func TestMutualTLS(t *testing.T) {
	server := runServer(t, servers.WithMutualTLS())
	addr, certs := server.Members()[0].Addr(), server.Certificates()
	for _, url := range []string{"consul://" + addr, "consul+tls://" + addr} {
		if _, err := openURL(t, url); !errors.Is(err, driver.ErrDenied) {
			t.Errorf("Open(%s) = %v, want ErrDenied", url, err)
		}
	}
	t.Setenv("CONSUL_HTTP_ADDR", "https://"+addr)
	t.Setenv("CONSUL_CACERT", certs.CACert)
	t.Setenv("CONSUL_CLIENT_CERT", certs.Cert)
	t.Setenv("CONSUL_CLIENT_KEY", certs.Key)
	if _, err := openURL(t, "consul:///app"); err != nil {
		t.Error(err)
	}
}
