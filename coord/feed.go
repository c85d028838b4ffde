package coord

import (
	"context"
	"errors"
	"sync"

	"github.com/quorate-go/quorate/coord/driver"
	"github.com/quorate-go/quorate/internal/ctxs"
)

// feeds has one feed for each query that is being watched.
type feeds struct {
	mu      sync.Mutex
	byQuery map[query]*feed
}

// A feed keeps one watch going on the backend, and shares it among inboxes.
type feed struct {
	conn *conn
	stop context.CancelFunc

	mu      sync.Mutex
	view    *view
	inboxes map[*inbox]stage
	stale   bool
	// restart ends the backend's watch. It is nil until that has given its
	// snapshot, so that a stream of newcomers cannot starve everyone.
	restart context.CancelFunc
}

// A newcomer's first snapshot must be as current as a read, so it has to come
// from a watch on the backend that began after it joined.
type stage int

const (
	joined  stage = iota // waits for the next watch to begin
	loading              // waits for its snapshot
	served
)

// subscribe has the changes of q posted to b until the returned function is called.
func (c *conn) subscribe(q query, b *inbox) (unsubscribe func()) {
	c.feeds.mu.Lock()
	defer c.feeds.mu.Unlock()
	f := c.feeds.byQuery[q]
	if f != nil {
		f.join(b)
	} else {
		ctx, stop := context.WithCancel(c.ctx)
		f = &feed{conn: c, stop: stop, view: newView(q), inboxes: map[*inbox]stage{b: joined}}
		if c.feeds.byQuery == nil {
			c.feeds.byQuery = map[query]*feed{}
		}
		c.feeds.byQuery[q] = f
		c.spawn(func() { f.run(ctx) })
	}
	return func() {
		c.feeds.mu.Lock()
		defer c.feeds.mu.Unlock()
		if f.leave(b) == 0 {
			f.stop()
			delete(c.feeds.byQuery, q)
		}
	}
}

func (f *feed) join(b *inbox) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.inboxes[b] = joined
	if f.restart != nil {
		f.restart()
	}
}

func (f *feed) leave(b *inbox) (remaining int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.inboxes, b)
	return len(f.inboxes)
}

// run starts one watch after another until ctx ends.
func (f *feed) run(ctx context.Context) {
	for failures := 0; ; {
		now := f.conn.await(ctx, func(s status) bool { return s.link.Err() == nil })
		if ctx.Err() != nil {
			return
		}
		loaded, err := f.follow(ctx, now)
		if loaded {
			failures = 0
		}
		if err == nil || ctx.Err() != nil {
			continue
		}
		f.interrupt(err)
		_ = now.session.failed(err)
		failures++
		wait, _ := backoff(failures)
		ctxs.Sleep(ctx, wait)
	}
}

// follow runs one watch on the backend. It returns nil if that was ended on purpose.
func (f *feed) follow(ctx context.Context, now status) (loaded bool, err error) {
	ctx, cancel := ctxs.Either(ctx, now.link)
	defer cancel()
	f.begin()
	err = errors.New("the backend ended the watch")
	for update, broken := range now.session.backend.Watch(ctx, f.view.Query) {
		if broken != nil {
			err = broken
			break
		}
		f.publish(update, cancel)
		loaded = true
	}
	switch {
	case now.link.Err() != nil:
		return loaded, ErrUnavailable
	case ctx.Err() != nil:
		return loaded, nil
	}
	return loaded, err
}

func (f *feed) begin() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.restart = nil
	for b, stage := range f.inboxes {
		if stage == joined {
			f.inboxes[b] = loading
		}
	}
}

func (f *feed) publish(u driver.Update, restart context.CancelFunc) {
	f.mu.Lock()
	defer f.mu.Unlock()
	wasEmpty := len(f.view.stored) == 0
	changes := f.view.apply(u)
	news := len(changes) > 0 || f.stale
	f.stale, f.restart = false, restart
	var everything []Change
	if wasEmpty {
		everything = changes
	}
	for b, stage := range f.inboxes {
		switch {
		case stage == joined:
			restart()
		case stage == loading:
			if everything == nil {
				everything = f.view.all()
			}
			b.post(everything, false)
			f.inboxes[b] = served
		case news:
			b.post(changes, false)
		}
	}
}

// interrupt tells the inboxes that the watch has broken.
func (f *feed) interrupt(cause error) {
	f.conn.Logger.Debug("watch interrupted", "path", f.view.Path, "cause", cause)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.stale = true
	for b, stage := range f.inboxes {
		switch {
		case stage == served:
			b.post(nil, true)
		case stage == loading && refused(cause):
			b.fail(cause)
		}
	}
}
