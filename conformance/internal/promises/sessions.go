package promises

import (
	"context"
	"errors"
	"time"

	"github.com/quorate-go/quorate/conformance/internal/kit"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/internal/faults"
)

func deadlineComesBeforeExpiry(e *kit.Env) {
	c, other, ctx := e.Client(kit.ShortLived()), e.Client(), e.Context()
	claim, _, err := c.Claim(ctx, "/mine", nil)
	e.NoError(err, "a free path can be claimed")
	m := watch(ctx, e, other, "/mine", coord.Self)
	m.until("a watch yields a snapshot", "/mine=")

	c.Net.Cut()
	m.until("the node of a client that is cut off expires", "")
	e.WantError(context.Cause(claim.Context()), coord.ErrSessionLost, "a client gives up what it holds before the server does")
	kit.Equal(e, c.State(), coord.Lost, "a client past its deadline says so")

	c.Net.Heal()
	e.AwaitState(c, coord.Connected, "a client opens a new session when the server is back")
	e.Require(kit.Must(c.Session(ctx)) != claim.Session() && claim.Err() != nil, "what was lost stays lost")
	kit.Equal(e, tree(e, c), "", "a new session does not bring back the old one's nodes")
}

func failedRenewalsDisturbNothing(e *kit.Env) {
	c, ctx := e.Client(), e.Context()
	claim, _, err := c.Claim(ctx, "/mine", nil)
	e.NoError(err, "a free path can be claimed")
	deadline := claim.Session().Deadline()

	resume := make(chan struct{})
	c.Link.On(faults.Is(faults.Renew), faults.LoseRequest)
	c.Link.On(faults.Is(faults.Renew), faults.LoseReply)
	c.Link.On(faults.Is(faults.Renew), faults.Before(func() {
		select {
		case <-resume:
		case <-ctx.Done():
		}
	}))
	c.Link.On(faults.Is(faults.Read), faults.LoseRequest) // which brings the renewal forward
	kit.Must(c.Get(ctx, "/mine"))
	e.AwaitState(c, coord.Suspended, "a client says when a renewal has failed")
	close(resume)
	e.AwaitState(c, coord.Connected, "a failed renewal is tried again")

	e.Eventually("renewals move the deadline on", func() bool { return claim.Session().Deadline().After(deadline) })
	e.NoError(claim.Err(), "an outage that ends in time disturbs nothing")
	kit.Equal(e, tree(e, c), "/mine=", "an outage that ends in time disturbs nothing")
}

func newSessionAfterExpiry(e *kit.Env) {
	c, ctx := e.Client(), e.Context()
	for range 3 {
		claim, _, err := c.Claim(ctx, "/mine", nil)
		e.NoError(err, "a client whose session has expired goes on in a new one")
		c.Link.Expire()
		kit.Equal(e, tree(e, c), "", "ephemeral nodes go with their session")
		e.WantError(claim.Err(), coord.ErrSessionLost, "a client that has met an expiry gives up what it held")
		e.WantError(errorOf(c.Commit(ctx, claim.Guard(), coord.CreateOp("/late", nil))), coord.ErrFenced, "a guard of an old session fails")
	}
}

func openGivesUpOnASilentServer(e *kit.Env) {
	conn := e.Conn()
	conn.Net.Cut()
	start := time.Now()
	_, err := e.Open(conn, coord.WithConnectTimeout(2*kit.Moment))
	e.WantError(err, coord.ErrUnavailable, "Open fails if no server answers")
	e.Require(time.Since(start) < 5*time.Second, "Open heeds the connect timeout: it took %v", time.Since(start))
}

// calls returns one call of each kind.
func calls(ctx context.Context, c *kit.Client) map[string]func() error {
	return map[string]func() error{
		"Get":       func() error { return errorOf(c.Get(ctx, "/")) },
		"Children":  func() error { return errorOf(c.Children(ctx, "/")) },
		"Put":       func() error { return errorOf(c.Put(ctx, "/put", nil)) },
		"DeleteAll": func() error { return c.DeleteAll(ctx, "/missing") },
		"Claim": func() error {
			_, _, err := c.Claim(ctx, "/claims/c-", nil, coord.Sequential)
			return err
		},
		"Watch": func() error {
			for _, err := range c.Watch(ctx, "/put", coord.Self) {
				if err != nil {
					return err
				}
			}
			return errors.New("the watch ended with no error")
		},
	}
}

func closeEndsEveryCall(e *kit.Env) {
	c := e.Client()
	closeWhileBusy(e, c)
	e.AwaitEntries(0, "Close ends the session on the server")
}

func closeWithASilentServer(e *kit.Env) {
	c := e.Client()
	c.Net.Cut()
	closeWhileBusy(e, c)
}

func closeWhileBusy(e *kit.Env, c *kit.Client) {
	session := kit.Must(c.Session(e.Context()))
	busy := map[string]*kit.Pending[struct{}]{}
	for name, call := range calls(e.Context(), c) {
		busy[name] = kit.Start(e, func() (_ struct{}, err error) {
			for err == nil {
				time.Sleep(time.Millisecond)
				err = call()
			}
			return struct{}{}, err
		})
	}
	e.Sleep(kit.Moment)

	start := time.Now()
	e.Parallel(2, func(int) { e.NoError(c.Close(), "Close may be called twice, and at once") })
	e.Require(time.Since(start) < 5*time.Second, "Close returns promptly: it took %v", time.Since(start))
	e.WantError(context.Cause(session.Context()), coord.ErrClosed, "Close cancels all that is held")
	kit.Equal(e, c.State(), coord.Closed, "a closed client says so")
	for name, call := range calls(e.Context(), c) {
		e.WantError(busy[name].Err("Close ends a call to "+name), coord.ErrClosed, "Close ends a call to "+name)
		e.WantError(call(), coord.ErrClosed, name+" fails on a closed client")
	}
}
