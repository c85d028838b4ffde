// Package conformance is the test suite that every backend must pass. It checks
// the rules of package driver, the promises of package coord and the recipes,
// with and without faults. It links no backend and no Docker code.
//
//	func TestConformance(t *testing.T) {
//		conformance.Run(t, conformance.Harness{URL: "zk://127.0.0.1:2181"})
//	}
//
// Each case is a subtest, so -run 'TestConformance/driver/Scopes' picks one.
package conformance

import (
	"slices"
	"sync"
	"testing"

	"github.com/quorate-go/quorate/conformance/internal/effort"
	"github.com/quorate-go/quorate/conformance/internal/kit"
	"github.com/quorate-go/quorate/coord/driver"
)

// A Harness says how to reach the backend under test.
type Harness struct {
	// URL names a running server, with a port for each host. Each case works in a
	// new namespace beneath the URL's, and deletes what it wrote. The server
	// should grant session TTLs as short as three seconds.
	URL string

	// Driver, if not nil, is used in place of the one registered for the URL's
	// scheme.
	Driver driver.Driver

	// InProcess says that the backend does not speak TCP to the URL's hosts. The
	// suite then breaks calls to the driver instead of traffic in a proxy, and
	// expects a session that is not renewed to expire. No case is skipped.
	InProcess bool
}

// parallelism is how many cases run at once. They mostly wait, so it follows
// what a server will bear, such as Consul's 200 connections, and not the CPUs.
const parallelism = 8

// Sweeps on the wire break every message in these areas. In the others they take
// a sample for each kind of fault, unless the run is a long one.
var sweptInFull = []string{"coord", "mutex", "counter", "queue"}

const sample = 2

// Run runs every case as a subtest of t, and returns when all have ended.
func Run(t *testing.T, h Harness) {
	t.Helper()
	seed := effort.Seed(t)
	var running sync.WaitGroup
	slots := make(chan struct{}, parallelism)
	for _, area := range areas {
		backend := kit.Backend{URL: h.URL, Driver: h.Driver, InProcess: h.InProcess, Seed: seed}
		if !effort.Long() && !slices.Contains(sweptInFull, area.name) {
			backend.Sample = sample
		}
		for _, c := range area.cases {
			slots <- struct{}{}
			running.Go(func() {
				defer func() { <-slots }()
				t.Run(area.name+"/"+c.Name, func(t *testing.T) { kit.Run(t, backend, c) })
			})
		}
	}
	running.Wait()
}
