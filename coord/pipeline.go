package coord

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/quorate-go/quorate/coord/driver"
	"github.com/quorate-go/quorate/internal/ctxs"
)

const (
	// eagerCommits may be in flight before a new transaction waits for one of
	// them, and so gets the chance to share a commit with others that wait.
	eagerCommits = 2
	// maxCommits bounds the commits in flight, and so the session's receipts.
	maxCommits = 16
	// fullBatch is as many transactions as fit a commit if each creates a node
	// under a parent of its own, as locks do.
	fullBatch = driver.MaxPaths/2 - 1
	// lookahead bounds the search of the queue for transactions to batch.
	lookahead = 2 * driver.MaxPaths
)

// A pipeline carries one session's transactions to the backend. It sees each
// commit through to a known outcome even if the caller has stopped waiting.
type pipeline struct {
	session  *Session
	couriers couriers

	mu       sync.Mutex
	queue    []*txn
	inFlight int
	stalled  int        // those of them whose reply was lost
	receipts []*receipt // those not in use
}

// A txn is one attempt at a caller's transaction.
type txn struct {
	ops      []driver.Op
	failures int
	// repeatable says that applying it twice is as good as once.
	repeatable bool
	// unattended, if set, is told of an outcome that no caller has waited for. It
	// must not block.
	unattended func([]driver.Result, error)

	done    chan struct{}
	results []driver.Result
	err     error

	// Guarded by the pipeline's mutex.
	sent, abandoned, finished bool
	resent                    bool // it has been in a batch that failed
	alone                     bool // it is to be in no other
}

// needsReceipt reports whether a lost reply would leave a doubt that matters.
func (t *txn) needsReceipt() bool {
	return !t.repeatable && slices.ContainsFunc(t.ops, func(op driver.Op) bool { return op.Kind != driver.Check })
}

// submit commits t. The error is a retryable, a definite one, or ErrOutcomeUnknown.
func (p *pipeline) submit(ctx context.Context, t *txn) ([]driver.Result, error) {
	t.done = make(chan struct{})
	p.enqueue(t)

	var cause error
	select {
	case <-t.done:
		return t.results, t.err
	case <-ctx.Done():
		cause = ctxs.Ended(ctx)
	case <-p.session.ctx.Done():
		cause = p.session.Err()
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	t.abandoned = true
	switch {
	case t.finished:
		return t.results, t.err
	case t.sent && t.needsReceipt():
		return nil, fmt.Errorf("%w: %w", ErrOutcomeUnknown, cause)
	}
	return nil, retryable{cause}
}

// enqueue starts t on its way. If it has no channel to close, its outcome is unattended.
func (p *pipeline) enqueue(t *txn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.queue = append(p.queue, t)
	if p.inFlight-p.stalled < eagerCommits {
		p.dispatch()
	}
}

// dispatch sends what is queued, in as few commits as it can.
func (p *pipeline) dispatch() {
	for len(p.queue) > 0 && p.inFlight < maxCommits && p.session.ctx.Err() == nil {
		batch, ops := p.nextBatch()
		if len(batch) == 0 {
			continue
		}
		var r *receipt
		if slices.ContainsFunc(batch, (*txn).needsReceipt) {
			r = p.takeReceipt()
		}
		p.inFlight++
		p.couriers.run(p.session, func() { p.send(batch, ops, r) })
		if len(batch) >= fullBatch && len(p.queue) < fullBatch {
			return // the rest will soon have company, and go when this commit returns at the latest
		}
	}
}

// stall keeps a commit that may take long to settle from holding up the queue.
func (p *pipeline) stall() (resume func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stalled++
	p.dispatch()
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.stalled--
	}
}

// nextBatch takes the first transaction off the queue, with all that can join it.
func (p *pipeline) nextBatch() (batch []*txn, ops []driver.Op) {
	size := footprint{root: p.session.conn.Namespace}
	window := p.queue[:min(len(p.queue), lookahead)]
	var left []*txn
	for _, t := range window {
		if t.abandoned {
			continue
		}
		if len(batch) > 0 && (t.alone || batch[0].alone || size.paths() == driver.MaxPaths || !independent(size.ops, t.ops)) {
			left = append(left, t)
		} else if larger := size.with(t.ops); len(batch) > 0 && !larger.fits() {
			left = append(left, t)
		} else {
			size, batch, t.sent = larger, append(batch, t), true
		}
	}
	taken := len(window) - len(left)
	clear(window[:taken])
	copy(window[taken:], left)
	p.queue = p.queue[taken:]
	return batch, size.ops
}

func (p *pipeline) takeReceipt() *receipt {
	if len(p.receipts) == 0 {
		return newReceipt(p.session)
	}
	last := len(p.receipts) - 1
	r := p.receipts[last]
	p.receipts = p.receipts[:last]
	return r
}

func (p *pipeline) send(batch []*txn, ops []driver.Op, r *receipt) {
	var results []driver.Result
	var err error
	if r != nil {
		results, err = r.commit(ops, batch[0].failures)
	} else {
		results, err = p.session.commit(ops, batch[0].failures)
		err = retryUnlessFinal(err)
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	// Under the lock, so that a caller of this batch who wakes because the session
	// has ended finds its outcome, and does not take it to be unknown.
	p.session.heed(err)
	p.inFlight--
	if r != nil && !r.spoiled {
		p.receipts = append(p.receipts, r)
	}
	if err == nil {
		for _, t := range batch {
			t.finish(results[:len(t.ops)], nil)
			results = results[len(t.ops):]
		}
	} else {
		p.queue = slices.Insert(p.queue, 0, fail(batch, err)...)
	}
	p.dispatch()
}

// fail hands err to the transactions that it concerns, and returns the others,
// which must not suffer for the company that they kept.
func fail(batch []*txn, err error) (again []*txn) {
	culprit, _ := errors.AsType[*driver.OpError](err)
	shared := culprit == nil && (len(batch) == 1 || isRetryable(err) || errors.Is(err, ErrOutcomeUnknown))
	first := 0
	for _, t := range batch {
		switch {
		case shared:
			t.finish(nil, err)
		case culprit != nil && culprit.Index >= first && culprit.Index < first+len(t.ops):
			t.finish(nil, &driver.OpError{Index: culprit.Index - first, Err: culprit.Err})
		default:
			// Where one batch after another fails, batching only multiplies the work.
			t.sent, t.alone, t.resent = false, culprit == nil || t.resent, true
			again = append(again, t)
		}
		first += len(t.ops)
	}
	return again
}

func (t *txn) finish(results []driver.Result, err error) {
	t.results, t.err, t.finished = results, err, true
	if t.done != nil {
		close(t.done)
	}
	if t.unattended != nil && (t.abandoned || t.done == nil) {
		t.unattended(results, err)
	}
}

// commit makes one call to the backend.
func (s *Session) commit(ops []driver.Op, failures int) ([]driver.Result, error) {
	ctx, cancel := context.WithTimeout(s.ctx, s.patience(failures))
	defer cancel()
	return s.backend.Commit(ctx, ops)
}

// retryUnlessFinal sorts the error of a commit that is safe to send again.
func retryUnlessFinal(err error) error {
	if errors.Is(err, driver.ErrInDoubt) {
		return fmt.Errorf("%w: %w", ErrRejected, err)
	}
	if err == nil || unmet(err) || refused(err) {
		return err
	}
	return retryable{err}
}

// heed asks for an early renewal if the backend could not serve a commit, and
// ends the session if err says that it has expired.
func (s *Session) heed(err error) {
	if attempt, ok := errors.AsType[retryable](err); ok {
		_ = s.failed(attempt.error)
	}
}
