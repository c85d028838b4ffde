//go:build unix

package cluster

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/lock"
)

// Each set is a list of the tokens of those who wrote it, and has its own lock.
var sets = []string{"/sets/a", "/sets/b", "/sets/c"}

var errLostUpdate = errors.New("an acknowledged update was lost")

func lockOf(c *coord.Client, set string) *lock.Mutex { return lock.NewMutex(c, "/locks"+set) }

func (w *worker) insertAtRandom(ctx context.Context, random *rand.Rand) error {
	return w.insert(ctx, sets[random.IntN(len(sets))], func() { time.Sleep(between(random, 0, beat/2)) })
}

// stall makes one insert, and waits for the cue in the middle of it.
func (w *worker) stall() {
	for stalled := false; !stalled; {
		_ = w.insert(context.Background(), sets[0], func() { // the history has the outcome
			stalled = true
			w.report(&record{Kind: kindStalled})
			<-w.cued
		})
	}
}

// insert is a careless holder: it ignores the hold's context and the set's
// version, so that only the guard stands between it and a lost update.
func (w *worker) insert(ctx context.Context, set string, think func()) error {
	hold, err := lockOf(w.client, set).Acquire(ctx)
	if err != nil {
		return err
	}
	defer hold.Release(ctx) //nolint:errcheck // It goes on in the background.
	node, err := w.client.Get(ctx, set)
	if err != nil {
		return err
	}
	think()
	ops := []coord.Op{coord.SetOp(set, fmt.Append(node.Data, " ", hold.Token()), coord.AnyVersion)}
	if !w.Unguarded {
		ops = append(ops, hold.Guard())
	}
	return w.call(record{Kind: kindInsert, Path: set, Number: hold.Token()}, func(*record) error {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		return errorOf(w.client.Commit(ctx, ops...))
	})
}

// checkSet compares a set with what its writers were told.
func checkSet(t *testing.T, c *coord.Client, h *history, set string) error {
	node, err := c.Get(patient(t), set)
	must(t, err)
	var tokens []int64
	for field := range strings.FieldsSeq(string(node.Data)) {
		token, err := strconv.ParseInt(field, 10, 64)
		must(t, err)
		if len(tokens) > 0 && token <= tokens[len(tokens)-1] {
			return fmt.Errorf("%s: token %d wrote after %d", set, token, tokens[len(tokens)-1])
		}
		tokens = append(tokens, token)
	}
	for _, r := range h.of(kindInsert) {
		switch present := slices.Contains(tokens, r.Number); {
		case r.Path != set || r.Outcome == unknown:
		case r.Outcome == succeeded && !present:
			return fmt.Errorf("%w: %+v", errLostUpdate, r)
		case r.Outcome != succeeded && present:
			return fmt.Errorf("an update that failed was applied: %+v", r)
		}
	}
	return nil
}

// pausedHolder pauses a holder between its read and its write, until a rival
// has written. Without the guard that must lose the rival's update, or else the
// check on the sets proves nothing.
func pausedHolder(t *testing.T, c *cluster) {
	for name, want := range map[string]error{"guarded": nil, "unguarded": errLostUpdate} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			eventually(t, func() error { return overtake(t, c, want) })
		})
	}
}

// overtake returns an error if the attempt shows nothing, as a busy machine can cost the holder its new session too.
func overtake(t *testing.T, c *cluster, want error) error {
	s, h, unguarded := c.newSpace(), newHistory(t), want != nil
	client := s.open(t, defaultTTL, c.hosts(0)...)
	put(t, client, sets[0], "")
	start := func(name string, ttl time.Duration) *process {
		p, err := spawn(t, h, job{Name: name, URL: s.url(ttl, c.hosts(0)...), Stall: true, Unguarded: unguarded})
		must(t, err)
		eventually(t, func() error { return errorOf(p.latest(h, kindStalled)) })
		return p
	}
	write := func(p *process) (r record) {
		p.cue()
		eventually(t, func() (err error) {
			if r, err = p.latest(h, kindInsert); err == nil && r.End == 0 {
				return errors.New("the write has not returned")
			}
			return err
		})
		return r
	}

	holder := start("holder", 2*time.Second)
	holder.pause()
	if r := write(start("rival", defaultTTL)); r.Outcome != succeeded {
		t.Fatalf("the rival's write: %+v", r)
	}
	holder.resume()
	switch r := write(holder); {
	case unguarded && r.Outcome == unknown:
		return errors.New(r.Error)
	case !unguarded && r.Outcome != fenced:
		t.Errorf("the late write was not fenced: %+v", r)
	}
	if err := checkSet(t, client, h, sets[0]); !errors.Is(err, want) {
		t.Errorf("the check of the set gave %v, want %v", err, want)
	}
	return nil
}
