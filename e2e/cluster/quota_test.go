//go:build unix

package cluster

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"
	"github.com/testcontainers/testcontainers-go"

	"github.com/quorate-go/quorate/conformance/servers"
	"github.com/quorate-go/quorate/coord"
)

func TestFullEtcdRefusesWritesAndKeepsTheSession(t *testing.T) {
	if testing.Short() {
		t.Skip("needs real servers")
	}
	for name, image := range map[string]string{"oldest": servers.OldestEtcdImage(), "current": servers.Etcd.Image()} {
		t.Run(name, func(t *testing.T) {
			c := space{"etcd", "full"}.open(t, defaultTTL, startSmallEtcd(t, image))
			hold := acquire(t, c, "/lock")
			created, err := fill(t, c)
			if !errors.Is(err, coord.ErrRejected) || errors.Is(err, coord.ErrOutcomeUnknown) || !strings.Contains(err.Error(), "database space exceeded") {
				t.Fatalf("the write that did not fit: %v", err)
			}
			if names, err := c.Children(patient(t), "/data"); err != nil || len(names) != created {
				t.Errorf("%d creates succeeded, and %d nodes exist (%v)", created, len(names), err)
			}
			must(t, hold.Err())
			if err := hold.Release(patient(t)); err != nil && !errors.Is(err, coord.ErrRejected) {
				t.Errorf("the release: %v", err)
			}
		})
	}
}

// fill creates nodes until that fails.
func fill(t *testing.T, c *coord.Client) (created int, err error) {
	for ctx := within(t, 30*time.Second); ; created++ {
		if _, err := c.Create(ctx, fmt.Sprint("/data/", created), make([]byte, 20_000)); err != nil {
			return created, err
		}
	}
}

// startSmallEtcd returns the address of a server with a quota of 1 MB.
func startSmallEtcd(t *testing.T, image string) string {
	loopback := netip.MustParseAddr("127.0.0.1")
	server, err := testcontainers.Run(t.Context(), image,
		testcontainers.WithEntrypoint("/usr/local/bin/etcd", "--data-dir", "/data", "--quota-backend-bytes", "1000000",
			"--listen-client-urls", "http://0.0.0.0:2379", "--advertise-client-urls", "http://127.0.0.1:2379"),
		testcontainers.WithExposedPorts("2379"),
		testcontainers.WithHostConfigModifier(func(host *container.HostConfig) {
			host.DNS = []netip.Addr{loopback}
			host.PortBindings = network.PortMap{network.MustParsePort("2379"): {{HostIP: loopback}}}
		}))
	testcontainers.CleanupContainer(t, server, testcontainers.StopTimeout(0))
	must(t, err)
	port, err := server.MappedPort(t.Context(), "2379")
	must(t, err)
	return loopback.String() + ":" + port.Port()
}
