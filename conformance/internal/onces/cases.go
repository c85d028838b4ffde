// Package onces has the cases for recipes/once.
package onces

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"time"

	"github.com/quorate-go/quorate/conformance/internal/kit"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/internal/faults"
	"github.com/quorate-go/quorate/recipes/codec"
	"github.com/quorate-go/quorate/recipes/once"
)

// Cases are the rules of run-once jobs.
var Cases = []kit.Case{
	{Name: "one replica runs", Run: oneReplicaRuns},
	{Name: "keys are text", Run: keysAreText},
	{Name: "failure", Run: failure},
	{Name: "crash", Run: crash},
	{Name: "pruning", Run: pruning},
	{Name: "damaged record", Run: damagedRecord},
	{Name: "calls", Run: calls},
	{Name: "sweep at least once", Run: func(e *kit.Env) { sweep(e, once.AtLeastOnce) }},
	{Name: "sweep at most once", Run: func(e *kit.Env) { sweep(e, once.AtMostOnce) }},
}

const path = "/jobs"

var policies = map[string]once.Policy{"at least once": once.AtLeastOnce, "at most once": once.AtMostOnce}

func nothing(context.Context) error { return nil }

func runs(e *kit.Env, r *once.Runner, key string, due time.Time) bool {
	return kit.Must(r.Do(e.Context(), key, due, nothing))
}

func oneReplicaRuns(e *kit.Env) {
	clients, due := []*kit.Client{e.Client(), e.Client(), e.Client()}, time.Now()
	for key, policy := range policies {
		var count atomic.Int64
		e.Parallel(2*len(clients), func(i int) {
			if runs(e, once.New(clients[i/2].Client, path, policy), key, due) {
				count.Add(1)
			}
		})
		kit.Equal(e, count.Load(), 1, "one replica runs a key")
		kit.Equal(e, runs(e, once.New(clients[0].Client, path, policy), key, due), false, "a late replica does not run it again")
	}
	e.WantClean()
}

func keysAreText(e *kit.Env) {
	r, due := once.New(e.Client().Client, path, once.AtMostOnce), time.Now()
	for _, key := range []string{"2027-01-02 03:04:05 +0100", "a/b", "a%2Fb", "..", "*", " ", "🙂\x00\xff", strings.Repeat("/", 200)} {
		kit.Equal(e, runs(e, r, key, due), true, "distinct keys each run")
		kit.Equal(e, runs(e, r, key, due), false, "any key runs once")
	}
	_, err := r.Do(e.Context(), "", due, nothing)
	e.WantError(err, coord.ErrInvalidPath, "an empty key is refused")
}

func failure(e *kit.Env) {
	c, due, broken := e.Client(), time.Now(), errors.New("broken")
	for key, policy := range policies {
		r := once.New(c.Client, path, policy)
		_, err := r.Do(e.Context(), key, due, func(context.Context) error { return broken })
		e.WantError(err, broken, "the job's error is returned")
		kit.Equal(e, runs(e, r, key, due), policy == once.AtLeastOnce, "the policy says whether a failed job is repeated")
	}
}

func crash(e *kit.Env) {
	b, due := e.Client(), time.Now()
	for key, policy := range policies {
		a, started := e.Client(), make(chan struct{})
		first := kit.Start(e, func() (bool, error) {
			return once.New(a.Client, path, policy).Do(e.Context(), key, due, func(ctx context.Context) error {
				close(started)
				<-ctx.Done()
				return context.Cause(ctx)
			})
		})
		kit.Await(e, started, "a job starts")
		second := kit.Start(e, func() (bool, error) { return once.New(b.Client, path, policy).Do(e.Context(), key, due, nothing) })
		if policy == once.AtLeastOnce {
			kit.Quiet(e, second.Done, "a replica stands by while the job runs")
		}
		a.Close()
		kit.Equal(e, second.Value("a crash hangs nobody"), policy == once.AtLeastOnce, "the policy says whether a crashed job is repeated")
		e.WantError(first.Err("a job is stopped"), coord.ErrClosed, "a job is told why it must stop")
	}
}

func pruning(e *kit.Env) {
	c, now := e.Client(), time.Now()
	patient := once.New(c.Client, path, once.AtLeastOnce)
	strict := once.New(c.Client, path, once.AtLeastOnce, once.WithHorizon(time.Hour))
	runs(e, patient, "old", now.Add(-2*time.Hour))
	runs(e, patient, "recent", now.Add(-time.Minute))
	runs(e, strict, "far ahead", now.Add(1000*time.Hour))
	kept := kit.Must(c.Children(e.Context(), path+"/done"))
	kit.Equal(e, strings.Join(kept, " "), "key-far%20ahead key-recent", "records past the horizon are pruned, and no others")
	for _, r := range []*once.Runner{strict, patient} {
		_, err := r.Do(e.Context(), "old", now.Add(-2*time.Hour), nothing)
		e.WantError(err, once.ErrTooOld, "a pruned key is refused, whatever the replica's own horizon")
	}
	kit.Equal(e, runs(e, strict, "current", now), true, "a key far ahead does not shut out current ones")
}

func damagedRecord(e *kit.Env) {
	c := e.Client()
	r := once.New(c.Client, path, once.AtLeastOnce)
	kit.Must(c.Create(e.Context(), path+"/done/key-a", []byte("?")))
	kit.Equal(e, runs(e, r, "b", time.Now()), true, "a damaged record blocks no other key")
	_, err := r.Do(e.Context(), "a", time.Now(), nothing)
	e.WantError(err, codec.ErrMalformed, "a damaged record is kept and reported")
}

func calls(e *kit.Env) {
	c, due := e.Client(), time.Now()
	runs(e, once.New(e.Client().Client, path, once.AtLeastOnce), "earlier", due)
	r := once.New(c.Client, path, once.AtLeastOnce)
	runs(e, r, "k", due)
	kit.Equal(e, c.Link.Calls(faults.Commit), 3, "a run is three commits")
	kit.Equal(e, c.Link.Calls(faults.Read), 3, "a run is three reads")
	runs(e, r, "k", due)
	kit.Equal(e, c.Link.Calls(faults.Commit, faults.Read), 7, "a late replica makes one read")
}

func sweep(e *kit.Env, policy once.Policy) {
	kit.Sweep(e, func(t *kit.Trial) {
		due := time.Now()
		ran, err := once.New(t.Victim.Client, path, policy).Do(t.Ctx, "k", due, nothing)
		succeeded := t.Succeeded(err, "a job runs")
		t.Settle()
		again := runs(t.Env, once.New(t.Client().Client, path, policy), "k", due)
		t.Require(!succeeded || ran && !again, "a job that succeeds has run, and is not repeated")
		if policy == once.AtLeastOnce {
			t.Require(ran || again, "a job runs at least once")
		} else {
			t.Require(!ran || !again, "a job runs at most once")
		}
	})
}
