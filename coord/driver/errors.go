package driver

import (
	"errors"
	"fmt"
)

// An operation's condition failed. Commit reports these inside an [OpError].
var (
	ErrNotFound        = errors.New("node does not exist")
	ErrExists          = errors.New("node already exists")
	ErrConflict        = errors.New("node has another version")
	ErrNotEmpty        = errors.New("node has children")
	ErrEphemeralParent = errors.New("an ephemeral node cannot have children")
)

// The call as a whole had no effect.
var (
	// ErrUnavailable says that trying again may work.
	ErrUnavailable = errors.New("server unavailable")
	// ErrExpired says that the server has ended the session.
	ErrExpired = errors.New("session expired")
	// ErrDenied says that a credential, certificate or permission is wrong.
	ErrDenied = errors.New("access denied")
	// ErrTooLarge says that the request is past a limit.
	ErrTooLarge = errors.New("too large")
	// ErrRejected is any other refusal that trying again will not cure.
	ErrRejected = errors.New("rejected by the server")
	// ErrConfig says that the URL or an option is wrong.
	ErrConfig = errors.New("invalid configuration")
)

// ErrInDoubt says that the server has refused a commit for good, and may have
// applied it first. It will not be applied later, so a read can tell.
var ErrInDoubt = errors.New("write failed")

// An OpError names an operation that made a commit fail. If several would,
// it may name any of them.
type OpError struct {
	Index int
	Err   error
}

func (e *OpError) Error() string { return fmt.Sprintf("operation %d: %v", e.Index, e.Err) }

func (e *OpError) Unwrap() error { return e.Err }
