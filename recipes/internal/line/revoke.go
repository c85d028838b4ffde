package line

import (
	"context"
	"errors"
	"strings"

	"github.com/quorate-go/quorate/coord"
)

// curatorRevoke is the data with which Curator asks the owner of an entry to let go.
const curatorRevoke = "__REVOKE__"

// ErrNotRevocable says that the owner of an entry would not hear a request to let go.
var ErrNotRevocable = errors.New("the holder does not listen for revocation")

// Revoke asks the owner of the entry at path to let go. It overwrites nothing:
// our entries get a flag, and those of a revocable Curator lock are empty.
func Revoke(ctx context.Context, c *coord.Client, path string) error {
	return rewrite(ctx, c, path, func(n coord.Node) ([]byte, error) {
		switch owner := parseOwner(n.Data); {
		case owner.Candidate:
		case owner.PID != 0:
			owner.Revoked = true
			return owner.Data(), nil
		case owner.Label == "" && !strings.Contains(n.Name(), string(Latch)):
			return []byte(curatorRevoke), nil
		}
		return nil, ErrNotRevocable
	})
}

// OnRevoke calls asked if the place has been asked to let go, or is before ctx
// ends. Where Curator has overwritten the entry's data, it restores the owner.
func (p *Place) OnRevoke(ctx context.Context, asked func()) {
	c := p.line.client
	c.Go(func(context.Context) {
		n := awaitRevoke(ctx, c, p.Path())
		if n == nil {
			return
		}
		asked()
		if string(n.Data) == curatorRevoke {
			owner := parseOwner(p.data)
			owner.Revoked = true
			_, _ = c.Set(ctx, n.Path, owner.Data(), n.Version) // only for onlookers
		}
	})
}

// awaitRevoke returns the entry once it is revoked, or nil if the watch ends first.
func awaitRevoke(ctx context.Context, c *coord.Client, path string) *coord.Node {
	for update := range c.Watch(ctx, path, coord.Self) {
		for _, change := range update.Changes {
			if change.New != nil && parseOwner(change.New.Data).Revoked {
				return change.New
			}
		}
	}
	return nil
}

// rewrite replaces the data of an entry without losing anyone else's change.
func rewrite(ctx context.Context, c *coord.Client, path string, edit func(coord.Node) ([]byte, error)) error {
	for {
		n, err := c.Get(ctx, path)
		if err != nil {
			return err
		}
		data, err := edit(n)
		if err != nil {
			return err
		}
		if _, err = c.Set(ctx, path, data, n.Version); !errors.Is(err, coord.ErrConflict) {
			return err
		}
	}
}
