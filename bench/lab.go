package main

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"runtime"
	"sync"
	"time"

	"github.com/quorate-go/quorate/coord"
)

// repeats is how often a feature does what does not depend on its size.
const repeats = 20

// A lab is one run of a feature. As in a test, a failed check ends the run.
type lab struct {
	ctx  context.Context
	fail context.CancelCauseFunc
	site *site
	path string
	n    int

	borrowed string
	clients  [4]*coord.Client
	cost     time.Duration
	tasks    sync.WaitGroup
	closers
}

func (l *lab) run(ctx context.Context, feature func(*lab)) error {
	l.ctx, l.fail = context.WithCancelCause(ctx)
	<-l.spawn(func() {
		for i := range l.clients {
			l.clients[i] = must(l.site.open(l.ctx))(l)
			l.add(l.clients[i])
			must(l.clients[i].Put(l.ctx, l.path+"/warm", nil))(l)
		}
		feature(l)
	})
	err := context.Cause(l.ctx)
	l.fail(nil)
	l.tasks.Wait()
	return errors.Join(err, l.close())
}

// check fails the run and ends the calling goroutine if err is not nil.
func (l *lab) check(err error) {
	if err != nil {
		l.fail(err)
		runtime.Goexit()
	}
}

// must is check for a call that has a result: must(call())(l).
func must[T any](value T, err error) func(*lab) T {
	return func(l *lab) T {
		l.check(err)
		return value
	}
}

// spawn runs a task, and returns a channel that closes when it has ended.
func (l *lab) spawn(task func()) <-chan struct{} {
	done := make(chan struct{})
	l.tasks.Go(func() {
		defer close(done)
		task()
	})
	return done
}

func (l *lab) await(event <-chan struct{}) {
	select {
	case <-event:
	case <-l.ctx.Done():
	}
	l.check(l.ctx.Err())
}

// crowd starts n tasks, and returns a function that waits for them all.
func (l *lab) crowd(n int, task func(i int)) (wait func()) {
	var tasks []<-chan struct{}
	for i := range n {
		tasks = append(tasks, l.spawn(func() { task(i) }))
	}
	return func() {
		for _, done := range tasks {
			l.await(done)
		}
	}
}

// many calls do with each number below the size, 16 at a time.
func (l *lab) many(do func(i int)) {
	const width = 16
	l.crowd(width, func(first int) {
		for i := first; i < l.n; i += width {
			do(i)
		}
	})()
}

// client spreads a crowd over the clients.
func (l *lab) client(i int) *coord.Client { return l.clients[i%len(l.clients)] }

// subject is the path that the feature works on.
func (l *lab) subject() string { return cmp.Or(l.borrowed, l.path+"/subject") }

// fill gives the subject as many children as the size.
func (l *lab) fill() { l.check(l.site.fill(l.ctx, l.subject(), l.n)) }

// borrow is fill for a feature that neither adds nor deletes. Those share their
// nodes, which take longer to make and clear than to time.
func (l *lab) borrow() { l.borrowed = must(l.site.stock(l.ctx, l.n))(l) }

// time records the cost of work, which is the given number of units.
func (l *lab) time(units int, work func()) {
	began := time.Now()
	work()
	l.cost = time.Since(began) / time.Duration(units)
}

// timeMany is many, with each call a unit.
func (l *lab) timeMany(do func(i int)) { l.time(l.n, func() { l.many(do) }) }

// timeRepeats calls do a few times in a row, each being the given number of units.
func (l *lab) timeRepeats(units int, do func(i int)) {
	l.time(repeats*units, func() {
		for i := range repeats {
			do(i)
		}
	})
}

// until polls for a state that has no event.
func (l *lab) until(reached func() bool) {
	for !reached() {
		l.check(l.ctx.Err())
		time.Sleep(2 * time.Millisecond)
	}
}

// follow reads a stream. Each call of its result waits for a value that matches.
func follow[T any](l *lab, stream iter.Seq2[T, error]) func(match func(T) bool) {
	values := make(chan T)
	l.spawn(func() {
		for value, err := range stream {
			l.check(err)
			select {
			case values <- value:
			case <-l.ctx.Done():
			}
		}
	})
	return func(match func(T) bool) {
		for {
			select {
			case value := <-values:
				if match(value) {
					return
				}
			case <-l.ctx.Done():
				l.check(l.ctx.Err())
			}
		}
	}
}

func anything[T any](T) bool { return true }
