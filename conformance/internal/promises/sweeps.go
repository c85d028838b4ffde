package promises

import (
	"context"
	"errors"

	"github.com/quorate-go/quorate/conformance/internal/kit"
	"github.com/quorate-go/quorate/coord"
)

// wantOnce checks how often a write with the given error was applied.
func wantOnce(t *kit.Trial, write string, err error, applied int) {
	switch {
	case t.Succeeded(err, write+" outlasts a fault"):
		kit.Equal(t.Env, applied, 1, write+" that succeeds was applied once")
	case errors.Is(err, coord.ErrOutcomeUnknown):
		t.Require(applied <= 1, "%s is applied at most once: got %d times", write, applied)
	default:
		kit.Equal(t.Env, applied, 0, write+" with a definite error is never applied")
	}
}

func count(found bool) int {
	if found {
		return 1
	}
	return 0
}

func sweepNodes(e *kit.Env) {
	kit.Sweep(e, func(t *kit.Trial) {
		other, ctx := t.Client(), t.Context()
		made := kit.Must(other.Commit(ctx, coord.CreateOp("/set", nil), coord.CreateOp("/delete", nil)))

		item, createErr := t.Victim.Create(t.Ctx, "/q/item-", nil, coord.Sequential)
		wrote, setErr := t.Victim.Set(t.Ctx, "/set", []byte("new"), made[0].Version)
		deleteErr := t.Victim.Delete(t.Ctx, "/delete", coord.AnyVersion)
		if deleteErr == nil {
			kit.Must(other.Create(ctx, "/delete", []byte("again"))) // for a late delete to hit
		}
		_, err := t.Victim.Get(t.Ctx, "/set")
		t.Succeeded(err, "a read outlasts a fault")
		t.Settle()

		items := kit.Must(other.List(ctx, "/q", coord.Children))
		wantOnce(t, "a create", createErr, len(items))
		t.Require(createErr != nil || items[0].Path == item.Path && items[0].Seq == item.Seq && items[0].Version == item.Version,
			"a create returns its true result: got %+v for %+v", item, items)
		n := kit.Must(other.Get(ctx, "/set"))
		wantOnce(t, "a set", setErr, count(string(n.Data) == "new"))
		t.Require(setErr != nil || n.Version == wrote.Version, "a set returns its true version: got %d for %+v", wrote.Version, n)
		gone := !kit.Must(other.Exists(ctx, "/delete"))
		wantOnce(t, "a delete", deleteErr, count(deleteErr == nil)+count(gone))
	})
}

func sweepTransaction(e *kit.Env) {
	kit.Sweep(e, func(t *kit.Trial) {
		other, ctx := t.Client(), t.Context()
		kit.Must(other.Commit(ctx, coord.CreateOp("/todo", nil), coord.CreateOp("/state", []byte("before"))))

		_, err := t.Victim.Commit(t.Ctx, coord.CreateOp("/never", nil), coord.CreateOp("/todo", nil))
		t.Require(err != nil, "a transaction with a condition that does not hold fails")
		if !errors.Is(err, coord.ErrExists) {
			t.Succeeded(err, "a fault does not hide why a transaction failed")
		}
		_, err = t.Victim.Commit(t.Ctx,
			coord.DeleteOp("/todo", coord.AnyVersion), coord.SetOp("/state", []byte("after"), coord.AnyVersion), coord.CreateOp("/done/it", nil))
		t.Settle()

		const before, after = "/state=before /todo=", "/done/it= /state=after"
		// One more read if the first overlapped a commit whose outcome is unknown.
		state := tree(t.Env, other)
		if errors.Is(err, coord.ErrOutcomeUnknown) && state != before {
			state = tree(t.Env, other)
		}
		t.Require(state == before || state == after, "a transaction is all or nothing: got {%s}", state)
		wantOnce(t, "a transaction", err, count(state == after))
	})
}

// sweepClaim leaves it to the sweep to find a node that was left behind.
func sweepClaim(e *kit.Env) {
	kit.Sweep(e, func(t *kit.Trial) {
		claim, _, err := t.Victim.Claim(t.Ctx, "/members/me", []byte("1"))
		if !t.Succeeded(err, "a claim outlasts a fault") {
			return
		}
		t.Succeeded(claim.Set(t.Ctx, []byte("2")), "a claim's set outlasts a fault")
		t.Succeeded(claim.Release(t.Ctx), "a release outlasts a fault")
	})
}

func sweepClaimWithWrites(e *kit.Env) {
	kit.Sweep(e, func(t *kit.Trial) {
		claim, _, err := t.Victim.ClaimIf(t.Ctx, coord.CreateOp("/members/me", nil), coord.CreateOp("/log/line-", nil, coord.Sequential))
		if t.Succeeded(err, "a claim with a write outlasts a fault") {
			defer claim.Drop()
		}
		t.Settle()
		n := len(kit.Must(t.Client().Children(t.Context(), "/log")))
		applied := n == 1 && (err == nil || errors.Is(err, coord.ErrOutcomeUnknown))
		t.Require(applied || n == 0 && err != nil, "a claim's write is applied once or not at all, as it says: %d times, with error %v", n, err)
	})
}

func sweepWatch(e *kit.Env) {
	kit.Sweep(e, func(t *kit.Trial) {
		writer, ctx := t.Client(), t.Context()
		kit.Must(writer.Commit(ctx, coord.CreateOp("/p/a", []byte("1")), coord.CreateOp("/p/b", []byte("1"))))
		watching, stop := context.WithCancel(t.Ctx)
		defer stop()
		m := watch(watching, t.Env, t.Victim, "/p", coord.Children)
		if !t.Succeeded(m.reach("a watch starts despite a fault", "/p/a=1 /p/b=1"), "a watch outlasts a fault") {
			return
		}
		kit.Must(writer.Commit(ctx, coord.SetOp("/p/a", []byte("2"), coord.AnyVersion), coord.DeleteOp("/p/b", coord.AnyVersion)))
		err := m.reach("a watch converges despite a fault", "/p/a=2")
		t.Require(err == nil || t.Ctx.Err() != nil, "a watch ends only with its context: got error: %v", err)
	})
}
