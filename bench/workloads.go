package main

import (
	"context"

	"github.com/quorate-go/quorate/conformance/servers"
)

// A workload is a job, done by some clients with some goroutines each.
type workload struct {
	name                string
	clients, goroutines int
	job                 func(context.Context, *trial) (sample, error)
	targets             targets
	// core puts it in the geometric mean.
	core bool
}

func (w workload) String() string { return w.name }

// A target is the least ratio of Quorate's throughput to the fastest peer's.
type target struct {
	ratio float64
	// p99 is the least ratio of that peer's p99 to Quorate's, if any.
	p99 float64
	// versus names a workload of Quorate's own that stands in for a peer.
	versus string
}

type targets map[servers.Kind]target

func aim(zookeeper, etcd, consul float64) targets {
	return targets{servers.ZooKeeper: {ratio: zookeeper}, servers.Etcd: {ratio: etcd}, servers.Consul: {ratio: consul}}
}

func (t targets) and(kind servers.Kind, other target) targets {
	other.ratio = t[kind].ratio
	t[kind] = other
	return t
}

var meanTargets = aim(2, 3, 2)

var workloads = []workload{
	{"solo", 1, 1, lockEach, aim(1, 0.95, 1), true},
	{"handoff", 16, 1, oneLock, aim(1.1, 3.5, 1.2).and(servers.Consul, target{p99: 20}), true},
	{"hot", 4, 16, oneLock, aim(2, 20, 2).and(servers.Consul, target{p99: 20}), true},
	{"spread", 1, 64, lockEach, aim(3, 1.5, 3), true},
	{"fresh", 1, 64, freshLocks, aim(3, 2, 3), true},
	{"counter", 4, 16, oneCounter, aim(20, 20, 20), false},
	{"orderly-counter", 4, 16, orderlyCounter, nil, false},
	{"semaphore", 16, 1, oneSemaphore, aim(2, 0.9, 2).and(servers.Etcd, target{versus: "handoff"}), false},
	{"queue", 8, 1, oneQueue, aim(2, 2, 0), false},
	{"cache", 1, 1, loadCache, aim(2, 1/1.5, 1/1.5), false},
	{"get", 1, 1, gets(current), aim(0.9, 0.9, 0.9), false},
	{"relaxed-get", 1, 1, gets(relaxed), aim(0.9, 0.9, 0.9), false},
	{"set", 1, 1, sets, aim(0.9, 0.9, 0.9), false},
}
