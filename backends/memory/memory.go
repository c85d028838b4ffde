// Package memory is the backend for mem:// URLs: a store inside the process.
//
// Clients that open the same mem://name share one store, which lasts as long as
// the process. It takes every liberty that the driver contract allows a real
// server, so that what works here works there. It has no network and no users,
// and ignores credentials and TLS settings.
//
// For a store of a test's own, with fault controls, see package coordtest.
package memory

import (
	"context"
	"fmt"
	"sync"

	"github.com/quorate-go/quorate/coord/driver"
)

func init() { driver.Register("mem", Open) }

var named = struct {
	sync.Mutex
	clusters map[string]*Cluster
}{clusters: map[string]*Cluster{}}

// Open is the [driver.Driver] for mem:// URLs.
func Open(ctx context.Context, cfg driver.Config) (driver.Session, error) {
	var name string
	if len(cfg.Hosts) > 0 {
		if len(cfg.Hosts) > 1 || cfg.Hosts[0].Port != 0 {
			return nil, fmt.Errorf("%w: mem:// takes one name and no port, as in mem://test", driver.ErrConfig)
		}
		name = cfg.Hosts[0].Name
	}
	return clusterNamed(name).Open(ctx, cfg)
}

func clusterNamed(name string) *Cluster {
	named.Lock()
	defer named.Unlock()
	if named.clusters[name] == nil {
		named.clusters[name] = NewCluster()
	}
	return named.clusters[name]
}

// A Cluster is one store. It runs no goroutines and needs no closing.
type Cluster struct {
	mu       sync.Mutex // guards all that hangs from the cluster, sessions included
	revision int64
	nodes    map[string]*node
	watchers map[string]set[*watcher] // by the path that they watch
}

// NewCluster returns an empty store that no URL reaches. If all of its sessions
// are in one [testing/synctest] bubble, it runs on that bubble's clock.
func NewCluster() *Cluster {
	return &Cluster{nodes: map[string]*node{}, watchers: map[string]set[*watcher]{}}
}

// Open is a [driver.Driver] for this cluster, whatever hosts cfg names.
func (c *Cluster) Open(ctx context.Context, cfg driver.Config) (driver.Session, error) {
	if err := cfg.CheckParams(); err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return newSession(c, cfg), nil
}

type set[T comparable] map[T]struct{}
