package service

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestLeasesThatAreRunningOutCountTowardTheLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ls := newLeases()
		defer ls.drain()
		open := func(stream context.Context) *lease {
			l := newLease(stream, 0, time.Second, time.Second)
			ls.start(l, func(l *lease) error {
				select {
				case <-l.needed.Done():
				case <-time.After(time.Minute):
				}
				return nil
			})
			return l
		}
		stream, hangUp := context.WithCancel(t.Context())
		defer hangUp()
		var last *lease
		for i := range 2048 {
			if last = open(stream); last.ctx.Err() != nil {
				t.Fatalf("lease %d was refused: %v", i, context.Cause(last.ctx))
			}
		}
		hangUp()
		synctest.Wait()
		if _, err := open(t.Context()).promise(); !errors.Is(err, errOverloaded) {
			t.Errorf("a lease past the limit got %v", err)
		}
		last.release()
		synctest.Wait()
		if _, err := open(t.Context()).promise(); err != nil {
			t.Errorf("a place that became free was not used: %v", err)
		}
	})
}
