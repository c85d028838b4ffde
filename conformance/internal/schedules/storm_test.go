package schedules

import (
	"context"
	"time"

	"github.com/quorate-go/quorate/coord/driver"
	"github.com/quorate-go/quorate/internal/ctxs"
	"github.com/quorate-go/quorate/internal/faults"
)

// storm strikes one process after another, and returns when the faults are to end.
func (w *world) storm() {
	d := w.dice.fork()
	// Without forced endings, no holder has an excuse for overlapping with another.
	blows := []func(*process){w.cut, w.cut, w.holdRequests, w.dropReplies, w.reset, w.restart}
	if d.oneIn(2) {
		blows = append(blows, w.expire, w.expire, w.evict, w.evict, w.evict)
	}
	for range d.below(9) {
		time.Sleep(d.between(w.latency, 60*w.latency))
		pick(d, blows...)(pick(d, w.processes...))
	}
	time.Sleep(d.between(20*w.latency, 2*ttl))
}

func (w *world) cut(p *process)          { w.outage(p, "is cut off", p.link.Cut) }
func (w *world) holdRequests(p *process) { w.outage(p, "has its requests held", p.link.HoldRequests) }
func (w *world) dropReplies(p *process)  { w.outage(p, "has its replies dropped", p.link.DropReplies) }

func (w *world) outage(p *process, what string, begin func()) {
	w.notef("%s %s", p.name, what)
	begin()
	length := pick(w.dice, w.dice.between(w.latency, ttl), w.dice.between(ttl/2, 2*ttl))
	w.pending.Go(func() {
		ctxs.Sleep(w.stormy, length)
		w.notef("%s is healed", p.name)
		p.link.Heal()
	})
}

func (w *world) reset(p *process) {
	w.notef("%s is reset", p.name)
	p.link.Reset()
}

func (w *world) restart(p *process) {
	w.notef("%s is closed", p.name)
	p.closed.Store(true)
	w.pending.Go(p.close)
	w.startProcess().play()
}

func (w *world) expire(p *process) {
	w.notef("%s is expired", p.name)
	w.forced.Store(true)
	p.expiredAt.Store(w.revision())
	p.link.Expire()
	p.expiredAt.Store(w.revision())
}

// revision returns one that is above the token of every entry so far.
func (w *world) revision() int64 {
	tick := []driver.Op{{Kind: driver.Create, Path: "/ticks/t-", Sequential: true}}
	return must(w.operator.Commit(context.Background(), tick))[0].Revision
}

// An entry is named by its line too, as entries that share a commit share a token.
type entry struct {
	line  string
	token int64
}

// evict deletes anybody's entry, as an operator might.
func (w *world) evict(*process) {
	entries := w.entries("/")
	if len(entries) == 0 {
		return
	}
	n := pick(w.dice, entries...)
	w.notef("%s is evicted", n.Path)
	w.forced.Store(true)
	w.evicted.Store(entry{driver.Parent(n.Path), n.Created}, true)
	_, _ = w.operator.Commit(context.Background(), []driver.Op{{Kind: driver.Delete, Path: n.Path, Version: n.Version}}) // it may have gone
}

// weather delays each of a process's calls, which reorders them, and breaks some.
func (p *process) weather(d *dice) func(faults.Call) faults.Fault {
	return func(call faults.Call) faults.Fault {
		there, back := p.delay(d), p.delay(d)
		fault := faults.Before(func() {})
		if p.stormy.Err() == nil && d.oneIn(p.lossOdds) {
			fault = pick(d, faults.LoseRequest, faults.LoseReply, p.sendLate(call, d.between(p.latency, ttl)))
		}
		return func(ctx context.Context, l *faults.Link, send faults.Send) error {
			send = p.recorded(call, send)
			if ctxs.Sleep(ctx, there); ctx.Err() != nil {
				return p.sendLate(call, there)(ctx, l, send)
			}
			err := fault(ctx, l, send)
			if ctxs.Sleep(ctx, back); ctx.Err() != nil {
				err = ctx.Err()
			}
			if err == faults.ErrLost || ctx.Err() != nil { //nolint:errorlint // as the fault returned it
				p.notef("%s hears %q of: %v", p.name, err, call)
			}
			return err
		}
	}
}

func (p *process) delay(d *dice) time.Duration {
	if p.stormy.Err() == nil && d.oneIn(40) {
		return d.between(p.latency, ttl/2)
	}
	return d.between(p.latency/8, 2*p.latency)
}

// sendLate fails a call. If it can change anything, it reaches the server after the delay.
func (p *process) sendLate(call faults.Call, delay time.Duration) faults.Fault {
	return func(_ context.Context, _ *faults.Link, send faults.Send) error {
		if call.Method == faults.Commit || call.Method == faults.Renew || call.Method == faults.Close {
			p.late.Go(func() {
				time.Sleep(delay)
				_ = send(context.Background()) // nobody waits for the reply
			})
		}
		return faults.ErrLost
	}
}

func (p *process) recorded(call faults.Call, send faults.Send) faults.Send {
	return func(ctx context.Context) error {
		err := send(ctx)
		if call.Method != faults.Renew || err != nil {
			p.notef("%s   %v: %v", p.name, call, err)
		}
		return err
	}
}
