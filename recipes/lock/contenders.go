package lock

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/internal/fault"
	"github.com/quorate-go/quorate/recipes/internal/line"
)

// ErrNotRevocable is the error of [Revoke] for a contender that has no way to
// hear it: a candidate in an election, or a Curator lock that is not revocable.
var ErrNotRevocable = line.ErrNotRevocable

// A Kind says with whom a contender can share a lock.
type Kind string

const (
	// Exclusive is a contender for a mutex, a writer, or a candidate in an election.
	Exclusive Kind = "exclusive"
	// Shared is a reader, or a writer that has downgraded.
	Shared Kind = "shared"
	// Counted is a contender for a semaphore.
	Counted Kind = "counted"
)

var kinds = [...]Kind{line.Exclusive: Exclusive, line.Shared: Shared, line.Counted: Counted}

// A Contender holds a lock or waits for it.
type Contender struct {
	Holds bool
	// Token is that of its hold, now or to come.
	Token int64
	// Path is that of its entry.
	Path string
	Kind Kind
	// Permits of Limit are what a Counted contender asks for. Others have 1 of 0.
	Permits, Limit int
	// Revoked says that it has been asked to let go.
	Revoked bool

	// The Label of a candidate in an election is its ID. For an entry made by
	// another library, or for one to read, Label is its data and the rest is zero.
	Host  string
	PID   int
	Label string
	Since time.Time // when it joined the line, by its own clock
}

// Contenders lists the holders and then the waiters of the lock, semaphore or
// election at path, in order, without joining them.
func Contenders(ctx context.Context, c *coord.Client, path string) ([]Contender, error) {
	members, err := membersAt(ctx, c, path)
	if err != nil {
		return nil, fault.Name("contenders", path, err)
	}
	contenders := make([]Contender, len(members))
	for i, m := range members {
		contenders[i] = Contender{
			Holds: m.Holds, Token: m.Node.Created, Path: m.Node.Path,
			Kind: kinds[m.Kind], Permits: m.Permits, Limit: m.Limit, Revoked: m.Revoked,
			Host: m.Host, PID: m.PID, Label: m.Label, Since: m.Since,
		}
	}
	return contenders, nil
}

// Revoke asks the contender at path that has the token to let go, and does not
// wait for it to. Only a holder that listens to [Hold.Revoked] hears, or a
// revocable Curator lock. It fails with [coord.ErrNotFound] if that contender is gone.
func Revoke(ctx context.Context, c *coord.Client, path string, token int64) error {
	entry, err := findEntry(ctx, c, path, token)
	if err == nil {
		err = line.Revoke(ctx, c, entry.Path)
	}
	return fault.Name("revoke", path, err)
}

// Evict removes the contender at path that has the token, and never one that has
// taken its place: if it is gone, Evict fails with [coord.ErrNotFound].
//
// The next waiter may start before an evicted holder has heard, so only tokens
// and guards keep the two apart. An evicted waiter joins again at the back.
func Evict(ctx context.Context, c *coord.Client, path string, token int64) error {
	for {
		entry, err := findEntry(ctx, c, path, token)
		if err == nil {
			err = c.Delete(ctx, entry.Path, entry.Version)
		}
		if !errors.Is(err, coord.ErrConflict) {
			return fault.Name("evict", path, err)
		}
	}
}

func findEntry(ctx context.Context, c *coord.Client, path string, token int64) (coord.Node, error) {
	members, err := membersAt(ctx, c, path)
	if err != nil {
		return coord.Node{}, err
	}
	i := slices.IndexFunc(members, func(m line.Member) bool { return m.Node.Created == token })
	if i < 0 {
		return coord.Node{}, fmt.Errorf("no contender has the token %d: %w", token, coord.ErrNotFound)
	}
	return members[i].Node, nil
}

// membersAt returns the line at path, and that of a semaphore there.
func membersAt(ctx context.Context, c *coord.Client, path string) ([]line.Member, error) {
	nodes, err := c.List(ctx, path, coord.Children)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(nodes, func(n coord.Node) bool { return n.Name() == leasesDir }) {
		return line.Arrange(c.Logger(), nodes), nil
	}
	nodes = slices.DeleteFunc(nodes, func(n coord.Node) bool { return n.Name() == leasesDir || n.Name() == curatorLocksDir })
	leases, err := line.Members(ctx, c, coord.Join(path, leasesDir))
	return append(line.Arrange(c.Logger(), nodes), leases...), err
}
