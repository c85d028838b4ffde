package secured

import (
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/google/uuid"
	"github.com/hashicorp/consul/api"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/quorate-go/quorate/conformance/servers"
)

const consulSessionRules = `
session "quorate" { policy = "write" }
node "quorate"    { policy = "write" }`

// identity makes one with the least permissions. On ZooKeeper, createZnode gives them.
func (f *fixture) identity(readOnly bool) servers.Identity {
	switch {
	case f.kind == servers.Etcd:
		return f.grant(servers.Grant{Prefix: f.namespace + "/", ReadOnly: readOnly})
	case f.kind == servers.Consul && readOnly:
		return f.grant(servers.Grant{Prefix: f.namespace[1:] + "/", ReadOnly: true})
	case f.kind == servers.Consul:
		return f.grant(servers.Grant{Prefix: f.namespace[1:] + "/", Rules: consulSessionRules})
	}
	return f.grant(servers.Grant{})
}

func (f *fixture) grant(g servers.Grant) servers.Identity {
	id, err := f.server.NewIdentity(f.ctx, g)
	f.must(err)
	f.secrets = append(f.secrets, id.Password+id.Token)
	return id
}

// impostor is the writer with a wrong secret.
func (f *fixture) impostor() servers.Identity {
	id := servers.Identity{User: f.writer.User, Password: rand.Text()}
	if f.kind == servers.Consul {
		id = servers.Identity{Token: uuid.NewString()}
	}
	f.secrets = append(f.secrets, id.Password+id.Token)
	return id
}

// createZnode makes the namespace, with cdrw for the writers and r for the reader.
func (f *fixture) createZnode() {
	digest := func(rights int32, id servers.Identity) zk.ACL { return zk.DigestACL(rights, id.User, id.Password)[0] }
	const cdrw = zk.PermAll &^ zk.PermAdmin
	writer, rival, reader := digest(cdrw, f.writer), digest(cdrw, f.rival), digest(zk.PermRead, f.reader)
	f.secrets = append(f.secrets, writer.ID, rival.ID, reader.ID)
	f.sharing = fmt.Sprintf("writers=digest:%s,digest:%s&readers=digest:%s",
		url.PathEscape(writer.ID), url.PathEscape(rival.ID), url.PathEscape(reader.ID))

	dial := net.DialTimeout
	if config := f.server.Certificates().Config(); config != nil {
		dial = func(network, addr string, _ time.Duration) (net.Conn, error) {
			return (&tls.Dialer{Config: config}).DialContext(f.ctx, network, addr)
		}
	}
	native, _, err := zk.Connect([]string{f.addr()}, patience, zk.WithDialer(dial), zk.WithLogger(log.New(io.Discard, "", 0)))
	f.must(err)
	defer native.Close()
	f.must(errorOf(native.Create(f.namespace, nil, 0, []zk.ACL{writer, rival, reader})))
}

func (f *fixture) etcdClient(id servers.Identity) *clientv3.Client {
	native, err := clientv3.New(clientv3.Config{
		Endpoints: []string{f.addr()}, TLS: f.server.Certificates().Config(),
		Username: id.User, Password: id.Password, Logger: zap.NewNop(),
	})
	f.must(err)
	f.Cleanup(func() { native.Close() })
	return native
}

func (f *fixture) consulClient(id servers.Identity) *api.Client {
	transport := &http.Transport{TLSClientConfig: f.server.Certificates().Config(), ForceAttemptHTTP2: true}
	f.Cleanup(transport.CloseIdleConnections)
	native, err := api.NewClient(&api.Config{Address: f.addr(), Scheme: "https", Token: id.Token, HttpClient: &http.Client{Transport: transport}})
	f.must(err)
	return native
}

// lapse voids the tokens that id has logged in for. Only etcd issues any.
func (f *fixture) lapse(id servers.Identity) {
	if f.kind == servers.Etcd {
		f.must(errorOf(f.etcdClient(f.server.Admin()).UserChangePassword(f.ctx, id.User, id.Password)))
	}
}

// rootReader may also use the namespace's own node, which takes one more rule
// where rights go by prefix.
func (f *fixture) rootReader() servers.Identity {
	switch f.kind {
	case servers.Etcd:
		admin := f.etcdClient(f.server.Admin())
		f.must(errorOf(admin.RoleGrantPermission(f.ctx, f.reader.User, f.namespace, "", clientv3.PermissionType(clientv3.PermRead))))
	case servers.Consul:
		rule := fmt.Sprintf(`key %q { policy = "read" }`, f.namespace[1:])
		return f.grant(servers.Grant{Prefix: f.namespace[1:] + "/", ReadOnly: true, Rules: rule})
	}
	return f.reader
}

// revoke deletes an etcd user or a Consul token.
func (f *fixture) revoke(id servers.Identity) {
	if f.kind == servers.Etcd {
		f.must(errorOf(f.etcdClient(f.server.Admin()).UserDelete(f.ctx, id.User)))
		return
	}
	token, _, err := f.consulClient(id).ACL().TokenReadSelf(nil)
	f.must(err)
	f.must(errorOf(f.consulClient(f.server.Admin()).ACL().TokenDelete(token.AccessorID, nil)))
}
