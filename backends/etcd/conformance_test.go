package etcd_test

import (
	"testing"

	"github.com/quorate-go/quorate/conformance"
	"github.com/quorate-go/quorate/conformance/servers"
)

func TestConformanceOnTheOldestServer(t *testing.T) {
	if testing.Short() {
		t.Skip("needs an etcd server")
	}
	conformance.Run(t, conformance.Harness{URL: servers.Run(t, servers.Etcd, servers.WithImage(servers.OldestEtcdImage())).URL()})
}

func TestConformance(t *testing.T) {
	if testing.Short() {
		t.Skip("needs an etcd server")
	}
	conformance.Run(t, conformance.Harness{URL: servers.Run(t, servers.Etcd).URL()})
}
