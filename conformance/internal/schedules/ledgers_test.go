package schedules

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/quorate-go/quorate/coord"
)

// A tally follows a number that is raised by one at a time.
type tally struct {
	name           string
	acked, unknown atomic.Int64
	sums           sync.Map
}

// count records an attempt to raise the number to sum.
func (t *tally) count(a *actor, sum int64, err error) {
	if unknown(err) {
		t.unknown.Add(1)
	} else if err == nil {
		t.acked.Add(1)
		_, twice := t.sums.LoadOrStore(sum, true)
		a.require(!twice, "no update is lost: two raised %s to %d", t.name, sum)
	}
}

func (t *tally) check(a *actor, sum int64) {
	acked, unknown := t.acked.Load(), t.unknown.Load()
	a.require(acked <= sum && sum <= acked+unknown,
		"a write happens once: %s is %d after %d acknowledged and %d unknown", t.name, sum, acked, unknown)
}

// stored returns the number, for a tally that is kept as text.
func (t *tally) stored(a *actor) (sum int64) {
	for _, n := range a.stored(t.name) {
		sum = number(n.Data)
	}
	return sum
}

func (t *tally) audit(_ context.Context, a *actor) { t.check(a, t.stored(a)) }

func unknown(err error) bool { return errors.Is(err, coord.ErrOutcomeUnknown) }

// A holding is a lock's hold, or an election's term.
type holding interface {
	Context() context.Context
	Token() int64
	Guard() coord.Op
}

// A room knows who is inside one lock, and has a number that only guards protect.
type room struct {
	tally
	line     string // the parent of its entries
	capacity int

	mu        sync.Mutex
	inside    []occupant
	lastToken int64
}

type occupant struct {
	holding
	*process
	room   *room
	weight int
}

func newRoom(line string, capacity int) *room {
	return &room{tally: tally{name: "/sums" + line}, line: line, capacity: capacity}
}

// ousted says that the entry was ended behind its holder's back. Such a holder
// learns too late, and only its guard stops it.
func (o occupant) ousted() bool {
	_, evicted := o.evicted.Load(entry{o.room.line, o.Token()})
	return evicted || o.Token() < o.expiredAt.Load()
}

// enter checks a grant. Nobody leaves by any act of the test's: a holder counts
// until its context has ended, so one that is not told first overfills the room.
func (r *room) enter(a *actor, h holding, weight int) {
	a.notef("%s holds %d of %s with token %d", a.name, weight, r.name, h.Token())
	r.mu.Lock()
	defer r.mu.Unlock()
	r.inside = slices.DeleteFunc(append(r.inside, occupant{h, a.process, r, weight}), func(o occupant) bool {
		return o.Context().Err() != nil || o.ousted()
	})
	var tokens []int64
	total := 0
	for _, o := range r.inside {
		total, tokens = total+o.weight, append(tokens, o.Token())
	}
	a.require(total <= r.capacity, "holders exclude each other, and are told first: %s has tokens %v", r.name, tokens)
	if weight == r.capacity && slices.Contains(tokens, h.Token()) {
		a.require(h.Token() > r.lastToken, "tokens rise: %s had %d after %d", r.name, h.Token(), r.lastToken)
		r.lastToken = h.Token()
	}
}

func (r *room) holds(token int64) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.ContainsFunc(r.inside, func(o occupant) bool { return o.Token() == token && o.Context().Err() == nil })
}

// occupy enters, works and stays for a while. It may write though it has been told to stop.
func (r *room) occupy(ctx context.Context, a *actor, h holding, weight int) {
	r.enter(a, h, weight)
	most, me := r.stored(a), occupant{h, a.process, r, weight}
	if weight == r.capacity && a.oneIn(2) {
		r.raise(ctx, a, h)
		most++
	}
	defer func() {
		undisturbed := r.stored(a) <= most || h.Context().Err() != nil || me.ousted()
		a.require(undisturbed, "no earlier holder's guarded write lands during a hold: %s passed %d under token %d", r.name, most, h.Token())
	}()
	a.pause(h.Context(), pick(a.dice, 10*a.latency, 10*a.latency, ttl))
	if a.oneIn(8) {
		select {
		case <-h.Context().Done():
		case <-a.stormy.Done():
		}
	}
	if me.ousted() && a.oneIn(2) {
		select { // it must come to hear
		case <-h.Context().Done():
		case <-a.ctx.Done():
		}
	}
}

func (r *room) raise(ctx context.Context, a *actor, h holding) {
	n, err := a.client.Get(ctx, r.name)
	if !a.ok(ctx, "reads the sum", err, coord.ErrNotFound) && !errors.Is(err, coord.ErrNotFound) {
		return
	}
	sum := number(n.Data) + 1
	write := coord.SetOp(r.name, strconv.AppendInt(nil, sum, 10), coord.AnyVersion)
	if err != nil {
		write = coord.CreateOp(r.name, []byte("1"))
	}
	if a.oneIn(3) { // to leave the write in flight
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, a.between(a.latency/8, a.latency))
		defer cancel()
	}
	_, err = a.client.Commit(ctx, h.Guard(), write)
	a.ok(ctx, "writes under guard", err, coord.ErrFenced)
	r.count(a, sum, err)
}

func number(data []byte) int64 {
	if len(data) == 0 {
		return 0
	}
	return must(strconv.ParseInt(string(data), 10, 64))
}

// A post follows numbered things that are each sent once.
type post struct {
	last     atomic.Int64
	outcomes sync.Map // of errors, by number
}

func (p *post) send(ctx context.Context, a *actor, send func(id int64) error) {
	id := p.last.Add(1)
	err := send(id)
	a.ok(ctx, "sends "+strconv.FormatInt(id, 10), err)
	p.outcomes.Store(id, err)
}

// check holds the number of times that each has arrived against its outcome.
func (p *post) check(a *actor, arrivals func(id int64) (least, most int)) {
	p.outcomes.Range(func(id, outcome any) bool {
		err, _ := outcome.(error)
		least, most := arrivals(id.(int64))
		ok := most == 0
		if err == nil {
			ok = least <= 1 && most >= 1
		} else if unknown(err) {
			ok = least <= 1
		}
		a.require(ok, "a write happens once: %d arrived %d to %d times, and its error was: %v", id, least, most, err)
		return true
	})
}
