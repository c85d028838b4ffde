// Package driver is the contract between package coord and a backend.
//
// A backend translates five calls to its server's protocol and sorts the
// server's errors into definite, unknown and expired. Retries, deadlines,
// namespaces, validation, batching, watch sharing and resynchronisation are
// coord's work. Package conformance checks every rule stated here.
package driver

import (
	"context"
	"iter"
	"time"
)

// A Driver opens a new session on the server. It returns only once a server
// has accepted the session and the credentials in cfg. The context bounds the
// opening alone, and a failed call leaves no goroutine behind.
//
// Host names are resolved anew for every connection.
type Driver func(ctx context.Context, cfg Config) (Session, error)

// A Session is one session on the server, with the connections that serve it.
// Once expired it stays expired. Its methods are called concurrently, and
// return promptly when their context ends.
//
// Paths are absolute, lie at or under [Config.Namespace] and have been checked
// by coord. A driver neither keeps nor changes the slices that it is given.
type Session interface {
	// Read returns the nodes that q selects, in any order; none if there are
	// none. The result reflects every write completed before the call. Which
	// children exist is one snapshot; their data need not be.
	Read(ctx context.Context, q Query) ([]Node, error)

	// Commit applies all of ops at one revision, or none of them, and returns
	// one result for each. Conditions are judged on the state before.
	//
	// An error that wraps one of this package's errors, other than [ErrInDoubt],
	// promises that the commit has not been applied and never will be. Any other
	// error leaves the outcome unknown, and the driver must not send it again.
	Commit(ctx context.Context, ops []Op) ([]Result, error)

	// Watch yields a snapshot as current as a Read, then what changes, until
	// ctx ends or it yields an error. It never skips a change silently: when in
	// doubt it fails, and coord starts another. While renewals succeed, a watch
	// either keeps up or fails.
	Watch(ctx context.Context, q Query) iter.Seq2[Update, error]

	// Renew extends the session, confirmed by the server's leader. When it runs
	// out of time, the driver moves to another server if it knows one.
	Renew(ctx context.Context) (Grant, error)

	// Close ends the session, which deletes its ephemeral nodes. It stops the
	// session's goroutines even if the server cannot be reached before ctx
	// ends. It may be called again, and other calls then fail.
	Close(ctx context.Context) error
}

// A Grant says how long a renewed session is sure to live: for TTL, counted
// from Lag before the call to Renew began.
type Grant struct {
	TTL time.Duration // as granted, which need not be as asked
	Lag time.Duration // for servers that may note a renewal late
}
