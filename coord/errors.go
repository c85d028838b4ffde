package coord

import (
	"errors"
	"fmt"
	"slices"

	"github.com/quorate-go/quorate/coord/driver"
)

// ErrOutcomeUnknown says that a write may have been applied, or may yet be. It
// comes only when the session or the caller's context ended first. Every other
// error of a write says that it has not been applied and never will be.
var ErrOutcomeUnknown = errors.New("outcome unknown")

// A condition of the call does not hold.
var (
	ErrNotFound        = driver.ErrNotFound
	ErrExists          = driver.ErrExists
	ErrConflict        = driver.ErrConflict
	ErrNotEmpty        = driver.ErrNotEmpty
	ErrEphemeralParent = driver.ErrEphemeralParent
	// ErrFenced says that a transaction's guard belongs to something no longer held.
	ErrFenced = errors.New("fenced: no longer held")
)

// The input is wrong, and nothing was sent.
var (
	ErrConfig             = driver.ErrConfig
	ErrInvalidPath        = driver.ErrInvalidPath
	ErrTooLarge           = driver.ErrTooLarge
	ErrInvalidTransaction = errors.New("invalid transaction")
)

// The server would not, or could not, serve the call.
var (
	ErrDenied   = driver.ErrDenied
	ErrRejected = driver.ErrRejected
	// ErrUnavailable says that the retry policy or the connect timeout ran out.
	ErrUnavailable = driver.ErrUnavailable
)

// Why something is no longer held, as [context.Cause] reports it.
var (
	ErrReleased    = errors.New("released")
	ErrEvicted     = errors.New("node was deleted by someone else")
	ErrSessionLost = errors.New("session lost")
	// ErrClosed is also the error of every call to a closed client.
	ErrClosed = errors.New("client closed")
)

// An Error names the operation and the path that failed. In a transaction, it
// names the operation whose condition did not hold.
type Error struct {
	Op   string
	Path string
	Err  error
}

func (e *Error) Error() string {
	const longest = 200 // the path itself may be what is wrong
	if len(e.Path) > longest {
		return fmt.Sprintf("%s %q...: %v", e.Op, e.Path[:longest], e.Err)
	}
	return fmt.Sprintf("%s %q: %v", e.Op, e.Path, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

// failure names the operation and path in err, unless they are named already.
func failure(op, path string, err error) error {
	if _, named := err.(*Error); named || err == nil { //nolint:errorlint // only the outermost error counts
		return err
	}
	return &Error{Op: op, Path: path, Err: err}
}

func isAny(err error, targets ...error) bool {
	return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
}

// unmet reports whether a driver's error is a condition that did not hold.
func unmet(err error) bool {
	return isAny(err, ErrNotFound, ErrExists, ErrConflict, ErrNotEmpty, ErrEphemeralParent)
}

// refused reports whether a driver's error is one that trying again will not cure.
func refused(err error) bool {
	return isAny(err, ErrDenied, ErrRejected, ErrTooLarge, ErrConfig, ErrInvalidPath)
}

// definite reports whether a driver's error promises that a commit had no effect.
func definite(err error) bool {
	return unmet(err) || refused(err) || isAny(err, ErrUnavailable, driver.ErrExpired)
}

// A retryable is the failure of an attempt that had no effect and may be repeated.
type retryable struct{ error }

func isRetryable(err error) bool {
	_, ok := errors.AsType[retryable](err)
	return ok
}
