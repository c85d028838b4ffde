//go:build unix

package cluster

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/quorate-go/quorate/conformance/servers"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/election"
	"github.com/quorate-go/quorate/recipes/lock"
)

const valuePath = "/value"

// lostMember takes away the member that two clients use. One can move, and the other cannot.
func lostMember(t *testing.T, c *cluster) {
	blows := []blow{{isolate, leader}, {freeze, follower}}
	if *long {
		blows = append(blows, blow{isolate, follower}, blow{freeze, leader}, blow{kill, leader})
	}
	for _, b := range blows {
		t.Run(b.String(), func(t *testing.T) { loseMember(t, c, b.fault, c.find(t, b.role)) })
	}
}

func loseMember(t *testing.T, c *cluster, f fault, m *servers.Member) {
	s := c.newSpace()
	mover, stranded, writer := c.openOn(t, s, m), s.open(t, defaultTTL, m.Addr()), s.open(t, defaultTTL, c.hostsBut(m)...)
	put(t, stranded, valuePath, "old")
	hold := acquire(t, mover, "/locks/held")
	w := watch(t, mover)
	w.await(t, "old")

	c.during(t, f, func() {
		began := time.Now()
		put(t, writer, valuePath, "new")
		var minority sync.WaitGroup
		defer minority.Wait()
		probeMinority(t, &minority, m, stranded)

		noticed := w.await(t, "new").Sub(began)
		t.Logf("the watch was stale or had caught up after %v", noticed.Round(time.Millisecond))
		if noticed > defaultTTL {
			t.Error("that is more than a TTL")
		}
		checkStillHeld(t, mover, hold)
	}, m)
}

// probeMinority checks that a member without a quorum serves nothing old and grants nothing.
func probeMinority(t *testing.T, probes *sync.WaitGroup, m *servers.Member, stranded *coord.Client) {
	ctx := within(t, 3*time.Second)
	probes.Go(func() {
		if node, err := stranded.Get(ctx, valuePath); err == nil && string(node.Data) != "new" || errors.Is(err, coord.ErrNotFound) {
			t.Errorf("the minority read %q, %v", node.Data, err)
		}
	})
	probes.Go(func() {
		if _, err := lock.NewMutex(stranded, "/locks/free").TryAcquire(ctx); err == nil {
			t.Error("the minority granted a lock")
		}
	})
	probes.Go(func() {
		if m.Write(ctx) == nil {
			t.Error("the member took a write, so the fault leaks")
		}
	})
}

// A watcher has the updates of a watch on valuePath, with their times.
type watcher chan timedUpdate

type timedUpdate struct {
	coord.Update
	at time.Time
}

func watch(t *testing.T, c *coord.Client) watcher {
	w, ctx := make(watcher, 1000), patient(t)
	go func() {
		defer close(w)
		for update, err := range c.Watch(ctx, valuePath, coord.Self) {
			if err == nil {
				w <- timedUpdate{update, time.Now()}
			}
		}
	}()
	return w
}

// await waits for a value, and returns when the first update on the way to it came.
func (w watcher) await(t *testing.T, value string) (first time.Time) {
	t.Helper()
	for update := range w {
		if first.IsZero() {
			first = update.at
		}
		for _, change := range update.Changes {
			if change.New != nil && string(change.New.Data) == value {
				return first
			}
		}
	}
	t.Fatalf("the watch never saw %q", value)
	return first
}

func acquire(t *testing.T, c *coord.Client, path string) *lock.Hold {
	t.Helper()
	hold, err := lock.NewMutex(c, path).Acquire(patient(t))
	must(t, err)
	return hold
}

// checkStillHeld asks the server, and waits for a renewal.
func checkStillHeld(t *testing.T, c *coord.Client, hold *lock.Hold) {
	t.Helper()
	deadline := hold.Session().Deadline()
	must(t, errorOf(c.Commit(patient(t), hold.Guard())))
	eventually(t, func() error {
		if must(t, hold.Err()); hold.Session().Deadline().Equal(deadline) {
			return errors.New("no renewal")
		}
		return nil
	})
}

// rollingRestart restarts each member in turn, under holders that start on every one of them.
func rollingRestart(t *testing.T, c *cluster) {
	s := c.newSpace()
	holds := map[*coord.Client]*lock.Hold{}
	for n := range 12 {
		client := s.open(t, defaultTTL, c.hosts(n)...)
		holds[client] = acquire(t, client, "/locks/"+client.ID())
	}
	for _, m := range c.all() {
		c.during(t, stop, func() {}, m)
	}
	t.Run("holds", func(t *testing.T) {
		var checks sync.WaitGroup
		for client, hold := range holds {
			checks.Go(func() { t.Run("", func(t *testing.T) { checkStillHeld(t, client, hold) }) })
		}
		checks.Wait()
	})
}

// oldElectionEntry crashes every member until the leader has given up its
// session. The servers come back with that session, and its entry, intact.
func oldElectionEntry(t *testing.T, c *cluster) {
	s := c.newSpace()
	join := func(id string, ttl time.Duration) (*election.Election, *election.Latch) {
		// Consul's agent would keep the request to close the session, and pass it on later.
		e := election.New(s.open(t, ttl, addrs(c.Members())...), "/election", election.WithID(id))
		latch, err := e.Join(patient(t))
		must(t, err)
		return e, latch
	}
	e, a := join("a", 4*time.Second)
	var term *election.Term
	eventually(t, func() (err error) {
		term, err = leadAgain(t, c, e, a)
		return err
	})

	_, b := join("b", defaultTTL)
	if _, err := b.Await(within(t, beat)); err == nil && term.Err() == nil {
		t.Fatal("there are two leaders")
	}
	must(t, a.Close())
	must(t, errorOf(b.Await(patient(t))))
}

// leadAgain returns the latch's term after a crash, or an error if the old entry went too soon to be seen.
func leadAgain(t *testing.T, c *cluster, e *election.Election, latch *election.Latch) (*election.Term, error) {
	old, err := latch.Await(patient(t))
	must(t, err)
	first := make(chan election.Candidate, 1)
	c.during(t, kill, func() {
		<-old.Context().Done()
		time.Sleep(old.Session().Margin() + 1500*time.Millisecond) // until it has stopped trying to close the session
		go func(ctx context.Context) {
			candidate, _ := e.Leader(ctx) // the zero candidate is not the old one
			first <- candidate
		}(patient(t))
	}, c.Members()...)

	term, err := latch.Await(patient(t))
	must(t, err)
	current, err := e.Leader(patient(t))
	must(t, err)
	if term.Token() <= old.Token() || current.Token != term.Token() && term.Err() == nil {
		t.Fatalf("it leads with token %d after %d, and the server's leader has %d", term.Token(), old.Token(), current.Token)
	}
	if (<-first).Token != old.Token() {
		return nil, errors.New("the old entry was not visible after the restart")
	}
	return term, nil
}
