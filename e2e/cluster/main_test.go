//go:build unix

package cluster

import (
	"flag"
	"log"
	"math/rand/v2"
	"net"
	"os"
	"sync"
	"testing"

	_ "github.com/quorate-go/quorate/backends/all"
	"github.com/quorate-go/quorate/conformance/servers"
)

var (
	long = flag.Bool("long", false, "run the long form, of at least 1,000 faults on each backend")
	seed = flag.Uint64("seed", rand.Uint64(), "the seed of the fault schedule")
)

func TestMain(m *testing.M) {
	if job := os.Getenv(jobVariable); job != "" {
		if err := work(job); err != nil {
			log.Fatal(err)
		}
		return
	}
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: names.dial}
	m.Run()
}

var scenarios = []struct {
	name string
	run  func(*testing.T, *cluster)
}{
	{"RandomFaults", randomFaults},
	{"PausedHolder", pausedHolder},
	{"MovedName", movedName},
	{"CutOffHolders", cutOffHolders},
	{"LostMember", lostMember},
	{"RollingRestart", rollingRestart},
	{"OldElectionEntry", oldElectionEntry},
}

func TestCluster(t *testing.T) {
	if testing.Short() {
		t.Skip("needs real servers")
	}
	t.Logf("-seed=%d", *seed)
	// The backends mostly wait, so all run at once, whatever -parallel says.
	var backends sync.WaitGroup
	for _, kind := range []servers.Kind{servers.ZooKeeper, servers.Etcd, servers.Consul} {
		backends.Go(func() {
			t.Run(string(kind), func(t *testing.T) {
				c := startCluster(t, kind)
				for _, s := range scenarios {
					t.Run(s.name, func(t *testing.T) { s.run(t, c) })
				}
			})
		})
	}
	backends.Wait()
}
