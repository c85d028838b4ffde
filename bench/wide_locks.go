package main

import (
	"errors"
	"math"
	"runtime"
	"time"

	"github.com/quorate-go/quorate/recipes/barrier"
	"github.com/quorate-go/quorate/recipes/election"
	"github.com/quorate-go/quorate/recipes/lock"
)

var lockFeatures = []feature{
	{"mutex-join", 100, "waiters", "waiter", func(l *lab) {
		l.time(l.n, func() { lineUp(l, mutex(l, 0), 1, mutex) })
	}},
	{"mutex", 100, "waiters", "hand-off", drain(mutex, 1, mutex)},
	{"rw-writers", 100, "waiters", "hand-off", drain(writer, 1, writer)},
	{"rw-readers", 100, "waiters", "reader", drain(writer, math.MaxInt64, reader)},
	{"semaphore", 100, "waiters", "hand-off", drain(allPermits, permits, onePermit)},
	{"try-acquire", 100, "waiters", "refusal", func(l *lab) {
		lineUp(l, mutex(l, 0), 1, mutex)
		l.timeRepeats(1, func(int) {
			_, err := mutex(l, 0).TryAcquire(l.ctx)
			l.check(expect("busy", errors.Is(err, lock.ErrBusy), true))
		})
	}},
	{"contenders", 100, "waiters", "waiter listed", func(l *lab) {
		lineUp(l, mutex(l, 0), 1, mutex)
		l.timeRepeats(l.n, func(int) { must(lock.Contenders(l.ctx, l.client(0), l.subject()))(l) })
	}},
	{"revoke", 100, "waiters", "request", func(l *lab) {
		h, _ := lineUp(l, mutex(l, 0), 1, mutex)
		l.time(1, func() {
			l.check(lock.Revoke(l.ctx, l.client(1), l.subject(), h.Token()))
			l.await(h.Revoked())
		})
	}},
	{"evict", 100, "waiters", "eviction", func(l *lab) {
		h, _ := lineUp(l, mutex(l, 0), 1, mutex)
		l.time(1, func() {
			l.check(lock.Evict(l.ctx, l.client(1), l.subject(), h.Token()))
			l.await(h.Context().Done())
		})
	}},
	{"downgrade", 100, "readers waiting", "reader", func(l *lab) {
		h, wait := lineUp(l, writer(l, 0), math.MaxInt64, reader)
		l.time(l.n, func() {
			must(h.Downgrade(l.ctx))(l)
			wait()
		})
	}},
	{"reentrant", 100, "levels", "level", func(l *lab) {
		m := lock.NewReentrantMutex(l.client(0), l.subject())
		h := must(m.Acquire(l.ctx))(l)
		l.time(l.n, func() {
			for range l.n {
				h = must(m.Acquire(h.Context()))(l)
			}
		})
	}},
	{"multi", 10, "locks", "lock", func(l *lab) {
		var locks []lock.Locker
		for i := range l.n {
			locks = append(locks, lock.NewMutex(l.client(0), child(l.subject(), i)))
		}
		l.time(l.n, func() { l.check(must(lock.NewMulti(locks...).Acquire(l.ctx))(l).Release(l.ctx)) })
	}},
	{"election", 100, "candidates", "failover", func(l *lab) {
		var latches []*election.Latch
		for i := range l.n {
			latches = append(latches, must(election.New(l.client(i), l.subject()).Join(l.ctx))(l))
			l.add(latches[i])
		}
		failovers := min(repeats, l.n-1)
		l.time(failovers, func() {
			for i := range failovers {
				l.check(latches[i].Close())
				must(latches[i+1].Await(l.ctx))(l)
			}
		})
	}},
	{"gate", 100, "waiters", "waiter", func(l *lab) {
		gate := barrier.NewGate(l.client(0), l.subject())
		l.check(gate.Shut(l.ctx))
		wait := l.crowd(l.n, func(i int) { l.check(barrier.NewGate(l.client(i), l.subject()).Wait(l.ctx)) })
		time.Sleep(time.Duration(l.n) * time.Millisecond) // nothing shows that they are waiting
		l.time(l.n, func() {
			l.check(gate.Open(l.ctx))
			wait()
		})
	}},
	{"double-barrier", 20, "members", "member", func(l *lab) {
		l.time(l.n, func() {
			l.crowd(l.n, func(i int) {
				l.check(must(barrier.NewDouble(l.client(i), l.subject(), l.n).Enter(l.ctx))(l).Leave(l.ctx))
			})()
		})
	}},
}

// A lockOf returns the lock of the ith waiter.
type lockOf func(l *lab, i int) lock.Locker

func mutex(l *lab, i int) lock.Locker  { return lock.NewMutex(l.client(i), l.subject()) }
func writer(l *lab, i int) lock.Locker { return lock.NewRWMutex(l.client(i), l.subject()).Writer() }
func reader(l *lab, i int) lock.Locker { return lock.NewRWMutex(l.client(i), l.subject()).Reader() }

func onePermit(l *lab, i int) lock.Locker {
	return lock.NewSemaphore(l.client(i), l.subject(), permits)
}

func allPermits(l *lab, i int) lock.Locker {
	return lock.NewSemaphore(l.client(i), l.subject(), permits).Permits(permits)
}

// lineUp takes first, and returns once the waiters stand behind it. After its
// release, wait returns when all have been through.
func lineUp(l *lab, first lock.Locker, limit int64, waiter lockOf) (h *lock.Hold, wait func()) {
	h = must(first.Acquire(l.ctx))(l)
	r := room{limit: limit}
	wait = l.crowd(l.n, func(i int) { l.check(r.visit(l.ctx, holding(waiter(l, i).Acquire), runtime.Gosched)) })
	l.until(func() bool { return len(must(lock.Contenders(l.ctx, l.site.janitor, l.subject()))(l)) > l.n })
	return h, wait
}

func drain(first lockOf, limit int64, waiter lockOf) func(*lab) {
	return func(l *lab) {
		h, wait := lineUp(l, first(l, 0), limit, waiter)
		l.time(l.n, func() {
			l.check(h.Release(l.ctx))
			wait()
		})
	}
}
