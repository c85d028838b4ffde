package schedules

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/internal/ctxs"
	"github.com/quorate-go/quorate/internal/faults"
)

// A process is one client, with a network of its own.
type process struct {
	*world
	name   string
	client *coord.Client
	link   *faults.Link
	cast   *dice
	hasty  bool // its retry policy gives up
	late   sync.WaitGroup

	closed    atomic.Bool
	expiredAt atomic.Int64 // the revision of its last forced expiry

	views  []func() error
	leaves []func()
}

func (w *world) startProcess() *process {
	p := &process{world: w, name: fmt.Sprint("p", len(w.processes)), link: faults.New(w.cluster.Open), cast: w.dice.fork()}
	options := []coord.Option{coord.WithDriver(p.link.Open), coord.WithSessionTTL(ttl), coord.WithLogger(slog.New(slog.DiscardHandler))}
	if p.hasty = w.stormy.Err() == nil && p.cast.oneIn(6); p.hasty {
		options = append(options, coord.WithRetry(coord.RetryNTimes(1, w.latency)))
	}
	p.client = must(coord.Open(context.Background(), "mem://", options...))
	p.link.Otherwise(p.weather(p.cast.fork()))
	if p.cast.oneIn(3) {
		p.link.PreferWatch()
	}
	w.processes = append(w.processes, p)
	return p
}

func (p *process) close() {
	p.closed.Store(true)
	start := time.Now()
	p.client.Close()
	p.require(time.Since(start) <= 2*time.Second, "Close is prompt: %s took %v", p.name, time.Since(start))
	if p.ctx.Err() != nil {
		p.late.Wait()
		p.link.Close()
	}
}

// play starts the process's residents, and a few actors that share its client.
func (p *process) play() {
	resident := p.newActor()
	p.acting.Go(func() {
		for _, load := range p.workloads {
			if load.reside == nil {
				continue
			}
			if converged, leave := load.reside(resident); converged != nil {
				p.views, p.leaves = append(p.views, converged), append(p.leaves, leave)
			}
		}
	})
	for range 1 + p.cast.below(3) {
		p.acting.Go(p.newActor().play)
	}
}

// An actor is one goroutine of a process.
type actor struct {
	*process
	*dice
}

func (p *process) newActor() *actor { return &actor{p, p.cast.fork()} }

func (a *actor) play() {
	for steps := 2 + a.below(4); steps > 0 && a.stormy.Err() == nil; steps-- {
		a.pause(a.stormy, 20*a.latency)
		act := pick(a.dice, a.workloads...).act
		if act == nil {
			continue
		}
		ctx, cancel := context.WithCancel(a.ctx)
		if a.oneIn(4) {
			time.AfterFunc(a.between(a.latency/4, 30*a.latency), cancel)
		}
		act(ctx, a)
		cancel()
	}
}

// pause may take no time, to race with whatever has just happened.
func (a *actor) pause(ctx context.Context, most time.Duration) {
	if !a.oneIn(4) {
		ctxs.Sleep(ctx, a.between(a.latency/8, most))
	}
}

// bounded is for a wait that nobody is bound to end.
func (a *actor) bounded(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, a.between(10*a.latency, ttl))
}

// ok reports whether err is nil. It fails the schedule for an error that nothing explains.
func (a *actor) ok(ctx context.Context, what string, err error, expected ...error) bool {
	a.notef("%s %s: %v", a.name, what, err)
	if ctx.Err() != nil {
		expected = append(expected, context.Canceled, context.DeadlineExceeded)
	}
	if a.closed.Load() {
		expected = append(expected, coord.ErrClosed)
	}
	if a.hasty {
		expected = append(expected, coord.ErrUnavailable)
	}
	if unknown(err) {
		expected = append(expected, coord.ErrSessionLost)
	}
	explained := slices.ContainsFunc(expected, func(target error) bool { return errors.Is(err, target) })
	a.require(err == nil || explained, "a client hides faults from its caller: %s %s: %v", a.name, what, err)
	return err == nil
}

// losses are the errors of a call that needs something to be held.
var losses = []error{coord.ErrSessionLost, coord.ErrEvicted, coord.ErrFenced}
