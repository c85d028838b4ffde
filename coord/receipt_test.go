package coord_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/coord/driver"
)

// A server that has run out of space refuses the fence as well as the commit.
func TestWriteToAFullServerEnds(t *testing.T) {
	full, lost := fmt.Errorf("%w: no space", driver.ErrInDoubt), errors.New("connection reset")
	for name, test := range map[string]struct {
		applied      bool
		answer, want error
	}{
		"applied":             {true, full, nil},
		"refused":             {false, full, coord.ErrRejected},
		"applied, reply lost": {true, lost, nil},
		"still on its way":    {false, lost, coord.ErrOutcomeUnknown},
	} {
		for earlier := range 2 { // the first write creates the receipt, and the second sets it
			t.Run(fmt.Sprint(name, " after ", earlier), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					c := openHooked(t, fillUp(earlier, test.applied, test.answer, full))
					for range earlier {
						_, _ = c.Create(t.Context(), "/earlier", nil)
					}
					_, err := c.Create(t.Context(), "/a", nil)
					if !errors.Is(err, test.want) || err != nil && !strings.Contains(err.Error(), "no space") {
						t.Errorf("got %v, want %v", err, test.want)
					}
					if lost := c.State() == coord.Lost; lost != errors.Is(err, coord.ErrOutcomeUnknown) {
						t.Errorf("the client is %v after %v", c.State(), err)
					}
				})
			})
		}
	}
}

// fillUp lets some commits pass, gives the next one answer, and fails the rest with full.
func fillUp(room int, apply bool, answer, full error) hooks {
	return hooks{commit: func(ctx context.Context, next driver.Session, ops []driver.Op) ([]driver.Result, error) {
		switch room--; {
		case room >= 0:
			return next.Commit(ctx, ops)
		case room < -1:
			return nil, full
		case apply:
			_, _ = next.Commit(ctx, ops)
		}
		return nil, answer
	}}
}

// The refusal also ends the session, which must not get to the callers first.
func TestWriteRefusedForAnExpiredSessionIsSentAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var commits atomic.Int32
		c := openHooked(t, hooks{commit: func(ctx context.Context, next driver.Session, ops []driver.Op) ([]driver.Result, error) {
			if commits.Add(1)%2 == 1 {
				return nil, driver.ErrExpired
			}
			return next.Commit(ctx, ops)
		}})
		for i := range 2000 {
			if _, err := c.Create(t.Context(), fmt.Sprint("/", i), nil); err != nil {
				t.Fatalf("write %d: %v", i, err)
			}
		}
	})
}
