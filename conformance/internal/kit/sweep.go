package kit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/internal/faults"
)

// A Trial is one run of a [Sweep]'s scenario, in a namespace of its own.
type Trial struct {
	*Env
	// Victim is the client one of whose calls is broken.
	Victim *Client
	// Ctx is the context for the victim's calls, which the fault may cancel.
	Ctx context.Context

	tap     *tap // nil unless the victim has one
	cancel  context.CancelFunc
	excuses []error
}

// Succeeded reports whether err, from a call of the victim, is nil. It ends the
// trial if the fault is no excuse for err: a client must hide lost and late
// messages altogether, and may fail only if its context or session has ended.
func (t *Trial) Succeeded(err error, rule string) bool {
	if !slices.ContainsFunc(t.excuses, func(excuse error) bool { return errors.Is(err, excuse) }) {
		t.NoError(err, rule)
	}
	return err == nil
}

// Settle ends the faults: it waits for the victim's commits, delivers its late
// request, and breaks no further call. Check the invariant afterwards.
func (t *Trial) Settle() {
	t.Victim.Link.Disarm()
	if t.tap != nil {
		t.tap.arm(nil)
	}
	t.awaitCommits(t.Victim.Conn)
	t.Victim.Link.Heal()
	if t.tap != nil {
		t.tap.deliver()
	}
}

// A mishap is one kind of fault in a sweep.
type mishap struct {
	name    string
	at      []faults.Method
	fault   func(*Trial) faults.Fault
	excuses []error
}

var (
	anyCall = []faults.Method{faults.Read, faults.Commit, faults.Watch, faults.Update}
	// Only for a commit does it matter whether the server acted.
	commits = []faults.Method{faults.Commit}
	// These are what can grant something.
	replies = []faults.Method{faults.Commit, faults.Update}

	cancelled = []error{context.Canceled}
	expired   = []error{coord.ErrSessionLost, coord.ErrEvicted, coord.ErrFenced}
)

var mishaps = []mishap{
	{"lost request", anyCall, func(*Trial) faults.Fault { return faults.LoseRequest }, nil},
	{"lost reply", commits, func(*Trial) faults.Fault { return faults.LoseReply }, nil},
	{"late request", commits, func(*Trial) faults.Fault { return faults.DelayRequest }, nil},
	{"reset", anyCall, func(t *Trial) faults.Fault { return faults.LoseReplyAfter(t.Victim.Link.Reset) }, nil},
	{"expiry", anyCall, func(t *Trial) faults.Fault { return faults.Before(t.Victim.Link.Expire) }, expired},
	{"lost reply and expiry", commits, func(t *Trial) faults.Fault { return faults.LoseReplyAfter(t.Victim.Link.Expire) }, expired},
	{"cancellation", anyCall, func(t *Trial) faults.Fault { return faults.Before(t.abandon) }, cancelled},
	{"lost reply and cancellation", commits, func(t *Trial) faults.Fault { return faults.LoseReplyAfter(t.abandon) }, cancelled},
	{"cancellation racing the reply", replies, func(t *Trial) faults.Fault { return faults.After(t.cancel) }, cancelled},
}

// abandon cancels the victim's context, and stalls the call in flight so that
// its caller can leave before the reply comes.
func (t *Trial) abandon() {
	t.cancel()
	time.Sleep(2 * time.Millisecond)
}

// Sweep runs scenario once to count the victim's calls to the backend, and then
// again with each kind of fault at each of those calls. On a backend that
// speaks TCP it then does the same to each message on the wire. It stops at the
// first trial that fails.
//
// The scenario sets the scene with clients of its own, acts as the victim, calls
// [Trial.Settle], checks its invariant, and releases all that it holds. After
// that no ephemeral node and no watch may be left.
//
// No fault waits for a timeout, so a trial costs little more than its calls.
// Keep the victim's part short: each of its calls adds four to nine trials.
func Sweep(e *Env, scenario func(*Trial)) {
	var counted *faults.Link
	var messages map[way]int
	if !e.Sub("no fault", func(e *Env) {
		if e.backend.InProcess {
			counted = runTrial(e, nil, scenario, func(*Trial) {})
			return
		}
		wire := e.newTap()
		counted = runTrial(e, wire, scenario, func(*Trial) {})
		messages = wire.lap()
	}) {
		return
	}
	e.Require(counted.Calls(anyCall...) > 0, "a sweep's victim must call the backend")
	for _, m := range mishaps {
		for n := 1; n <= counted.Calls(m.at...); n++ {
			if !m.strike(e, scenario, n) {
				return
			}
		}
	}
	if !e.backend.InProcess {
		sweepWire(e, scenario, messages)
	}
}

// strike runs a trial with the mishap at its nth call.
func (m mishap) strike(e *Env, scenario func(*Trial), n int) (passed bool) {
	var sprung <-chan faults.Call
	label := fmt.Sprintf("%s at call %d of %v", m.name, n, m.at)
	passed = e.Sub(label, func(e *Env) {
		runTrial(e, nil, scenario, func(t *Trial) {
			t.excuses = m.excuses
			sprung = t.Victim.Link.On(faults.Nth(n, faults.Is(m.at...)), m.fault(t))
		})
	})
	if !passed && len(sprung) > 0 {
		e.Errorf("%s: that call was: %v", label, <-sprung)
	}
	return passed
}

func runTrial(e *Env, wire *tap, scenario func(*Trial), arm func(*Trial)) *faults.Link {
	e.direct = true
	t := &Trial{Env: e, tap: wire}
	if wire == nil {
		t.Victim = e.Client()
	} else {
		t.Victim = Must(e.Open(e.connect(e.reroute(wire.listen), nil)))
		wire.lap() // opening the client is no part of the scenario
	}
	t.Ctx, t.cancel = context.WithCancel(e.Context())
	defer t.cancel()
	arm(t)
	scenario(t)
	t.WantClean() // still armed, for calls in the background
	t.Settle()
	t.WantClean()
	return t.Victim.Link
}
