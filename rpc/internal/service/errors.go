package service

import (
	"context"
	"errors"

	"connectrpc.com/connect"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/codec"
	"github.com/quorate-go/quorate/recipes/counter"
	"github.com/quorate-go/quorate/recipes/discovery"
	"github.com/quorate-go/quorate/recipes/lock"
)

// ReasonKey is the metadata that tells apart errors with the same code.
const ReasonKey = "Quorate-Reason"

var (
	errInvalid      = errors.New("invalid request")
	errShuttingDown = errors.New("the server is shutting down")
	errOverloaded   = errors.New("the server is at its limit")
	errSilent       = errors.New("no keep-alive came within the lease's TTL")
	errNoLease      = errors.New("the lease has ended, or is not from this server")
)

// An error can match several of these, so the one that a caller must not miss comes first.
var reasons = []struct {
	err  error
	code connect.Code
	name string
}{
	{coord.ErrOutcomeUnknown, connect.CodeUnknown, "outcome-unknown"},
	{coord.ErrFenced, connect.CodeFailedPrecondition, "fenced"},
	{coord.ErrNotFound, connect.CodeNotFound, "not-found"},
	{coord.ErrExists, connect.CodeAlreadyExists, "exists"},
	{coord.ErrConflict, connect.CodeAborted, "conflict"},
	{coord.ErrNotEmpty, connect.CodeFailedPrecondition, "not-empty"},
	{coord.ErrEphemeralParent, connect.CodeFailedPrecondition, "ephemeral-parent"},
	{errInvalid, connect.CodeInvalidArgument, "invalid"},
	{coord.ErrInvalidPath, connect.CodeInvalidArgument, "invalid"},
	{coord.ErrInvalidTransaction, connect.CodeInvalidArgument, "invalid"},
	{coord.ErrConfig, connect.CodeInvalidArgument, "invalid"},
	{discovery.ErrInvalidInstance, connect.CodeInvalidArgument, "invalid"},
	{coord.ErrTooLarge, connect.CodeResourceExhausted, "too-large"},
	{coord.ErrDenied, connect.CodePermissionDenied, "denied"},
	{coord.ErrRejected, connect.CodeFailedPrecondition, "rejected"},
	{lock.ErrBusy, connect.CodeAborted, "busy"},
	{lock.ErrLimitMismatch, connect.CodeFailedPrecondition, "limit-mismatch"},
	{counter.ErrOverflow, connect.CodeOutOfRange, "overflow"},
	{codec.ErrMalformed, connect.CodeFailedPrecondition, "malformed"},
	{coord.ErrEvicted, connect.CodeAborted, "evicted"},
	{coord.ErrSessionLost, connect.CodeAborted, "session-lost"},
	{errSilent, connect.CodeDeadlineExceeded, "silent"},
	{errNoLease, connect.CodeNotFound, "no-lease"},
	{errOverloaded, connect.CodeResourceExhausted, "overloaded"},
	{errShuttingDown, connect.CodeUnavailable, "shutting-down"},
	{coord.ErrClosed, connect.CodeUnavailable, "shutting-down"},
	{coord.ErrUnavailable, connect.CodeUnavailable, "unavailable"},
	{context.DeadlineExceeded, connect.CodeDeadlineExceeded, "timeout"},
}

// coded gives err its code and reason, if it is one of the library's.
func coded(err error) error {
	for _, reason := range reasons {
		if errors.Is(err, reason.err) {
			wire := connect.NewError(reason.code, err)
			wire.Meta().Set(ReasonKey, reason.name)
			return wire
		}
	}
	return err
}
