//go:build unix

package cluster

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/internal/ctxs"
	"github.com/quorate-go/quorate/recipes/counter"
)

// randomFaults plays rounds until there have been enough faults, and prints the figures.
func randomFaults(t *testing.T, c *cluster) {
	faults, workers := 1, 4
	if *long {
		faults, workers = 1000, 10
	}
	total := figures{}
	for n := uint64(0); total.sum("member ")+total.sum("client ") < faults && !t.Failed(); n++ {
		t.Run(fmt.Sprint("round", n), func(t *testing.T) {
			r := &round{t: t, cluster: c, number: n, space: c.newSpace(), history: newHistory(t)}
			r.play(workers)
			total.count(r.history)
		})
		if total["rounds"] != int(n)+1 {
			break // the round was cut short, or left out by -run
		}
	}
	t.Logf("%d member faults and %d client faults\n%v", total.sum("member "), total.sum("client "), total)
}

// A round puts each fault on each role once, while the workers work and suffer faults of their own.
type round struct {
	t       *testing.T
	cluster *cluster
	number  uint64
	space   space
	history *history
}

// random gives each part of the schedule its own source, so that timing does not change what it draws.
func (r *round) random(part int) *rand.Rand {
	return rand.New(rand.NewPCG(*seed, r.number<<8|uint64(part)))
}

func (r *round) play(workers int) {
	t := r.t
	setup := r.space.open(t, defaultTTL, r.cluster.hosts(0)...)
	for _, set := range sets {
		put(t, setup, set, "")
	}
	setup.Close()

	survivors := r.storm(workers)
	if t.Failed() {
		return
	}
	for _, p := range survivors {
		p.cue()
	}
	judge := r.space.open(t, defaultTTL, r.cluster.hosts(0)...)
	awaitCaches(t, judge, r.history, survivors)
	checkNodes(t, judge, r.history)
	checkCounter(t, judge, r.history)
	for _, set := range sets {
		if err := checkSet(t, judge, r.history, set); err != nil {
			t.Error(err)
		}
	}
}

// storm returns the workers that are alive after the last fault.
func (r *round) storm(workers int) []*process {
	survivors := make([]*process, workers)
	var slots sync.WaitGroup
	defer slots.Wait()
	ctx, calm := context.WithCancel(r.t.Context())
	defer calm()
	for slot := range workers {
		slots.Go(func() { survivors[slot] = r.troubleWorker(ctx, slot) })
	}
	r.troubleMembers()
	return survivors
}

// A blow is a fault and whom it hits.
type blow struct {
	fault
	role role
}

func (b blow) String() string { return b.name + " " + string(b.role) }

func (r *round) troubleMembers() {
	var blows []blow
	for _, f := range []fault{kill, stop, freeze, isolate} {
		blows = append(blows, blow{f, leader}, blow{f, follower})
	}
	if r.cluster.Agent() != nil {
		blows = append(blows, blow{stop, agent})
	}
	random := r.random(0)
	for _, i := range random.Perm(len(blows)) {
		time.Sleep(between(random, beat, 2*time.Second))
		b := blows[i]
		m := r.cluster.find(r.t, b.role)
		noted := record{Kind: kindFault, Text: fmt.Sprint("member ", b), Path: m.Addr(), Start: now()}
		r.cluster.during(r.t, b.fault, func() {
			time.Sleep(between(random, beat, 4*time.Second))
			noted.End = now()
			r.history.note(noted)
		}, m)
	}
}

// troubleWorker keeps a worker in a slot, and pauses or replaces it until ctx ends.
// Those in the first two slots are never killed, so their caches live through the round.
func (r *round) troubleWorker(ctx context.Context, slot int) (p *process) {
	random := r.random(1 + slot)
	ttl := time.Duration(2+slot%2) * time.Second
	for lives := 0; ; {
		if p == nil {
			lives++
			var err error
			j := job{Name: fmt.Sprintf("%d.%d", slot, lives), URL: r.space.url(ttl, r.cluster.hosts(slot)...), Seed: random.Uint64()}
			if p, err = spawn(r.t, r.history, j); err != nil {
				r.t.Error(err)
				return nil
			}
		}
		if ctxs.Sleep(ctx, between(random, 2*time.Second, 6*time.Second)); ctx.Err() != nil {
			return p
		}
		noted := record{Kind: kindFault, Path: p.name, Start: now()}
		pause := func(least, most time.Duration) {
			p.pause()
			time.Sleep(between(random, least, most))
			p.resume()
		}
		switch n := random.IntN(4); {
		case n == 0 && slot >= 2:
			noted.Text = "client kill"
			p.kill()
			p = nil
		case n == 1:
			noted.Text = "client pause past the TTL"
			pause(ttl, 2*ttl+time.Second) // Consul waits for two TTLs
		default:
			noted.Text = "client pause within the TTL"
			pause(beat, ttl*3/4)
		}
		noted.End = now()
		r.history.note(noted)
	}
}

func checkCounter(t *testing.T, c *coord.Client, h *history) {
	value, err := counter.New(c, counterPath).Get(patient(t))
	must(t, err)
	told := map[outcome]int64{}
	sums := map[int64]bool{}
	for _, r := range h.of(kindAdd) {
		if told[r.Outcome]++; r.Outcome != succeeded {
			continue
		}
		if sums[r.Number] || r.Number > value {
			t.Errorf("an add returned a sum twice, or one above the final %d: %+v", value, r)
		}
		sums[r.Number] = true
	}
	if value < told[succeeded] || value > told[succeeded]+told[unknown] {
		t.Errorf("the counter is %d after these adds: %v", value, told)
	}
}

// figures count what happened, by name.
type figures map[string]int

func (f figures) count(h *history) {
	f["rounds"]++
	for _, r := range h.of(kindFault) {
		f[r.Text]++
	}
	for _, r := range h.of(kindGet, kindChildren, kindCommit, kindInsert, kindAdd) {
		f[fmt.Sprint(r.Kind, " ", r.Outcome)]++
	}
}

func (f figures) sum(prefix string) (sum int) {
	for name, n := range f {
		if strings.HasPrefix(name, prefix) {
			sum += n
		}
	}
	return sum
}

func (f figures) String() string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(f)) {
		fmt.Fprintf(&text, "%7d %s\n", f[name], name)
	}
	return text.String()
}
