// Package health answers a readiness probe from what a client already knows. It
// makes no call to the server, so probes cost nothing and never hang.
//
// Do not use it for liveness: a client mends itself, and restarting every
// replica because the servers are down helps nobody.
package health

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/quorate-go/quorate/coord"
)

// ErrNotReady says that a check has failed.
var ErrNotReady = errors.New("not ready")

// A Follower is a local copy that knows when it is out of touch, such as a cache.
type Follower interface {
	Stale() bool
}

// Check returns nil if the last renewal of c's session succeeded and no follower is stale.
func Check(c *coord.Client, followers ...Follower) error {
	if state := c.State(); state != coord.Connected {
		return fmt.Errorf("%w: the client is %s", ErrNotReady, state)
	}
	for i, f := range followers {
		if f.Stale() {
			return fmt.Errorf("%w: follower %d is stale", ErrNotReady, i+1)
		}
	}
	return nil
}

// Handler answers 200 while [Check] passes, and otherwise 503 with the reason.
func Handler(c *coord.Client, followers ...Follower) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		if err := Check(c, followers...); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		_, _ = fmt.Fprintln(w, "ready")
	})
}
