package faults

import (
	"bytes"
	"context"
	"iter"
	"slices"
	"sync/atomic"
	"time"

	"github.com/quorate-go/quorate/coord/driver"
)

// patience bounds the calls that a link makes with no caller waiting.
const patience = 30 * time.Second

type session struct {
	link  *Link
	inner driver.Session
	// ended is set once the server has ended the session, and never sooner: a
	// client that heard early would hide the bugs that expiry is to show.
	ended atomic.Bool
}

// Open is the [driver.Driver] whose calls pass over the link.
func (l *Link) Open(ctx context.Context, cfg driver.Config) (driver.Session, error) {
	return result(ctx, l, Call{Method: Open}, func(ctx context.Context) (driver.Session, error) {
		inner, err := l.open(ctx, cfg)
		if err != nil {
			return nil, err
		}
		s := &session{link: l, inner: inner}
		l.locked(func() { l.sessions[s] = struct{}{} })
		return s, nil
	})
}

// result makes a call that returns a value.
func result[T any](ctx context.Context, l *Link, call Call, f func(context.Context) (T, error)) (T, error) {
	var value, zero T
	err := l.do(ctx, call, func(ctx context.Context) (err error) {
		value, err = f(ctx)
		return err
	})
	if err != nil {
		return zero, err
	}
	return value, nil
}

// live makes a call that needs the session.
func live[T any](ctx context.Context, s *session, call Call, f func(context.Context) (T, error)) (T, error) {
	return result(ctx, s.link, call, func(ctx context.Context) (zero T, _ error) {
		if s.ended.Load() {
			return zero, driver.ErrExpired
		}
		return f(ctx)
	})
}

func (s *session) Read(ctx context.Context, q driver.Query) ([]driver.Node, error) {
	return live(ctx, s, Call{Method: Read, Query: q}, func(ctx context.Context) ([]driver.Node, error) {
		return s.inner.Read(ctx, q)
	})
}

func (s *session) Commit(ctx context.Context, ops []driver.Op) ([]driver.Result, error) {
	ops = slices.Clone(ops) // a late request outlives the call
	for i := range ops {
		ops[i].Data = bytes.Clone(ops[i].Data)
	}
	return live(ctx, s, Call{Method: Commit, Ops: ops}, func(ctx context.Context) ([]driver.Result, error) {
		results, err := s.inner.Commit(ctx, ops)
		for i := range results {
			results[i].PreferWatch = results[i].PreferWatch || s.link.preferWatch.Load()
		}
		return results, err
	})
}

func (s *session) Renew(ctx context.Context) (driver.Grant, error) {
	return live(ctx, s, Call{Method: Renew}, s.inner.Renew)
}

func (s *session) Close(ctx context.Context) error {
	return s.link.do(ctx, Call{Method: Close}, s.end)
}

func (s *session) end(ctx context.Context) error {
	err := s.inner.Close(ctx)
	s.ended.Store(true)
	s.link.locked(func() { delete(s.link.sessions, s) })
	return err
}

func (s *session) expire() {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	_ = s.end(ctx) // unrenewed, it expires anyway
}

func (s *session) Watch(parent context.Context, q driver.Query) iter.Seq2[driver.Update, error] {
	return func(yield func(driver.Update, error) bool) {
		ctx, end := s.link.begin(parent, Call{Method: Watch, Query: q})
		defer end()
		err := s.relay(ctx, q, yield)
		if err == nil || parent.Err() != nil {
			return
		}
		if ctx.Err() != nil {
			err = ErrLost
		}
		yield(driver.Update{}, err)
	}
}

// relay passes updates on until the watch breaks or, with nil, its reader stops.
func (s *session) relay(ctx context.Context, q driver.Query, yield func(driver.Update, error) bool) error {
	pass := func(method Method, err error) error {
		return s.link.exchange(ctx, Call{Method: method, Query: q}, func(context.Context) error {
			if s.ended.Load() {
				return driver.ErrExpired
			}
			return err
		})
	}
	if err := pass(Watch, nil); err != nil {
		return err
	}
	for update, err := range s.inner.Watch(ctx, q) {
		if err := pass(Update, err); err != nil {
			return err
		}
		if !yield(update, nil) {
			return nil
		}
	}
	return ctx.Err()
}
