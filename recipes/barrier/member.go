package barrier

import (
	"context"
	"errors"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/internal/ctxs"
	"github.com/quorate-go/quorate/recipes/internal/fault"
)

// A Member takes part in one round of a [Double] barrier.
type Member struct {
	barrier *Double
	claim   *coord.Claim
	// ready began the round. Its members are the nodes that were there before it.
	ready coord.Node
}

// Context ends when the member leaves or its session ends, and [context.Cause]
// says which. From then on the others do not wait for it.
func (m *Member) Context() context.Context { return m.claim.Context() }

// Leave waits until every member of the round has called Leave or died. Even if
// ctx ends first, the others no longer wait for this one. It may be called again.
//
// If the others may have gone on before it was called, it fails with
// [coord.ErrSessionLost], or with [coord.ErrEvicted] if someone deleted its node.
func (m *Member) Leave(ctx context.Context) (err error) {
	d := m.barrier
	ctx, end := d.client.Observe(ctx, "barrier.leave", d.path)
	if err = m.claim.Release(ctx); err == nil {
		err = d.finish(ctx, m.ready)
	}
	if err == nil {
		err = m.claim.Lost()
	}
	err = fault.Name("leave", d.path, err)
	end(err)
	return err
}

// await returns nil once the member is in a round.
func (m *Member) await(ctx context.Context) error {
	ctx, cancel := ctxs.Either(ctx, m.claim.Context())
	defer cancel()
	for r, err := range m.barrier.follow(ctx) {
		if err != nil {
			return err
		}
		if admitted, err := m.consider(ctx, r); admitted || err != nil {
			return err
		}
	}
	return ctxs.Ended(ctx)
}

func (m *Member) consider(ctx context.Context, r *room) (admitted bool, err error) {
	switch _, present := r.members[m.claim.Path()]; {
	case !present:
		return false, coord.ErrEvicted
	case r.ready == nil && len(r.members) >= m.barrier.size && r.isNewest(m.claim.Token()):
		return false, m.begin(ctx, r)
	case r.ready == nil:
		return false, nil
	}
	m.ready = *r.ready
	if m.claim.Token() <= m.ready.Created {
		return true, m.claim.Err()
	}
	return false, m.stepOut(ctx)
}

// begin starts a round if enough members are there at one moment, which a
// watch of their data cannot show.
func (m *Member) begin(ctx context.Context, r *room) error {
	d := m.barrier
	names, err := d.client.List(ctx, d.path, coord.Names)
	if err != nil || r.count(names) < d.size {
		return err
	}
	_, err = d.client.Commit(ctx, m.claim.Guard(), coord.CreateOp(coord.Join(d.path, readyName), []byte(readyName)))
	return except(err, coord.ErrExists)
}

// stepOut removes the node of a latecomer, for which Curator's members would
// wait before they leave. Once that round is over it stays, as it may have been
// counted for the next.
func (m *Member) stepOut(ctx context.Context) error {
	_, err := m.barrier.client.Commit(ctx, m.claim.ReleaseOp(), coord.CheckOp(m.ready.Path, m.ready.Version))
	switch {
	case err == nil:
		return errLate
	case errors.Is(err, coord.ErrNotFound), errors.Is(err, coord.ErrConflict):
		return nil
	}
	return err
}
