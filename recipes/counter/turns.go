package counter

import (
	"context"
	"slices"
	"time"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/internal/line"
)

const (
	turnsName = ".turns"
	// A turn ends after so many writes, or so long.
	turnWrites = 32
	turnLength = 100 * time.Millisecond
	// maxConflicts in a row send a writer to the line.
	maxConflicts = 2
	// A writer that has waited for turnPatience does without turns for
	// turnBoycott, as whoever is ahead may be dead.
	turnPatience = time.Second
	turnBoycott  = 5 * time.Second
)

// turns shares a busy node among clients. A writer that knows the version beats
// every rival that must read it first, so left alone it would starve them, and
// their attempts would waste the server's time. Instead a loser joins a waiting
// line, and a busy writer looks at that line now and then.
//
// Turns are advice: every write is still a compare-and-set.
type turns struct {
	client *coord.Client
	path   string

	place     *line.Place
	began     time.Time // of the current run of writes
	writes    int
	conflicts int
	boycott   time.Time
}

// await waits for a turn if one is called for, and reports whether it did.
func (t *turns) await(ctx context.Context) bool {
	losing := t.conflicts >= maxConflicts && t.place == nil
	spent := t.writes >= turnWrites || t.writes > 1 && time.Since(t.began) > turnLength
	if !losing && !spent {
		return false
	}
	var own string
	if t.place != nil {
		own = t.place.Path()
	}
	t.rest()
	if time.Now().Before(t.boycott) {
		return false
	}
	bounded, cancel := context.WithTimeout(ctx, turnPatience)
	defer cancel()
	if !losing && !t.awaited(bounded, own) {
		return false
	}
	place, err := line.Ticket{Client: t.client, Path: t.path, Marker: line.Lock, Recipe: "counter"}.Wait(bounded)
	if err != nil && ctx.Err() == nil {
		t.client.Logger().Debug("writing without a turn", "path", t.path, "cause", err)
		t.boycott = time.Now().Add(turnBoycott)
	}
	t.place = place
	return true
}

// awaited reports whether the line is known to have an entry other than own.
func (t *turns) awaited(ctx context.Context, own string) bool {
	entries, _ := t.client.Relaxed().List(ctx, t.path, coord.Names)
	return slices.ContainsFunc(entries, func(n coord.Node) bool { return n.Path != own })
}

// wrote counts an attempt to write.
func (t *turns) wrote(conflict bool) {
	if t.writes++; t.writes == 1 {
		t.began = time.Now()
	}
	if t.conflicts++; !conflict {
		t.conflicts = 0
	}
}

// rest ends the run of writes, and the turn if there is one.
func (t *turns) rest() {
	if t.place != nil {
		t.place.Drop()
	}
	t.place, t.writes = nil, 0
}
