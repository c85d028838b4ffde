package zookeeper

import (
	"context"
	"fmt"

	"github.com/quorate-go/quorate/coord/driver"
)

var (
	errLost    = fmt.Errorf("%w: the connection was lost", driver.ErrUnavailable)
	errExpired = fmt.Errorf("%w: the server no longer knows it", driver.ErrExpired)
	errClosed  = fmt.Errorf("%w: it was closed", driver.ErrExpired)
)

// errGaveUp is the error of a call whose context ended before it had any effect.
func errGaveUp(ctx context.Context) error {
	return fmt.Errorf("%w: %w", driver.ErrUnavailable, ctx.Err())
}

// A code is the server's reason for refusing a request.
type code int32

const (
	codeOK              code = 0
	codeUnimplemented   code = -6
	codeBadArguments    code = -8
	codeNoNode          code = -101
	codeNoAuth          code = -102
	codeBadVersion      code = -103
	codeEphemeralParent code = -108
	codeNodeExists      code = -110
	codeNotEmpty        code = -111
	codeSessionExpired  code = -112
	codeInvalidACL      code = -114
	codeAuthFailed      code = -115
	codeSessionMoved    code = -118
	codeAuthRequired    code = -124
	codeQuotaExceeded   code = -125
	codeThrottled       code = -127
)

// meanings has the codes which promise that the request had no effect. Any
// other code leaves the outcome unknown.
var meanings = map[code]error{
	codeNoNode:          driver.ErrNotFound,
	codeBadVersion:      driver.ErrConflict,
	codeEphemeralParent: driver.ErrEphemeralParent,
	codeNodeExists:      driver.ErrExists,
	codeNotEmpty:        driver.ErrNotEmpty,
	codeSessionExpired:  errExpired,
	codeSessionMoved:    errLost,
	codeNoAuth:          fmt.Errorf("%w by an ACL", driver.ErrDenied),
	codeAuthFailed:      fmt.Errorf("%w: authentication failed", driver.ErrDenied),
	codeAuthRequired:    fmt.Errorf("%w: the server demands another kind of authentication", driver.ErrDenied),
	codeUnimplemented:   fmt.Errorf("%w: ZooKeeper 3.6 or later is needed", driver.ErrRejected),
	codeBadArguments:    fmt.Errorf("%w: bad arguments", driver.ErrRejected),
	codeInvalidACL:      fmt.Errorf("%w: an identity in readers or writers is not valid", driver.ErrRejected),
	codeQuotaExceeded:   fmt.Errorf("%w: a quota is used up", driver.ErrRejected),
	codeThrottled:       fmt.Errorf("%w: the request was throttled", driver.ErrUnavailable),
}

func (c code) Error() string {
	if meaning := meanings[c]; meaning != nil {
		return meaning.Error()
	}
	return fmt.Sprintf("ZooKeeper error %d", int32(c))
}

func (c code) Unwrap() error { return meanings[c] }

// isCondition reports whether c says that a znode was not as expected.
func (c code) isCondition() bool {
	return c == codeNoNode || c == codeBadVersion || c == codeEphemeralParent || c == codeNodeExists || c == codeNotEmpty
}

// culprit returns the index of the step that failed a multi, or -1. Earlier
// steps report success although they were rolled back, and later ones a filler.
func culprit(outcomes []outcome) int {
	for i, o := range outcomes {
		if o.code != codeOK {
			return i
		}
	}
	return -1
}
