package counter

import (
	"context"
	"errors"
	"time"

	"github.com/quorate-go/quorate/coord"
)

// maxGather bounds the wait for the callers of one write to come back for the next.
const maxGather = 2 * time.Millisecond

// A state is a node at one moment. A missing node has the zero state.
type state struct {
	data    []byte
	version coord.Version
}

func load(ctx context.Context, c *coord.Client, path string) (state, error) {
	n, err := c.Get(ctx, path)
	if errors.Is(err, coord.ErrNotFound) {
		return state{}, nil
	}
	return state{n.Data, n.Version}, err
}

// store writes data if the node is still as it was.
func store(ctx context.Context, c *coord.Client, path string, was state, data []byte) (_ state, err error) {
	var written coord.Result
	if was.version == 0 {
		written, err = c.Create(ctx, path, data)
	} else {
		written, err = c.Set(ctx, path, data, was.version)
	}
	return state{data, written.Version}, err
}

func outrun(err error) bool {
	return errors.Is(err, coord.ErrConflict) || errors.Is(err, coord.ErrExists) || errors.Is(err, coord.ErrNotFound)
}

// A writer turns all the requests that wait in a cell into one compare-and-set.
// It runs only while there are requests.
type writer struct {
	cell  *cell
	turns turns

	last    state
	trusted bool // last is likely to be current, so the read can be skipped
	shared  bool // the latest read found someone else's write
}

func (w *writer) run(ctx context.Context) {
	for {
		for w.step(ctx) {
		}
		w.turns.rest()
		w.trusted = w.trusted && !w.shared
		if w.cell.rest() {
			return
		}
	}
}

// step makes one attempt for those who wait, and reports whether there were any.
func (w *writer) step(life context.Context) bool {
	ctx, cancel := context.WithCancel(life)
	defer cancel()
	waiting := w.cell.waiting(cancel)
	if len(waiting) == 0 {
		return false
	}
	if w.turns.await(ctx) {
		w.trusted = false
	}
	began := time.Now()
	client, fresh := waiting[0].client, !w.trusted
	if fresh {
		if err := w.read(ctx, client); err != nil {
			w.cell.answer(waiting, func(r *request) bool { return fail(life, r, err) })
			return true
		}
	}

	switch batch, data, changed := w.cell.apply(ctx, w.last.data); {
	case life.Err() != nil && !changed:
		w.cell.answer(waiting, func(r *request) bool { return fail(life, r, coord.ErrClosed) })
	case changed:
		w.write(ctx, life, batch, data)
	case len(batch) > 0:
		// A refusal stands only on a read begun after the call, by the caller's
		// own client, as another may be relaxed.
		w.trusted = fresh
		w.cell.answer(waiting, func(r *request) bool { return fresh && r.client == client })
	}
	w.gather(min(time.Since(began), maxGather))
	return true
}

func (w *writer) read(ctx context.Context, client *coord.Client) error {
	now, err := load(ctx, client, w.cell.path)
	if err == nil {
		w.shared = w.last.version != 0 && w.last.version != now.version
		w.last, w.trusted = now, true
	}
	return err
}

func (w *writer) write(ctx, life context.Context, batch []*request, data []byte) {
	written, err := store(ctx, batch[0].client, w.cell.path, w.last, data)
	if w.trusted = err == nil; w.trusted {
		w.last = written
	}
	w.turns.wrote(outrun(err))
	w.cell.answer(batch, func(r *request) bool {
		// A refusal may rest on an edit ahead of it, so it stands only if that does.
		return err == nil || !outrun(err) && r.sent && fail(life, r, err)
	})
}

// fail gives r the error of a call made for it.
func fail(life context.Context, r *request, err error) bool {
	if life.Err() != nil && !errors.Is(err, coord.ErrOutcomeUnknown) {
		err = coord.ErrClosed
	}
	r.data, r.err = nil, err
	return true
}

// gather gives the callers just answered a moment to come back. Without it they
// would split into two halves that take turns to fill a write.
func (w *writer) gather(patience time.Duration) {
	select {
	case <-w.cell.gathered:
	case <-time.After(patience):
	}
}
