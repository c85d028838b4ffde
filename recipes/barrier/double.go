package barrier

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/internal/ctxs"
	"github.com/quorate-go/quorate/recipes/internal/fault"
)

// farewell is how long a member that gives up waits to see its node removed, so
// that nobody who comes after it counts it.
const farewell = time.Second

// errLate says that a member came after the current round had begun.
var errLate = errors.New("a round is under way")

// A Double barrier lets a number of members start a piece of work together, and
// finish it together, round after round. It is safe for concurrent use: each
// call to Enter is one member.
type Double struct {
	client *coord.Client
	path   string
	size   int
}

// NewDouble returns the barrier for size members at path, which should hold nothing else.
func NewDouble(c *coord.Client, path string, size int) *Double {
	return &Double{client: c, path: path, size: size}
}

// Enter waits until enough members have come for a round to begin. One that
// comes during a round waits for the next. The context bounds the wait alone.
//
// If Enter fails, the caller no longer counts. If it succeeds, the others wait
// until it calls [Member.Leave] or loses its session.
func (d *Double) Enter(ctx context.Context) (m *Member, err error) {
	ctx, end := d.client.Observe(ctx, "barrier.enter", d.path)
	defer func() {
		err = fault.Name("enter", d.path, err)
		end(err)
	}()
	if d.size < 1 {
		return nil, fmt.Errorf("%w: the size is %d, and must be at least 1", coord.ErrConfig, d.size)
	}
	id := rand.Text()[:idLength]
	for ctx.Err() == nil {
		m, err = d.attend(ctx, id)
		if errors.Is(err, errLate) {
			err = d.finish(ctx, m.ready)
		} else if err == nil {
			return m, nil
		}
		if err = except(err, coord.ErrSessionLost, coord.ErrEvicted, coord.ErrFenced); err != nil {
			return nil, err
		}
	}
	return nil, ctxs.Ended(ctx)
}

// attend creates a member's node, and keeps it only if a round takes it in.
func (d *Double) attend(ctx context.Context, id string) (*Member, error) {
	lingering, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	defer cancel(nil)
	defer context.AfterFunc(ctx, func() {
		ctxs.Sleep(lingering, farewell)
		cancel(ctxs.Ended(ctx))
	})()

	claim, _, err := d.client.Claim(lingering, coord.Join(d.path, memberPrefix+id+"-"), nil, coord.Sequential)
	if err != nil {
		if ctx.Err() != nil {
			err = ctxs.Ended(ctx)
		}
		return nil, err
	}
	m := &Member{barrier: d, claim: claim}
	if err = m.await(ctx); err != nil {
		_ = claim.Release(lingering) // it goes on in the background
	}
	return m, err
}

// finish waits until the members of ready's round are gone, and removes ready.
// Members of later rounds are younger than ready, and hold up nobody.
func (d *Double) finish(ctx context.Context, ready coord.Node) error {
	for r, err := range d.follow(ctx) {
		if err != nil {
			return err
		}
		if !r.anyOlderThan(ready) {
			break
		}
	}
	return except(d.client.Delete(ctx, ready.Path, ready.Version), coord.ErrNotFound, coord.ErrConflict)
}
