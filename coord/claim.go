package coord

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/quorate-go/quorate/coord/driver"
	"github.com/quorate-go/quorate/internal/ctxs"
)

// A Claim is an ephemeral node that this client owns and will not leave behind.
// Locks, elections and registrations are made of claims. A claim does not watch
// its node, and is safe for concurrent use.
type Claim struct {
	client  *Client
	session *Session
	abs     string
	unique  bool // no other node will ever have this path
	token   int64
	version atomic.Int64 // the latest that is known

	ctx    context.Context
	cancel context.CancelCauseFunc

	release    sync.Once
	released   chan struct{}
	releaseErr error
	removed    atomic.Bool // the release has been confirmed
	evicted    atomic.Bool // the release found the node gone
}

// Claim creates an ephemeral node, and returns it with the result of the create.
// If the call fails, even by cancellation, no node stays behind. The context
// bounds the call alone.
func (c *Client) Claim(ctx context.Context, path string, data []byte, modes ...Mode) (*Claim, Result, error) {
	return c.ClaimIf(ctx, CreateOp(path, data, modes...))
}

// ClaimIf is like [Client.Claim] for the node of a [CreateOp], which it creates
// in one transaction with others. If any of those writes, the call can fail with
// [ErrOutcomeUnknown], as Commit can. The claim's node still does not stay behind.
// The results of the others are not returned.
func (c *Client) ClaimIf(ctx context.Context, op Op, others ...Op) (*Claim, Result, error) {
	op.mode |= Ephemeral
	all := append([]Op{op}, others...)
	undoable := !slices.ContainsFunc(others, func(o Op) bool { return o.kind != driver.Check })
	var result Result
	claim, err := call(ctx, c, "claim", op.path, func(observed context.Context) (claim *Claim, err error) {
		if op.kind != driver.Create {
			return nil, fmt.Errorf("%w: the first operation of a claim must be a CreateOp", ErrInvalidTransaction)
		}
		ops, err := c.compileAll(all)
		if err != nil {
			return nil, err
		}
		err = c.conn.withSession(observed, func(bounded context.Context, s *Session, failures int) error {
			if failures > 0 {
				ops, _ = c.compileAll(all) // the old name may be taken by the old session
			}
			create := ops[0]
			results, err := s.submitGuarded(bounded, all, ops, failures, func(results []driver.Result, err error) {
				if err == nil {
					c.conn.spawn(c.newClaim(ctx, s, create, results[0]).Drop)
				}
			})
			if errors.Is(err, ErrOutcomeUnknown) && undoable {
				return retryable{errors.New("the create was not confirmed")} // and is undone, whatever became of it
			}
			if err == nil {
				claim, result = c.newClaim(ctx, s, create, results[0]), c.result(create, results[0])
			}
			return err
		})
		return claim, err
	})
	return claim, result, err
}

func (c *Client) newClaim(values context.Context, s *Session, op driver.Op, r driver.Result) *Claim {
	claim := &Claim{client: c, session: s, abs: r.Path, unique: op.Unique, token: r.Revision, released: make(chan struct{})}
	claim.version.Store(r.Revision)
	claim.ctx, claim.cancel = context.WithCancelCause(s.ctx)
	claim.ctx = ctxs.WithValues(claim.ctx, values)
	return claim
}

// Path returns the path of the node.
func (cl *Claim) Path() string { return relative(cl.client.prefix, cl.abs) }

// Token returns the revision at which the node was created, which is its
// [Node.Created]. It is higher than that of any node created before it.
func (cl *Claim) Token() int64 { return cl.token }

// Session returns the session that owns the node.
func (cl *Claim) Session() *Session { return cl.session }

// Context ends when the claim is released or its session ends, and
// [context.Cause] says which. It has the values of the context given to Claim.
func (cl *Claim) Context() context.Context { return cl.ctx }

// Err returns why the claim is no longer held, or nil. Like [Session.Err], it
// looks at the clock.
func (cl *Claim) Err() error {
	if err := cl.session.Err(); err != nil {
		cl.cancel(err)
	}
	return context.Cause(cl.ctx)
}

// Guard returns an operation that makes a transaction fail with [ErrFenced]
// once the claim is no longer held or its node is gone. The server judges that,
// so it holds however long this process is paused.
func (cl *Claim) Guard() Op { return Op{kind: driver.Check, path: cl.Path(), claim: cl} }

// GuardWhile is like Guard, for a right that can end before the claim does. It
// also fails once held returns an error. A transaction that is under way by then
// fails too if the node is written first, so such a write fences them all.
func (cl *Claim) GuardWhile(held func() error) Op {
	op := cl.Guard()
	op.while = held
	return op
}

// ReleaseOp is like Guard, and also releases the claim if the transaction succeeds.
func (cl *Claim) ReleaseOp() Op { return Op{kind: driver.Delete, path: cl.Path(), claim: cl} }

// deleted ends a claim whose node a transaction has deleted.
func (cl *Claim) deleted() {
	cl.release.Do(func() {
		cl.cancel(ErrReleased)
		cl.removed.Store(true)
		close(cl.released)
	})
}

// check compiles the guard for a transaction of c.
func (cl *Claim) check(c *Client, kind driver.Kind, versioned bool) (driver.Op, error) {
	if !driver.Beneath(cl.abs, c.conn.Namespace) {
		return driver.Op{}, fmt.Errorf("%w: the guard is from another namespace", ErrInvalidTransaction)
	}
	if !cl.unique && cl.client.conn != c.conn {
		// On another cluster, some node might have the same path and version.
		return driver.Op{}, fmt.Errorf("%w: the guard is from another client", ErrInvalidTransaction)
	}
	op := cl.op(kind, nil)
	if versioned {
		op.Version = cl.version.Load()
	}
	return op, nil
}

// op returns an operation that can only touch the claim's own node.
func (cl *Claim) op(kind driver.Kind, data []byte) driver.Op {
	op := driver.Op{Kind: kind, Path: cl.abs, Data: data, Unique: cl.unique}
	if !cl.unique {
		op.Version = cl.version.Load()
	}
	return op
}

// Set replaces the node's data. It fails with [ErrEvicted] if the node is gone,
// and never touches another that has taken its path.
func (cl *Claim) Set(ctx context.Context, data []byte) error {
	_, err := call(ctx, cl.client, "set", cl.Path(), func(ctx context.Context) (struct{}, error) {
		ops, err := cl.client.compileAll([]Op{SetOp(cl.Path(), data, AnyVersion)})
		if err != nil {
			return struct{}{}, err
		}
		ctx, cancel := ctxs.Either(ctx, cl.ctx)
		defer cancel()
		return struct{}{}, cl.client.conn.retry.run(ctx, func(failures int) error {
			return cl.write(ctx, driver.Set, ops[0].Data, failures)
		})
	})
	return err
}

// write makes one attempt to set or delete the node.
func (cl *Claim) write(ctx context.Context, kind driver.Kind, data []byte, failures int) error {
	for {
		t := &txn{ops: []driver.Op{cl.op(kind, data)}, failures: failures, repeatable: kind == driver.Delete}
		results, err := cl.session.pipeline.submit(ctx, t)
		switch {
		case err == nil && kind == driver.Set:
			cl.version.Store(results[0].Revision)
			return nil
		case !unmet(err):
			return err
		case !errors.Is(err, ErrConflict):
			return ErrEvicted
		}
		if err := cl.refresh(ctx, failures); err != nil {
			return err
		}
	}
}

// refresh finds out whether someone has written the node, or replaced it with their own.
func (cl *Claim) refresh(ctx context.Context, failures int) error {
	nodes, err := cl.session.read(ctx, driver.Query{Path: cl.abs}, failures)
	if err != nil {
		return err
	}
	if len(nodes) != 1 || nodes[0].Path != cl.abs || nodes[0].Created != cl.token {
		return ErrEvicted
	}
	cl.version.Store(nodes[0].Version)
	return nil
}

// Release cancels the claim's context and deletes its node. It returns nil once
// the node is gone or the session has ended. If it returns an error instead,
// the delete goes on in the background. It may be called again.
func (cl *Claim) Release(ctx context.Context) error {
	cl.Drop()
	select {
	case <-cl.released:
		return failure("release", cl.Path(), cl.releaseErr)
	case <-cl.session.ctx.Done():
		return nil
	case <-ctx.Done():
	}
	select {
	case <-cl.released:
		return failure("release", cl.Path(), cl.releaseErr)
	default:
		return failure("release", cl.Path(), ctxs.Ended(ctx))
	}
}

// Lost returns why the claim ended before it was released, or nil. Unlike Err,
// it includes a loss that only came to light in Release.
func (cl *Claim) Lost() error {
	switch err := cl.Err(); {
	case !errors.Is(err, ErrReleased):
		return err
	case cl.evicted.Load():
		return ErrEvicted
	case !cl.removed.Load() && errors.Is(cl.session.Err(), errExpired):
		return errExpired
	}
	return nil
}

// Drop is like Release, but does not wait for the delete.
func (cl *Claim) Drop() {
	cl.release.Do(func() {
		cl.cancel(ErrReleased)
		// The first try nearly always succeeds, and needs no goroutine.
		cl.session.pipeline.enqueue(&txn{ops: []driver.Op{cl.op(driver.Delete, nil)}, repeatable: true, unattended: cl.tried})
	})
}

// tried takes the outcome of the first try at deleting the node.
func (cl *Claim) tried(_ []driver.Result, err error) {
	if gone := errors.Is(err, ErrNotFound); gone || err == nil {
		cl.evicted.Store(gone)
		cl.removed.Store(true)
		close(cl.released)
		return
	}
	cl.client.conn.spawn(func() { cl.remove(unmet(err)) })
}

// remove deletes the node however long that takes. Release hears of a refusal,
// or that the retry policy has run out, but the node would block others for as
// long as the session lives, so it tries on.
func (cl *Claim) remove(untouched bool) {
	var once sync.Once
	report := func(err error) {
		once.Do(func() {
			cl.releaseErr = err
			close(cl.released)
		})
	}
	ctx := cl.session.ctx
	_ = backoff.run(ctx, func(failures int) error {
		err := cl.write(ctx, driver.Delete, nil, failures)
		if gone := errors.Is(err, ErrEvicted); gone || err == nil {
			cl.evicted.Store(gone && untouched && failures == 0) // or else an earlier try may have deleted it
			cl.removed.Store(true)
			return nil
		}
		switch _, again := cl.client.conn.retry(failures + 1); {
		case ctx.Err() != nil: // the node goes with the session
		case refused(err):
			report(err)
		case !again:
			report(unavailable(err))
		}
		return retryable{err}
	})
	report(nil)
}
