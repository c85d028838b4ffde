package schedules

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/quorate-go/quorate/backends/memory"
	"github.com/quorate-go/quorate/coord/driver"
	"github.com/quorate-go/quorate/internal/ctxs"
	"github.com/quorate-go/quorate/internal/faults"
)

const (
	ttl = 3 * time.Second
	// patience is how long anything may take once the faults have ended.
	patience = 40 * ttl
)

// A workload uses one recipe and checks its promises. Any part may be nil.
type workload struct {
	// reside starts what lasts as long as a process. In the calm, converged must
	// come to return nil, and then leave is called.
	reside func(a *actor) (converged func() error, leave func())
	// act is one step of an actor.
	act func(ctx context.Context, a *actor)
	// audit runs in the calm, once all steps have ended.
	audit func(ctx context.Context, a *actor)
}

var workloads = []struct {
	name  string
	build func(*world) workload
}{
	{"nodes", nodes}, {"mutex", mutexes}, {"rwmutex", rwMutex}, {"semaphore", semaphore}, {"election", elections},
	{"counter", counters}, {"queue", queues}, {"once", onces}, {"barrier", barriers}, {"gate", gates},
	{"group", groups}, {"discovery", services}, {"config", configs}, {"shard", shards},
}

// A world is one schedule.
type world struct {
	*journal
	seed      uint64
	dice      *dice
	cluster   *memory.Cluster
	operator  driver.Session // out of reach of faults
	workloads []workload
	latency   time.Duration // of a typical message
	lossOdds  int           // one call in so many goes wrong

	ctx     context.Context // ends with the schedule
	stormy  context.Context // ends with the storm
	acting  sync.WaitGroup
	pending sync.WaitGroup // late requests, and the end of each process
	// forced is set once an entry or a session has been ended behind its owner's back.
	forced  atomic.Bool
	evicted sync.Map // of entries

	processes []*process // changed only by the goroutine of run
}

func newWorld(seed uint64, j *journal) *world {
	d := newDice(seed)
	w := &world{journal: j, seed: seed, dice: d, cluster: memory.NewCluster()}
	w.latency = pick(d, time.Millisecond, 10*time.Millisecond, 40*time.Millisecond)
	w.lossOdds = pick(d, 0, 40, 12, 5)
	w.operator = must(w.cluster.Open(context.Background(), driver.Config{Namespace: "/", TTL: 1000 * time.Hour}))
	// A few recipes contend harder than all do, and some schedules have them all.
	odds := pick(d, 0, 0, 0, 0, 12, 12, 12, 6, 6, 6, 6, 1)
	sure := d.below(len(workloads))
	for i, kind := range workloads {
		if d.oneIn(odds) || i == sure {
			w.notef("workload %s", kind.name)
			w.workloads = append(w.workloads, kind.build(w))
		}
	}
	return w
}

func (w *world) run() {
	var end, calm context.CancelFunc
	w.ctx, end = context.WithCancel(context.Background())
	w.stormy, calm = context.WithCancel(w.ctx)
	for range 2 + w.dice.below(3) {
		w.startProcess().play()
	}
	w.storm()
	calm()

	w.notef("calm")
	for _, p := range w.processes {
		p.link.Heal()
	}
	watchdog := time.AfterFunc(patience, func() {
		w.require(false, "all that is under way ends once the faults do, but these wait:\n%s", stacksOf(w.seed))
		end()
	})
	w.acting.Wait()
	w.pending.Wait()
	w.audit()
	watchdog.Stop()
	w.windDown()
	end()
	for _, p := range w.processes {
		p.close()
	}
	w.pending.Wait()
	w.operator.Close(context.Background())
}

func (w *world) audit() {
	auditor := w.startProcess()
	for _, load := range w.workloads {
		if load.audit != nil {
			load.audit(w.ctx, auditor.newActor())
		}
	}
}

// windDown checks that views converge, and that the clients leave nothing behind while still open.
func (w *world) windDown() {
	for _, p := range w.processes {
		for _, converged := range p.views {
			w.eventually("views converge", func() error {
				if p.closed.Load() {
					return nil
				}
				return converged()
			})
		}
	}
	for _, p := range w.processes {
		for _, leave := range p.leaves {
			leave()
		}
	}
	w.eventually("nothing is orphaned", func() error {
		for _, p := range w.processes {
			if p.link.InFlight(faults.Watch) > 0 {
				return fmt.Errorf("%s still has a watch", p.name)
			}
		}
		return w.noEntries("/")
	})
}

func (w *world) noEntries(path string) error {
	if left := w.entries(path); len(left) > 0 {
		return fmt.Errorf("%s is left", left[0].Path)
	}
	return nil
}

func (w *world) eventually(rule string, check func() error) {
	err := check()
	for pause := w.latency; err != nil && pause < patience; pause *= 2 {
		ctxs.Sleep(w.ctx, pause)
		err = check()
	}
	w.require(err == nil, "%s: %v", rule, err)
}

// stored returns the written nodes at and beneath path, sorted, without the hidden ones.
func (w *world) stored(path string) []driver.Node {
	nodes := must(w.operator.Read(context.Background(), driver.Query{Path: path, Scope: driver.Subtree}))
	nodes = slices.DeleteFunc(nodes, func(n driver.Node) bool { return n.Dir || driver.CheckPath(n.Path) != nil })
	slices.SortFunc(nodes, func(a, b driver.Node) int { return strings.Compare(a.Path, b.Path) })
	return nodes
}

func (w *world) entries(path string) []driver.Node {
	return slices.DeleteFunc(w.stored(path), func(n driver.Node) bool { return !n.Ephemeral })
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
