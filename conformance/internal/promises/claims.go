package promises

import (
	"github.com/quorate-go/quorate/conformance/internal/kit"
	"github.com/quorate-go/quorate/coord"
)

func fencingIsReportedFirst(e *kit.Env) {
	c, operator, ctx := e.Client(), e.Client(), e.Context()
	claim, _, err := c.Claim(ctx, "/line/entry-", nil, coord.Sequential)
	e.NoError(err, "a client can make a claim")
	unmet := coord.DeleteOp("/missing", coord.AnyVersion)
	_, err = c.Commit(ctx, claim.Guard(), unmet)
	e.WantError(err, coord.ErrNotFound, "a guard that holds is not blamed")

	e.NoError(operator.Delete(ctx, claim.Path(), coord.AnyVersion), "an operator can delete an entry")
	for _, ops := range [][]coord.Op{{claim.Guard(), unmet}, {unmet, claim.Guard()}} {
		_, err = c.Commit(ctx, ops...)
		e.WantError(err, coord.ErrFenced, "a guard that fails is reported, whatever else fails")
	}
}

func payloadGoesWithItsSession(e *kit.Env) {
	a, b, ctx := e.Client(), e.Client(), e.Context()
	claim, _, err := a.Claim(ctx, "/line/entry-", []byte("first"), coord.Sequential)
	e.NoError(err, "a client can make a claim")
	e.NoError(claim.Set(ctx, []byte("second")), "an owner can update its payload")
	kit.Equal(e, string(kit.Must(b.Get(ctx, claim.Path())).Data), "second", "others read an updated payload")
	kit.Must(b.Set(ctx, claim.Path(), []byte("third"), coord.AnyVersion))

	a.Link.Cut() // so that the owner cannot tidy up
	defer a.Link.Heal()
	a.Link.Expire()
	e.AwaitEntries(0, "an updated entry goes with its session")
	kit.Equal(e, len(kit.Must(b.Children(ctx, "/line"))), 0, "a payload goes with its entry")
}
