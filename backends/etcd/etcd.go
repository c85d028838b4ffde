// Package etcd is the backend for etcd 3.4 and later. Importing it registers
// the schemes etcd and etcd+tls:
//
//	etcd://user:password@host1:2379,host2/myapp?ttl=15s
//
// A node is the key that spells its path, and a session is a lease. Where the
// URL is silent, etcdctl's variables supply the endpoints, credentials and
// certificates: ETCDCTL_ENDPOINTS, ETCDCTL_USER, ETCDCTL_PASSWORD,
// ETCDCTL_CACERT, ETCDCTL_CERT and ETCDCTL_KEY.
package etcd

import (
	"context"

	"github.com/quorate-go/quorate/coord/driver"
)

func init() { driver.Register("etcd", Open) }

// Open is the [driver.Driver] for etcd. Programs reach it through coord.Open.
func Open(ctx context.Context, cfg driver.Config) (driver.Session, error) {
	if err := cfg.CheckParams(); err != nil {
		return nil, err
	}
	route, err := configuredRoute(cfg)
	if err != nil {
		return nil, err
	}
	return openSession(ctx, cfg, route)
}
