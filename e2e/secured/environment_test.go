package secured

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/quorate-go/quorate/backends/consul"
	"github.com/quorate-go/quorate/backends/etcd"
	"github.com/quorate-go/quorate/conformance/servers"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/lock"
)

// TestCustomarySettings covers what ZooKeeper lacks: customary variables, a
// client that can be shared, and identities that the server keeps.
func TestCustomarySettings(t *testing.T) {
	for _, kind := range []servers.Kind{servers.Etcd, servers.Consul} {
		t.Run(string(kind), func(t *testing.T) {
			server := start(t, kind, servers.WithMutualTLS())
			for name, test := range map[string]func(*fixture){
				"variables alone":  variablesAlone,
				"precedence":       precedence,
				"own client":       ownClient,
				"revoked identity": revokedIdentity,
			} {
				t.Run(name, func(t *testing.T) { test(newFixture(t, kind, server)) })
			}
		})
	}
}

// export sets all the variables that a client needs, and returns a URL with nothing else.
func (f *fixture) export(addr string, id servers.Identity, files *servers.Certificates) (url string) {
	variables := map[string]string{
		"ETCDCTL_ENDPOINTS": "https://" + addr, "ETCDCTL_USER": id.User, "ETCDCTL_PASSWORD": id.Password,
		"ETCDCTL_CACERT": files.CACert, "ETCDCTL_CERT": files.Cert, "ETCDCTL_KEY": files.Key,
	}
	if f.kind == servers.Consul {
		variables = map[string]string{
			"CONSUL_HTTP_ADDR": "https://" + addr, "CONSUL_HTTP_TOKEN": id.Token,
			"CONSUL_CACERT": files.CACert, "CONSUL_CLIENT_CERT": files.Cert, "CONSUL_CLIENT_KEY": files.Key,
		}
	}
	for name, value := range variables {
		f.Setenv(name, value)
	}
	return string(f.kind) + "://" + f.namespace
}

func variablesAlone(f *fixture) {
	files := f.server.Certificates()
	f.work(f.open(f.export(f.addr(), f.writer, files)))
	f.refused("a wrong secret", "password|ACL not found", f.export(f.addr(), f.impostor(), files))

	url := f.export(f.addr(), f.reader, files)
	f.denied("the reader's write", errorOf(f.open(url).Put(f.ctx, "/a", nil)))
	if f.kind == servers.Etcd {
		f.Setenv("ETCDCTL_PASSWORD", "")
		f.Setenv("ETCDCTL_USER", f.writer.User+":"+f.writer.Password)
		f.put(f.open(url), "/a", "both in one variable")
		return
	}
	file := filepath.Join(f.TempDir(), "token")
	f.must(os.WriteFile(file, []byte(f.writer.Token+"\n"), 0o600))
	f.Setenv("CONSUL_HTTP_TOKEN_FILE", file)
	f.put(f.open(url), "/a", "the file beats the variable")
	f.Setenv("CONSUL_TLS_SERVER_NAME", "elsewhere.invalid")
	f.refused("another name", "not elsewhere.invalid", url)
}

// Every variable is wrong, and none may get in the way of a URL or an option.
func precedence(f *fixture) {
	absent := filepath.Join(f.TempDir(), "absent")
	bare := f.export("not an address", f.impostor(), &servers.Certificates{CACert: absent, Cert: absent, Key: absent})
	f.Setenv("CONSUL_HTTP_TOKEN_FILE", absent)
	f.put(f.open(f.url(f.writer)), "/a", "by URL")

	f.export(f.addr(), f.impostor(), &servers.Certificates{CACert: absent, Cert: absent, Key: absent})
	credentials := coord.WithCredentials(f.writer.User, f.writer.Password+f.writer.Token)
	f.put(f.open(bare, credentials, coord.WithTLS(f.server.Certificates().Config())), "/a", "by option")
}

func ownClient(f *fixture) {
	url := string(f.kind) + "://" + f.namespace
	borrow := func(id servers.Identity) coord.Option {
		if f.kind == servers.Etcd {
			return etcd.WithClient(f.etcdClient(id))
		}
		return consul.WithClient(f.consulClient(id))
	}
	writer, reader := borrow(f.writer), borrow(f.reader)
	f.export(f.addr(), f.rival, f.server.Certificates()) // which must not lend the reader its rights

	c := f.open(url, writer)
	f.work(c)
	f.must(c.Close())
	f.put(f.open(url, writer), "/a", "the client is still open")
	f.denied("the reader's write", errorOf(f.open(url, reader).Put(f.ctx, "/a", nil)))
}

func revokedIdentity(f *fixture) {
	c := f.open(withOptions(f.url(f.writer), "ttl=3s"))
	hold, err := lock.NewMutex(c, "/lock").Acquire(f.ctx)
	f.must(err)
	f.revoke(f.writer)
	f.must(errorOf(lock.NewMutex(f.open(f.url(f.rival)), "/lock").Acquire(f.ctx)))
	if cause := context.Cause(hold.Context()); !errors.Is(cause, coord.ErrSessionLost) && !errors.Is(cause, coord.ErrDenied) {
		f.Errorf("a rival has the lock, and the hold's cause is %v", cause)
	}
	f.denied("a read", errorOf(c.Get(f.ctx, "/a")))
	f.denied("a write", errorOf(c.Put(f.ctx, "/a", nil)))
}
