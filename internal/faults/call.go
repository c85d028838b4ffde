package faults

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/quorate-go/quorate/coord/driver"
)

// A Method is a kind of exchange with the backend.
type Method string

// The driver's calls, and Update for each step that a watch yields.
const (
	Open   Method = "open"
	Read   Method = "read"
	Commit Method = "commit"
	Watch  Method = "watch"
	Update Method = "update"
	Renew  Method = "renew"
	Close  Method = "close"
)

// A Call describes one exchange with the backend.
type Call struct {
	Method Method
	Query  driver.Query // of a Read, Watch or Update
	Ops    []driver.Op  // of a Commit
}

func (c Call) String() string {
	words := []string{string(c.Method)}
	if c.Query.Path != "" {
		words = append(words, c.Query.Path)
	}
	verbs := map[driver.Kind]string{driver.Create: "create", driver.Set: "set", driver.Delete: "delete", driver.Check: "check"}
	for _, op := range c.Ops {
		words = append(words, fmt.Sprintf("[%s %s]", verbs[op.Kind], op.Path))
	}
	return strings.Join(words, " ")
}

// A flight is a call in progress, or an open watch.
type flight struct {
	call   Call
	cancel context.CancelCauseFunc
	ended  chan struct{}
}

// begin returns a context that [Link.Reset] can end.
func (l *Link) begin(ctx context.Context, call Call) (_ context.Context, end func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	f := &flight{call, cancel, make(chan struct{})}
	l.locked(func() { l.flights[f] = struct{}{} })
	return ctx, func() {
		cancel(nil)
		l.locked(func() { delete(l.flights, f) })
		close(f.ended)
	}
}

// abort ends every flight. The link is locked.
func (l *Link) abort() {
	for f := range l.flights {
		f.cancel(ErrLost)
	}
}

// do makes one call that the link can fail.
func (l *Link) do(parent context.Context, call Call, send Send) error {
	ctx, end := l.begin(parent, call)
	defer end()
	err := l.exchange(ctx, call, send)
	if err != nil && errors.Is(context.Cause(ctx), ErrLost) && parent.Err() == nil {
		return ErrLost
	}
	return err
}

// exchange carries a request to the server and its reply back.
func (l *Link) exchange(ctx context.Context, call Call, send Send) error {
	fault := l.spring(call)
	if err := l.await(ctx, func(f flow) bool { return f.holdRequests && call.Method != Update }); err != nil {
		if call.Method == Commit || call.Method == Close {
			l.postpone(send)
		}
		return err
	}
	err := fault(ctx, l, send)
	if err := l.await(ctx, func(f flow) bool { return f.holdReplies }); err != nil {
		return err
	}
	return err
}

// await blocks while the link's flow is stopped.
func (l *Link) await(ctx context.Context, stopped func(flow) bool) error {
	l.mu.Lock()
	blocked, healed := stopped(l.flow), l.healed
	l.mu.Unlock()
	if !blocked {
		return nil
	}
	select {
	case <-healed:
	case <-ctx.Done():
	}
	return ctx.Err()
}

func (l *Link) postpone(send Send) { l.locked(func() { l.late = append(l.late, send) }) }
