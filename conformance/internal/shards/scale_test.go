package shards

import (
	"fmt"
	"testing"
	"time"

	_ "github.com/quorate-go/quorate/backends/all"
	"github.com/quorate-go/quorate/conformance/internal/effort"
	"github.com/quorate-go/quorate/conformance/internal/kit"
	"github.com/quorate-go/quorate/conformance/servers"
	"github.com/quorate-go/quorate/coord"
)

// This is no case of the suite, as it would starve the cases that run beside it.
func TestManyShardsOverTwentyMembersThatComeAndGo(t *testing.T) {
	run := func(name string, backend func(*testing.T) kit.Backend) {
		t.Run(name, func(t *testing.T) {
			count := 1000
			if !effort.Long() {
				count /= 10
				t.Parallel() // most of the time then goes on waiting for a session to expire
			}
			kit.Run(t, backend(t), kit.Case{Run: func(e *kit.Env) { churn(e, count) }})
		})
	}
	run("memory", func(*testing.T) kit.Backend { return kit.Backend{URL: "mem://shards", InProcess: true} })
	for _, kind := range []servers.Kind{servers.ZooKeeper, servers.Etcd, servers.Consul} {
		run(string(kind), func(t *testing.T) kit.Backend {
			if testing.Short() {
				t.Skip("needs a server")
			}
			return kit.Backend{URL: servers.Run(t, kind, servers.WithMembers(1), servers.WithManyHosts()).URL()}
		})
	}
}

// evenShares returns how many shards each member should have, least first.
func evenShares(shards, members int) (shares []int) {
	for i := range members {
		shares = append(shares, (shards+i)/members)
	}
	return shares
}

func churn(e *kit.Env, count int) {
	f, shards, even := newFleet(e), numbered(0, count), evenShares(count, 20)
	var members []member
	join := func() { members = append(members, f.join(fmt.Sprint("member-", len(members)), shards)) }
	for range 20 {
		join()
	}
	f.awaitSettled(even...)

	// Each of these comes while the hand-overs of the last are under way.
	const replaced = 5
	for _, m := range members[:replaced] {
		m.leave()
		join()
	}
	f.awaitSettled(even...)

	doomed := e.Client(coord.WithSessionTTL(6 * time.Second))
	members = append(members, f.joinOn(doomed, "doomed", shards))
	f.awaitSettled(evenShares(count, 21)...)
	doomed.Net.Cut()
	f.awaitSettled(even...)

	doomed.Net.Heal()
	staying := members[replaced:]
	e.Parallel(len(staying), func(i int) { staying[i].leave() })
	e.WantClean()
}
