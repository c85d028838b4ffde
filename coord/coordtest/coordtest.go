// Package coordtest gives a test a cluster of its own, in memory, and the means
// to break a client's connection to it.
//
//	cluster := coordtest.New(t)
//	c := cluster.Client()
//	hold, err := lock.NewMutex(c, "/locks/job").Acquire(t.Context())
//	...
//	cluster.Cut(c)
//	<-hold.Context().Done()
//
// Inside [testing/synctest.Test] the cluster runs on the bubble's clock, so
// waiting for a session to expire takes no time.
package coordtest

import (
	"context"
	"sync"
	"testing"

	"github.com/quorate-go/quorate/backends/memory"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/coord/driver"
	"github.com/quorate-go/quorate/internal/faults"
)

// A Cluster is a store that only its own clients reach. It keeps the same rules
// and limits as a real server, and is safe for concurrent use.
//
// Its controls take one of its clients, or a client derived from one.
type Cluster struct {
	t     testing.TB
	store *memory.Cluster

	mu    sync.Mutex
	links map[string]*faults.Link // by client ID
}

// New returns an empty cluster. Its clients are closed when the test ends.
func New(t testing.TB) *Cluster {
	return &Cluster{t: t, store: memory.NewCluster(), links: map[string]*faults.Link{}}
}

// Client opens a client with a session of its own, as another process would
// have. It fails the test if an option is wrong.
func (c *Cluster) Client(options ...coord.Option) *coord.Client {
	c.t.Helper()
	link := faults.New(c.store.Open)
	// Not the test's context, which has ended by the time that its clean-ups run.
	client, err := coord.Open(context.Background(), "mem://coordtest", append([]coord.Option{coord.WithDriver(link.Open)}, options...)...)
	if err != nil {
		c.t.Fatalf("coordtest: %v", err)
	}
	c.t.Cleanup(func() {
		link.Disarm()
		link.Heal()
		client.Close()
		link.Close()
	})
	c.mu.Lock()
	defer c.mu.Unlock()
	c.links[client.ID()] = link
	return client
}

// Cut silently drops the client's traffic until [Cluster.Heal]. Its calls hang.
// If the cut lasts, the client gives up all that it holds, and a little later
// its session expires.
func (c *Cluster) Cut(client *coord.Client) { c.link(client).Cut() }

// Heal ends a cut. Requests that were sent during it arrive now.
func (c *Cluster) Heal(client *coord.Client) { c.link(client).Heal() }

// Expire ends the client's session on the server, as an operator might, so that
// its ephemeral nodes are gone when Expire returns. The client finds out later,
// and opens a new session.
//
// After [Cluster.Cut] it does not find out until its deadline, which makes it a
// holder that wrongly believes that it still holds, like one that was paused.
func (c *Cluster) Expire(client *coord.Client) { c.link(client).Expire() }

// LoseReply loses the reply to the client's next write, after the cluster has
// acted on it. Each call loses one more.
func (c *Cluster) LoseReply(client *coord.Client) {
	c.link(client).On(faults.Writes(driver.Create, driver.Set, driver.Delete), faults.LoseReply)
}

func (c *Cluster) link(client *coord.Client) *faults.Link {
	c.mu.Lock()
	defer c.mu.Unlock()
	link := c.links[client.ID()]
	if link == nil {
		panic("coordtest: the client was not opened by this cluster")
	}
	return link
}
