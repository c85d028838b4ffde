package curator

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/quorate-go/quorate/recipes/lock"
)

// The kinds of lock, as Peer.java names them.
const (
	mutex = "mutex"
	read  = "read"
	write = "write"
)

func lockCases() []testCase {
	return slices.Concat(
		bothWays("mutex excludes", excludes(mutex, mutex)),
		bothWays("writer excludes writer", excludes(write, write)),
		bothWays("writer excludes reader", excludes(write, read)),
		bothWays("reader excludes writer", excludes(read, write)),
		bothWays("readers share", readersShare),
		bothWays("mutex is first come first served", servesInOrder),
		bothWays("downgrade", downgrades),
		[]testCase{
			{"mutex under contention", contends(mutex, mutex)},
			{"read-write lock under contention", contends(write, read)},
			{"a writer queued before Go's downgrade stays out", queuedWriterStaysOut},
			{"Go revokes Java", goRevokes},
			{"Java revokes Go", javaRevokes},
			{"a Java lock that is not revocable is left alone", notRevocable},
		},
	)
}

// A locker is one process's lock, in either language.
type locker struct {
	acquire, release, downgrade func() error
	try                         func() bool
}

func (s *scene) locker(in language, kind string) locker {
	if in == inJava {
		return javaLocker(s.peer(), kind)
	}
	c := s.client()
	rw := lock.NewRWMutex(c, path)
	l := map[string]lock.Locker{mutex: lock.NewMutex(c, path), read: rw.Reader(), write: rw.Writer()}[kind]
	var h *lock.Hold
	return locker{
		acquire:   func() (err error) { h, err = l.Acquire(s.ctx); return err },
		downgrade: func() (err error) { h, err = h.Downgrade(s.ctx); return err },
		release:   func() error { return h.Release(s.ctx) },
		try: func() bool {
			var err error
			if h, err = l.TryAcquire(s.ctx); !errors.Is(err, lock.ErrBusy) {
				s.ok(err)
			}
			return err == nil
		},
	}
}

func javaLocker(p peer, kind string) locker {
	return locker{
		acquire: func() error { return p.call("acquire", kind) },
		release: func() error { return p.call("release", kind) },
		try:     func() bool { return ask[bool](p, "tryAcquire", kind) },
		downgrade: func() error {
			kind = read
			return errors.Join(p.call("acquire", read), p.call("release", write))
		},
	}
}

func excludes(held, wanted string) func(*scene, language, language) {
	return func(s *scene, first, second language) {
		holder, rival := s.locker(first, held), s.locker(second, wanted)
		s.ok(holder.acquire())
		equal(s, "the rival's try", rival.try(), false)
		s.awaitChildren(1)

		waiting := start(rival.acquire)
		s.awaitChildren(2)
		s.blocked("the rival", waiting)
		s.ok(holder.release())
		s.finish(waiting)
		equal(s, "the old holder's try", holder.try(), false)
	}
}

func readersShare(s *scene, first, second language) {
	a, b, writer := s.locker(first, read), s.locker(second, read), s.locker(first, write)
	s.ok(a.acquire())
	equal(s, "the second reader's try", b.try(), true)
	waiting := start(writer.acquire)
	s.awaitChildren(3)
	equal(s, "the try of a reader behind the writer", s.locker(second, read).try(), false)
	s.ok(a.release())
	s.blocked("the writer", waiting)
	s.ok(b.release())
	s.finish(waiting)
}

func servesInOrder(s *scene, first, second language) {
	var line []locker
	var waiting []pending
	for i, in := range []language{first, second, first, second, first} {
		line = append(line, s.locker(in, mutex))
		waiting = append(waiting, start(line[i].acquire))
		s.awaitChildren(i + 1)
	}
	for i, l := range line {
		s.finish(waiting[i])
		s.blocked("a later waiter", waiting[i+1:]...)
		s.ok(l.release())
	}
}

func downgrades(s *scene, first, second language) {
	holder, writer := s.locker(first, write), s.locker(second, write)
	s.ok(holder.acquire())
	s.ok(holder.downgrade())
	// Go keeps its write entry, which Curator's readers take for a writer.
	equal(s, "a reader's try", s.locker(second, read).try(), second == inGo)
	equal(s, "a writer's try", writer.try(), false)
}

// Curator 5.4.0 fails this on its own, so only Go downgrades here.
func queuedWriterStaysOut(s *scene) {
	holder := s.locker(inGo, write)
	s.ok(holder.acquire())
	waiting := start(s.locker(inJava, write).acquire)
	s.awaitChildren(2)
	s.ok(holder.downgrade())
	s.blocked("the writer", waiting)
	s.ok(holder.release())
	s.finish(waiting)
}

func contends(kinds ...string) func(*scene) {
	return func(s *scene) {
		const turns, alone = 25, 100 // a reader weighs 1
		var inside atomic.Int64
		visit := func(l locker, weight int64) error {
			if err := l.acquire(); err != nil {
				return err
			}
			if now := inside.Add(weight); now > alone {
				return fmt.Errorf("a holder has company: the weight inside is %d", now)
			}
			time.Sleep(2 * time.Millisecond)
			inside.Add(-weight)
			return l.release()
		}
		var rivals []pending
		for _, kind := range kinds {
			weight := map[string]int64{mutex: alone, write: alone, read: 1}[kind]
			for _, l := range []locker{s.locker(inJava, kind), s.locker(inGo, kind)} {
				rivals = append(rivals, repeat(turns, func() error { return visit(l, weight) }))
			}
		}
		s.finish(rivals...)
	}
}

func repeat(n int, call func() error) pending {
	return start(func() (err error) {
		for i := 0; i < n && err == nil; i++ {
			err = call()
		}
		return err
	})
}

func (s *scene) revokeHolder() error {
	c := s.client()
	contenders, err := lock.Contenders(s.ctx, c, path)
	s.ok(err)
	equal(s, "contenders", len(contenders), 1)
	return lock.Revoke(s.ctx, c, path, contenders[0].Token)
}

func goRevokes(s *scene) {
	p := s.peer()
	s.ok(p.call("makeRevocable", mutex))
	s.ok(p.call("acquire", mutex))
	heard := start(func() error { return p.call("awaitRevocation") })
	s.blocked("the wait for a revocation", heard)
	s.ok(s.revokeHolder())
	s.finish(heard)
	equal(s, "a try before Java lets go", s.locker(inGo, mutex).try(), false)
}

func notRevocable(s *scene) {
	s.ok(s.peer().call("acquire", mutex))
	if err := s.revokeHolder(); !errors.Is(err, lock.ErrNotRevocable) {
		s.Fatalf("got %v, want ErrNotRevocable", err)
	}
}

func javaRevokes(s *scene) {
	c, p := s.client(), s.peer()
	h, err := lock.NewMutex(c, path).Acquire(s.ctx)
	s.ok(err)
	heard := start(func() error {
		select {
		case <-h.Revoked():
			return nil
		case <-s.ctx.Done():
			return s.ctx.Err()
		}
	})
	s.blocked("the wait for a revocation", heard)
	s.ok(p.call("revoke", mutex))
	s.finish(heard)

	_, err = c.Commit(s.ctx, h.Guard()) // it was only asked
	s.ok(err)
	s.ok(h.Release(s.ctx))
	equal(s, "Java's try", ask[bool](p, "tryAcquire", mutex), true)
}
