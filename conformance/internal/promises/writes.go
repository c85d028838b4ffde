package promises

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/quorate-go/quorate/conformance/internal/kit"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/coord/driver"
	"github.com/quorate-go/quorate/internal/faults"
)

var anyWrite = faults.Writes(driver.Create, driver.Set, driver.Delete)

// lostReplyIsNoFalseConflict lets a rival undo each write before the writer can
// look, so that the node's state tells nothing.
func lostReplyIsNoFalseConflict(e *kit.Env) {
	a, b, ctx := e.Client(), e.Client(), e.Context()
	meanwhile := func(op coord.Op) {
		a.Link.On(anyWrite, faults.LoseReplyAfter(func() { <-e.Go(func() { kit.Must(b.Commit(ctx, op)) }) }))
	}
	meanwhile(coord.DeleteOp("/n", coord.AnyVersion))
	e.NoError(errorOf(a.Create(ctx, "/n", []byte("a"))), "a create whose reply is lost succeeds")
	kit.Equal(e, tree(e, b), "", "a create whose reply is lost is not repeated")

	version := kit.Must(b.Create(ctx, "/n", nil)).Version
	meanwhile(coord.SetOp("/n", []byte("b"), coord.AnyVersion))
	wrote, err := a.Set(ctx, "/n", []byte("a"), version)
	e.NoError(err, "a compare-and-set whose reply is lost succeeds")
	kit.Equal(e, tree(e, b), "/n=b", "a set whose reply is lost is not repeated")
	e.WantError(errorOf(a.Set(ctx, "/n", nil, wrote.Version)), coord.ErrConflict, "a write returns its own version, and not a later one")

	meanwhile(coord.CreateOp("/n", []byte("again")))
	e.NoError(a.Delete(ctx, "/n", coord.AnyVersion), "a delete whose reply is lost succeeds")
	kit.Equal(e, tree(e, b), "/n=again", "a delete whose reply is lost is not repeated")

	// The steps that settle the doubt can fail too.
	a.Link.On(faults.Is(faults.Commit), faults.DelayRequest)
	a.Link.On(faults.Is(faults.Commit), faults.LoseReply)
	a.Link.On(faults.Is(faults.Read), faults.LoseReply)
	kit.Must(a.Create(ctx, "/q/item-", nil, coord.Sequential))
	a.Link.Heal()
	kit.Equal(e, len(kit.Must(b.Children(ctx, "/q"))), 1, "a write happens once through several faults")
}

func writesHappenOnceOnABadNetwork(e *kit.Env) {
	c, reader, ctx := e.Client(), e.Client(), e.Context()
	kit.Must(c.Create(ctx, "/q/item-", nil, coord.Sequential))
	for i, fault := range []func(){c.Net.DropReplies, c.Net.HoldRequests, c.Net.Cut, func() { c.Net.Cut(); c.Net.Reset() }} {
		fault()
		write := kit.Start(e, func() (coord.Result, error) { return c.Create(ctx, "/q/item-", nil, coord.Sequential) })
		kit.Quiet(e, write.Done, "a write returns only on the server's word")
		c.Net.Heal()
		made := write.Value("a write outlasts a short outage")
		kit.Equal(e, kit.Must(reader.Get(ctx, made.Path)).Version, made.Version, "a write returns its true result")
		kit.Equal(e, len(kit.Must(reader.Children(ctx, "/q"))), i+2, "a write that succeeds was applied once")
	}
}

// concurrentWritesKeepTheirOwnOutcomes has enough writes at once to share commits.
func concurrentWritesKeepTheirOwnOutcomes(e *kit.Env) {
	c, ctx := e.Client(), e.Context()
	kit.Must(c.Create(ctx, "/taken", nil))
	for _, fault := range []faults.Fault{faults.LoseReply, faults.DelayRequest, faults.LoseReply, faults.LoseRequest, faults.LoseReply} {
		c.Link.On(faults.Nth(2, anyWrite), fault)
	}
	const writers = 60
	e.Parallel(writers, func(i int) {
		if i%6 == 0 {
			e.WantError(errorOf(c.Create(ctx, "/taken", nil)), coord.ErrExists, "a write fails for its own reason")
			return
		}
		made, err := c.Create(ctx, fmt.Sprintf("/q/%d/item-", i%20), []byte(strconv.Itoa(i)), coord.Sequential)
		e.NoError(err, "a write does not fail for another's reason")
		n := kit.Must(c.Get(ctx, made.Path))
		e.Require(string(n.Data) == strconv.Itoa(i) && n.Version == made.Version && n.Seq == made.Seq, "a write returns its own result: got %+v for %+v", made, n)
	})
	c.Link.Heal()
	var items int
	for _, n := range kit.Must(c.List(ctx, "/q", coord.Subtree)) {
		if !n.Dir {
			items++
		}
	}
	kit.Equal(e, items, writers-writers/6, "each write that succeeded was applied once")
}

func unknownOutcomeIsReported(e *kit.Env) {
	c := e.Client()
	c.Net.DropReplies()
	err := errorOf(c.Create(e.Timeout(kit.Moment), "/a", nil))
	e.WantError(err, coord.ErrOutcomeUnknown, "a write whose context ends in flight has an unknown outcome")
	e.WantError(err, context.DeadlineExceeded, "the error says why the outcome is unknown")
	c.Net.Heal()

	err = errorOf(c.Create(e.Timeout(0), "/b", nil))
	e.Require(errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, coord.ErrOutcomeUnknown), "a write that was never sent has a definite error: got %v", err)
	e.Require(!kit.Must(c.Exists(e.Context(), "/b")), "a write with a definite error is not applied")
}

func guardsFence(e *kit.Env) {
	c, operator, ctx := e.Client(), e.Client(), e.Context()
	claim, _, err := c.Claim(ctx, "/owner", nil)
	e.NoError(err, "a free path can be claimed")
	e.NoError(errorOf(c.Commit(ctx, claim.Guard(), coord.CreateOp("/early", nil))), "a guard passes while its node stands")

	e.NoError(operator.Delete(ctx, "/owner", coord.AnyVersion), "anyone can delete a claimed node")
	next, _, err := operator.Claim(ctx, "/owner", []byte("next"))
	e.NoError(err, "a free path can be claimed")
	e.Require(next.Token() > claim.Token(), "tokens rise with each owner: %d came after %d", next.Token(), claim.Token())
	e.WantError(errorOf(c.Commit(ctx, claim.Guard(), coord.CreateOp("/late", nil))), coord.ErrFenced, "a guard fails once its node is gone, though another has its path")
	e.WantError(claim.Set(ctx, nil), coord.ErrEvicted, "a claim does not write another's node")
	e.NoError(claim.Release(ctx), "a claim that is gone can be released")
	kit.Equal(e, tree(e, c), "/early= /owner=next", "a former owner changes nothing")
}
