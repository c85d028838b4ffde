package queue

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/internal/ctxs"
	"github.com/quorate-go/quorate/internal/wake"
	"github.com/quorate-go/quorate/recipes/internal/fault"
)

// Some servers send a whole listing for each change, so a consumer with a
// backlog stops watching the items and works from the names that it has.
const (
	backlog = 64
	// A listing serves for longer the longer it is, so that the cost of listing
	// does not grow with the queue.
	listLifePerItem = 100 * time.Microsecond
	minListLife     = 250 * time.Millisecond
)

// A feed keeps a board up to date, and hands out its items to try.
type feed struct {
	client *coord.Client
	layout layout

	ctx     context.Context
	stop    context.CancelCauseFunc
	stopped chan struct{}
	front   chan struct{} // held by the one caller that waits for news
	news    chan struct{}
	relist  chan struct{}

	mu      sync.Mutex
	board   board
	expires time.Time       // of a board that is not live
	skipped map[string]bool // names that have been logged, and are left alone
}

// startFeed returns once the board has been filled.
func startFeed(ctx context.Context, c *coord.Client, l layout) (*feed, error) {
	f := &feed{
		client: c, layout: l, board: newBoard(), skipped: map[string]bool{}, stopped: make(chan struct{}),
		front: make(chan struct{}, 1), news: make(chan struct{}, 1), relist: make(chan struct{}, 1),
	}
	f.ctx, f.stop = context.WithCancelCause(context.Background())
	claims, items := make(chan struct{}, 1), make(chan struct{}, 1)
	started := c.Go(func(context.Context) { // the watches end with the client
		defer close(f.stopped)
		group, ctx := errgroup.WithContext(f.ctx)
		group.Go(func() error { return f.followClaims(ctx, claims) })
		group.Go(func() error { return f.followItems(ctx, items) })
		f.stop(group.Wait())
	})
	if !started {
		return nil, coord.ErrClosed
	}
	for _, loaded := range []chan struct{}{claims, items} {
		select {
		case <-loaded:
		case <-f.stopped:
			return nil, context.Cause(f.ctx)
		case <-ctx.Done():
			f.close()
			return nil, ctxs.Ended(ctx)
		}
	}
	return f, nil
}

func (f *feed) close() {
	f.stop(fault.ErrClosed)
	<-f.stopped
}

func (f *feed) followClaims(ctx context.Context, loaded chan<- struct{}) error {
	for update, err := range f.client.Watch(ctx, f.layout.claims(), coord.Names) {
		if err != nil {
			return err
		}
		f.change(func(b *board) {
			for _, change := range update.Changes {
				b.noteClaim(coord.Node{Path: change.Path()}.Name(), change.New != nil)
			}
		})
		wake.Up(loaded)
	}
	return nil
}

func (f *feed) followItems(ctx context.Context, loaded chan<- struct{}) error {
	for {
		if err := f.watchItems(ctx, loaded); err != nil {
			return err
		}
		select {
		case <-f.relist:
		case <-ctx.Done():
			return ctxs.Ended(ctx)
		}
	}
}

// watchItems fills the board anew, and keeps it live until there is a backlog.
func (f *feed) watchItems(ctx context.Context, loaded chan<- struct{}) error {
	first := true
	for update, err := range f.client.Watch(ctx, f.layout.items(), coord.Names) {
		if err != nil {
			return err
		}
		live := true
		f.change(func(b *board) {
			if first {
				first = false
				b.reset()
				drain(f.relist)
			}
			f.noteItems(update.Changes)
			live = b.ready.Len() <= backlog
			b.live, f.expires = live, time.Now().Add(max(minListLife, time.Duration(len(b.cards))*listLifePerItem))
		})
		if wake.Up(loaded); !live {
			break
		}
	}
	return nil
}

func (f *feed) noteItems(changes []coord.Change) {
	for _, change := range changes {
		if change.New == nil {
			f.board.remove(change.Old.Name())
			delete(f.skipped, change.Old.Name())
		} else if e, ok := parseEntry(*change.New); !ok {
			f.skip(e.name, "its name is not an item's")
		} else if !f.skipped[e.name] {
			f.board.add(e)
		}
	}
}

// skip leaves a node alone from now on. The feed is locked.
func (f *feed) skip(name string, cause any) {
	if !f.skipped[name] {
		f.client.Logger().Warn("skipping a node in the queue", "path", f.layout.item(name), "cause", cause)
	}
	f.skipped[name] = true
	f.board.remove(name)
}

func (f *feed) change(edit func(*board)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	edit(&f.board)
	wake.Up(f.news)
}

// next waits for an item to try; see board.pick. Call finish afterwards.
func (f *feed) next(ctx context.Context, rank int) (entry, error) {
	select {
	case f.front <- struct{}{}:
		defer func() { <-f.front }()
	case <-ctx.Done():
	}
	for ctx.Err() == nil && f.ctx.Err() == nil {
		e, ok, due := f.poll(rank)
		if ok {
			return e, nil
		}
		var alarm <-chan time.Time
		if !due.IsZero() {
			alarm = time.After(time.Until(due))
		}
		select {
		case <-f.news:
		case <-alarm:
		case <-ctx.Done():
		case <-f.ctx.Done():
		}
	}
	if ctx.Err() != nil {
		return entry{}, ctxs.Ended(ctx)
	}
	return entry{}, context.Cause(f.ctx)
}

func (f *feed) poll(rank int) (e entry, ok bool, due time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	due = f.board.advance()
	if !f.board.live && (f.board.ready.Len() == 0 || time.Now().After(f.expires)) {
		wake.Up(f.relist)
		return e, false, due
	}
	e, ok = f.board.pick(rank)
	return e, ok, due
}

// finish ends this consumer's dealings with an item, and has verdict say what
// has become of it.
func (f *feed) finish(name string, verdict func(b *board, name string)) {
	f.change(func(b *board) {
		delete(b.taken, name)
		verdict(b, name)
	})
}

// supply returns how many items are ready.
func (f *feed) supply() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.board.ready.Len()
}

func drain(ch <-chan struct{}) {
	select {
	case <-ch:
	default:
	}
}
