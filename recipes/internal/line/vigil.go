package line

import (
	"context"
	"time"
)

const (
	// A vigil ends when the client has not joined the line for this long,
	vigilIdle = 5 * time.Second
	// or when others have joined this often since it last did.
	vigilStrangers = 64
)

// A vigil keeps a busy line and its watch open between contenders, so that none
// of them has to list it. It is for a backend that has advised so.
type vigil struct {
	end       context.CancelFunc
	idle      *time.Timer
	strangers int
}

// keepVigil starts a vigil, unless there is one. The caller is a user of the line.
func (l *line) keepVigil() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.vigil != nil {
		return
	}
	ctx, end := context.WithCancel(context.Background())
	v := &vigil{end: end, idle: time.AfterFunc(vigilIdle, end)}
	if l.client.Go(func(client context.Context) {
		select {
		case <-ctx.Done():
		case <-client.Done():
		}
		l.endVigil()
	}) {
		l.vigil = v
		use(l.client, l.key.path)
	} else {
		v.stop()
	}
}

func (l *line) endVigil() {
	l.mu.Lock()
	l.vigil.stop()
	l.vigil = nil
	l.mu.Unlock()
	l.done()
}

func (v *vigil) stop() {
	v.end()
	v.idle.Stop()
}

// joined notes a new entry in the line, which is locked. The vigil may be nil.
func (v *vigil) joined(ours bool) {
	switch {
	case v == nil:
	case ours:
		v.strangers = 0
		v.idle.Reset(vigilIdle)
	case v.strangers == vigilStrangers:
		v.end()
	default:
		v.strangers++
	}
}
