package etcd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/quorate-go/quorate/coord/driver"
)

var errClosed = fmt.Errorf("%w: it was closed", driver.ErrExpired)

// is reports whether err is one of etcd's errors, raw from gRPC or converted.
func is(err error, targets ...error) bool {
	converted := rpctypes.Error(err)
	return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(converted, target) })
}

func tokenLapsed(err error) bool {
	return is(err, rpctypes.ErrInvalidAuthToken, rpctypes.ErrAuthOldRevision, rpctypes.ErrUserEmpty)
}

// refusal returns the driver's error for an answer that etcd gives only before
// it acts, and nil for any other. ErrNoSpace is not among them: the write that
// crosses the quota is applied, and then reported as failed.
func refusal(err error) error {
	var kind error
	switch {
	case is(err, rpctypes.ErrLeaseNotFound):
		kind = driver.ErrExpired
	case is(err, rpctypes.ErrNoLeader, rpctypes.ErrTooManyRequests, rpctypes.ErrAuthOldRevision):
		kind = driver.ErrUnavailable
	case is(err, rpctypes.ErrUserEmpty):
		return fmt.Errorf("%w: the server asks for a user and password: %w", driver.ErrDenied, rpctypes.Error(err))
	case is(err, rpctypes.ErrPermissionDenied, rpctypes.ErrAuthFailed, rpctypes.ErrInvalidAuthToken):
		kind = driver.ErrDenied
	case is(err, rpctypes.ErrRequestTooLarge, rpctypes.ErrTooManyOps), messageTooLarge(err):
		kind = driver.ErrTooLarge
	case is(err, rpctypes.ErrDuplicateKey, rpctypes.ErrLeaseTTLTooLarge, rpctypes.ErrNotCapable):
		kind = driver.ErrRejected
	default:
		return nil
	}
	return fmt.Errorf("%w: %w", kind, rpctypes.Error(err))
}

// doubt sorts the error of a write that may stand.
func doubt(ctx context.Context, err error) error {
	if is(err, rpctypes.ErrNoSpace, rpctypes.ErrCorrupt) {
		return fmt.Errorf("%w: %w", driver.ErrInDoubt, rpctypes.Error(err))
	}
	return reason(ctx, err)
}

func messageTooLarge(err error) bool {
	return status.Code(err) == codes.ResourceExhausted && strings.Contains(err.Error(), "message larger than max")
}

// harmless sorts the error of a call that changes no key, and so has no outcome
// to be unsure of.
func harmless(ctx context.Context, err error) error {
	if refused := refusal(err); refused != nil {
		return refused
	}
	if is(err, rpctypes.ErrNoSpace, rpctypes.ErrCorrupt) {
		return fmt.Errorf("%w: %w", driver.ErrRejected, rpctypes.Error(err))
	}
	return fmt.Errorf("%w: %w", driver.ErrUnavailable, reason(ctx, err))
}

// reason restores the context's error, which gRPC turns into a status. gRPC may
// notice a deadline a moment before the context does.
func reason(ctx context.Context, err error) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case status.Code(err) == codes.DeadlineExceeded:
		return context.DeadlineExceeded
	}
	return rpctypes.Error(err)
}

// gRPC keeps only the text of a failed connection's error.

func tlsRefused(err error) bool {
	return strings.Contains(err.Error(), "tls: ") || strings.Contains(err.Error(), "x509: ")
}

func hungUp(err error) bool {
	return status.Code(err) == codes.Unavailable && strings.Contains(err.Error(), "connection error") &&
		!strings.Contains(err.Error(), "while dialing")
}
