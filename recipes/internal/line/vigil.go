package line

import (
	"context"
	"time"
)

const (
	// vigilIdle is how long a vigil outlasts the client's last entry in the line.
	vigilIdle = 5 * time.Second
	// vigilCrowd bounds the entries that a vigil hears of for each of the
	// client's own, and so the clients that a release can reach through one.
	vigilCrowd = 32
)

// A vigil keeps a busy line and its watch open between contenders, so that none
// of them has to list it. It is for a backend that has advised so.
type vigil struct {
	end      context.CancelFunc
	idle     *time.Timer
	arrivals int // since the client last joined
}

// keepVigil starts a vigil, unless there is one. The caller is a user of the line.
func (l *line) keepVigil() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.watchingAll() {
		l.startWatch("")
	}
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
	l.narrowWatch()
	l.mu.Unlock()
	l.done()
}

// blindVigil reports whether there is a vigil that cannot stand in for a listing just now.
func (l *line) blindVigil() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.vigil != nil && (l.view() == nil || l.watch.stale)
}

func (v *vigil) stop() {
	v.end()
	v.idle.Stop()
}

// prolong notes that the client has joined the line. The vigil may be nil.
func (v *vigil) prolong() {
	if v != nil {
		v.arrivals = 0
		v.idle.Reset(vigilIdle)
	}
}

// noteArrival notes that the watch has shown a new entry. The vigil may be nil.
func (v *vigil) noteArrival() {
	if v != nil {
		if v.arrivals++; v.arrivals > vigilCrowd {
			v.end()
		}
	}
}
