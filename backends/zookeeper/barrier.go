package zookeeper

import (
	"context"
	"errors"
	"sync"
)

// barrier is a transaction that changes nothing. A quorum commits it, so its
// reply proves that the leader knows the session, and reads sent after it see
// all earlier writes. Neither a ping nor a sync proves as much.
func barrier() request { return multi(check("/", anyVersion)) }

// verdict waits for a multi and returns the code of the step that failed it.
func (c *call) verdict(ctx context.Context) error {
	d, err := c.wait(ctx)
	if err != nil {
		return err
	}
	outcomes := d.outcomes()
	if i := culprit(outcomes); i >= 0 {
		return outcomes[i].code
	}
	return d.err
}

// passed waits for a barrier. One that an ACL refused has gone the same way.
func (c *call) passed(ctx context.Context) error {
	if err := c.verdict(ctx); !errors.Is(err, codeNoAuth) {
		return err
	}
	return nil
}

// barriers lets the readers of a link share barriers, one in flight at a time.
type barriers struct {
	mu     sync.Mutex
	latest *call
}

// current runs read behind a barrier that was sent after the call began. Both
// take the same round trip.
func (l *link) current(ctx context.Context, read func() error) error {
	b := &l.barriers
	b.mu.Lock()
	tooEarly := b.latest
	b.mu.Unlock()
	if tooEarly != nil {
		if _, err := tooEarly.wait(ctx); err != nil && !tooEarly.answered() {
			return err
		}
	}

	b.mu.Lock()
	if b.latest == tooEarly {
		b.latest = l.send(barrier())
	}
	shared := b.latest
	b.mu.Unlock()

	readErr := read()
	if err := shared.passed(ctx); err != nil {
		return err
	}
	return readErr
}
