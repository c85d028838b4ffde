package faults

import (
	"context"
	"slices"
	"strings"

	"github.com/quorate-go/quorate/coord/driver"
)

// A Send passes one call to the backend.
type Send func(context.Context) error

// A Fault takes the place of one call. It may send it, and returns the error
// that the client is to see.
type Fault func(ctx context.Context, l *Link, send Send) error

// LoseRequest fails a call that the server never sees.
func LoseRequest(context.Context, *Link, Send) error { return ErrLost }

// LoseReply fails a call after the server has acted on it.
func LoseReply(ctx context.Context, _ *Link, send Send) error {
	_ = send(ctx) // this is the reply that is lost
	return ErrLost
}

// DelayRequest fails a call, which reaches the server at the next [Link.Heal].
func DelayRequest(_ context.Context, l *Link, send Send) error {
	l.postpone(send)
	return ErrLost
}

// Before runs hook and then sends the call. A hook may block to pause the call.
func Before(hook func()) Fault {
	return func(ctx context.Context, _ *Link, send Send) error {
		hook()
		return send(ctx)
	}
}

// After runs hook once the server has acted and before the client hears of it.
func After(hook func()) Fault {
	return func(ctx context.Context, _ *Link, send Send) error {
		defer hook()
		return send(ctx)
	}
}

// LoseReplyAfter is [LoseReply], with hook run before the call fails.
func LoseReplyAfter(hook func()) Fault {
	return func(ctx context.Context, l *Link, send Send) error {
		defer hook()
		return LoseReply(ctx, l, send)
	}
}

// A Match picks calls. It runs with the link locked, and must not use it.
type Match func(Call) bool

// Is matches calls of the given methods.
func Is(methods ...Method) Match {
	return func(c Call) bool { return slices.Contains(methods, c.Method) }
}

// Writes matches commits that hold an operation of one of the given kinds,
// other than on a receipt.
func Writes(kinds ...driver.Kind) Match {
	return func(c Call) bool {
		return slices.ContainsFunc(c.Ops, func(op driver.Op) bool {
			return slices.Contains(kinds, op.Kind) && !strings.Contains(op.Path, "/"+driver.Receipts+"/")
		})
	}
}

// Nth matches the nth call that match does, counting from one.
func Nth(n int, match Match) Match {
	return func(c Call) bool {
		if !match(c) {
			return false
		}
		n--
		return n == 0
	}
}

type trap struct {
	match  Match
	fault  Fault
	sprung chan Call
}

// On puts fault in the place of the next call that matches. The channel yields
// that call once the fault has run. A call springs only the oldest trap that
// matches it, so setting one twice breaks two calls.
func (l *Link) On(match Match, fault Fault) <-chan Call {
	t := &trap{match, fault, make(chan Call, 1)}
	l.locked(func() { l.traps = append(l.traps, t) })
	return t.sprung
}

// Otherwise has choose pick the fault for every call that springs no trap. It
// runs with the link locked, and must not use it.
func (l *Link) Otherwise(choose func(Call) Fault) { l.locked(func() { l.usual = choose }) }

// Disarm removes the traps that have not been sprung.
func (l *Link) Disarm() { l.locked(func() { l.traps = nil }) }

// spring counts a call and returns what is to become of it.
func (l *Link) spring(call Call) Fault {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.calls[call.Method]++
	i := slices.IndexFunc(l.traps, func(t *trap) bool { return t.match(call) })
	if i < 0 {
		return l.usual(call)
	}
	t := l.traps[i]
	l.traps = slices.Delete(l.traps, i, i+1)
	return func(ctx context.Context, l *Link, send Send) error {
		defer func() { t.sprung <- call }()
		return t.fault(ctx, l, send)
	}
}
