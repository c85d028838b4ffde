package line

import (
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/quorate-go/quorate/coord"
)

var silent = slog.New(slog.DiscardHandler)

// A contender is what a test knows of an entry without parsing its name.
type contender struct {
	node           coord.Node
	kind           Kind
	permits, limit int
	mark           *coord.Node // if it has downgraded
}

func (c contender) entry() entry {
	e, _ := parseEntry(c.node)
	return e
}

// randomLine leans to one marker, so that long compatible runs are common.
func randomLine(r *rand.Rand) []contender {
	all := []Marker{Lock, Latch, Write, Read, Read, Lease, Lease}
	usual, limit := all[r.IntN(len(all))], 1+r.IntN(8)
	line := make([]contender, 1+r.IntN(10))
	var seq int64
	for i := range line {
		t := Ticket{Marker: usual, Limit: limit}
		if r.IntN(5) == 0 {
			t.Marker, t.Limit = all[r.IntN(len(all))], 1+r.IntN(8)
		}
		t.Permits = 1 + r.IntN(min(t.Limit, 3))
		seq += r.Int64N(8) // now and then a tie
		id := fmt.Sprintf("%016X", r.Uint64())
		c := contender{node: coord.Node{Path: fmt.Sprintf("/l/%s%s%010d", id, t.pattern()[1:], seq), Seq: seq}}
		switch {
		case t.Marker == Lease:
			c.kind, c.permits, c.limit = Counted, t.Permits, t.Limit
		case t.Marker == Read:
			c.kind = Shared
		case t.Marker == Write && r.IntN(3) == 0:
			c.kind, c.mark = Shared, &coord.Node{Path: "/l/" + sharePrefix + id}
		}
		line[i] = c
	}
	return line
}

func listing(r *rand.Rand, line []contender) []coord.Node {
	nodes := []coord.Node{{Path: "/l/0"}, {Path: "/l/stray", Seq: 1}}
	for _, c := range line {
		if nodes = append(nodes, c.node); c.mark != nil {
			nodes = append(nodes, *c.mark)
		}
	}
	r.Shuffle(len(nodes), func(i, j int) { nodes[i], nodes[j] = nodes[j], nodes[i] })
	return nodes
}

// compatible is the specification: who may hold at one time.
func compatible(holders []contender) bool {
	permits := 0
	for _, c := range holders {
		permits += c.permits
		if c.kind != holders[0].kind || c.limit != holders[0].limit || permits > c.limit {
			return false
		}
	}
	return len(holders) < 2 || holders[0].kind != Exclusive
}

func forSeeds(t *testing.T, property func(r *rand.Rand, line []contender) error) {
	for seed := range uint64(2000) {
		r := rand.New(rand.NewPCG(seed, 0))
		line := randomLine(r)
		if err := property(r, line); err != nil {
			t.Fatalf("seed %d: %v\n%+v", seed, err, line)
		}
	}
}

func TestLetsExactlyThoseThatFitWithAllAhead(t *testing.T) {
	forSeeds(t, func(r *rand.Rand, line []contender) error {
		view := newRoster(silent, listing(r, line))
		for i, me := range line {
			ahead := slices.DeleteFunc(slices.Clone(line), func(c contender) bool { return c.node.Seq > me.node.Seq })
			if got, want := view.lets(me.entry()), compatible(ahead); got != want {
				return fmt.Errorf("entry %d: let in: %v, want %v", i, got, want)
			}
		}
		return nil
	})
}

func TestTheRosterPastAHolderDecidesAsTheWholeOne(t *testing.T) {
	forSeeds(t, func(r *rand.Rand, line []contender) error {
		view := newRoster(silent, listing(r, line))
		for i, holder := range view.entries {
			for _, me := range view.entries[i+1:] {
				if view.lets(holder) && view.past(holder).lets(me) != view.lets(me) {
					return fmt.Errorf("past %s, the answer for %s changes", holder.name, me.name)
				}
			}
		}
		return nil
	})
}

// Each contender decides from a view of its own, older than the line as it is.
func TestHoldersFromStaleViewsAreCompatible(t *testing.T) {
	forSeeds(t, func(r *rand.Rand, line []contender) error {
		granted := map[string]bool{}
		for len(line) > 0 {
			me := line[r.IntN(len(line))]
			granted[me.node.Path] = granted[me.node.Path] || newRoster(silent, listing(r, line)).lets(me.entry())
			holders := slices.DeleteFunc(slices.Clone(line), func(c contender) bool { return !granted[c.node.Path] })
			if !compatible(holders) {
				return fmt.Errorf("these hold together: %+v", holders)
			}
			if gone := r.IntN(3 * len(line)); gone < len(line) {
				line = slices.Delete(slices.Clone(line), gone, gone+1)
			}
		}
		return nil
	})
}

func TestARosterKeptByChangesEqualsAListing(t *testing.T) {
	forSeeds(t, func(r *rand.Rand, line []contender) error {
		nodes := listing(r, line)
		kept := newRoster(silent, nil)
		for _, n := range nodes {
			kept.add(n)
		}
		for ; len(nodes) > 0; nodes = nodes[1:] {
			listed := newRoster(silent, nodes)
			if !slices.Equal(kept.entries, listed.entries) || len(kept.shared) != len(listed.shared) {
				return fmt.Errorf("kept %+v, listed %+v", kept, listed)
			}
			kept.remove(nodes[0])
		}
		return nil
	})
}

func TestNobodyIsLetInWithoutItsEntryOrPastItsSentinel(t *testing.T) {
	forSeeds(t, func(r *rand.Rand, line []contender) error {
		me := line[r.IntN(len(line))]
		if newRoster(silent, nil).lets(me.entry()) {
			return errors.New("an empty line lets a contender in")
		}
		sentinel := newRoster(silent, listing(r, line)).sentinel(me.entry())
		both := slices.DeleteFunc(slices.Clone(line), func(c contender) bool {
			return c.node.Path != me.node.Path && c.node.Name() != sentinel
		})
		// Only a holder can downgrade, and a holder has no sentinel.
		if sentinel != "" && me.mark == nil && newRoster(silent, listing(r, both)).lets(me.entry()) {
			return fmt.Errorf("%s does not block %s", sentinel, me.node.Path)
		}
		return nil
	})
}

func TestParseEntry(t *testing.T) {
	const curator = "/l/_c_0b6e7a3c-12f4-4c1d-9d55-0123456789ab-"
	for _, tc := range []struct {
		node           coord.Node
		ok             bool
		kind           Kind
		permits, limit int
	}{
		{coord.Node{Path: curator + "lock-0000000001"}, true, Exclusive, 1, 0},
		{coord.Node{Path: curator + "latch-0000000001"}, true, Exclusive, 1, 0},
		{coord.Node{Path: curator + "__WRIT__0000000001"}, true, Exclusive, 1, 0},
		{coord.Node{Path: curator + "__READ__0000000001"}, true, Shared, 1, 0},
		{coord.Node{Path: curator + "lease-0000000001"}, true, Counted, 1, 0},
		{coord.Node{Path: "/l/ABCDEFGH234567IJ-2of5-lease-"}, true, Counted, 2, 5},
		{coord.Node{Path: "/l/ABCDEFGH234567IJ--2of5-lease-"}, true, Counted, 1, 0},
		{coord.Node{Path: "/l/ABCDEFGH234567IJ-6of5-lease-"}, true, Counted, 1, 0},
		{node: coord.Node{Path: "/l/0"}},
		{node: coord.Node{Path: "/l/lock-", Dir: true}},
		{node: coord.Node{Path: "/l/ABCDEFGH234567IJ-lock-2147483647", Seq: coord.NoSeq}},
	} {
		e, ok := parseEntry(tc.node)
		if ok != tc.ok || ok && (e.kind != tc.kind || e.permits != tc.permits || e.limit != tc.limit) {
			t.Errorf("%s: got %+v, %v", tc.node.Path, e, ok)
		}
	}
}
