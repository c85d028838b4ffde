package otelcoord

import (
	"context"
	"errors"

	"go.opentelemetry.io/otel/attribute"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/lock"
)

// An outcome is one of a few kinds of ending. The zero one is success.
type outcome struct {
	err   error
	name  string
	fault bool // as opposed to an answer that the caller expects now and then
}

// outcomes are in order of precedence, as an error may match several.
var outcomes = []outcome{
	{coord.ErrOutcomeUnknown, "outcome_unknown", true},
	{coord.ErrFenced, "fenced", true},
	{coord.ErrSessionLost, "session_lost", true},
	{coord.ErrEvicted, "evicted", true},
	{coord.ErrUnavailable, "unavailable", true},
	{coord.ErrDenied, "denied", true},
	{coord.ErrRejected, "rejected", true},
	{coord.ErrTooLarge, "too_large", true},
	{coord.ErrInvalidPath, "invalid", true},
	{coord.ErrInvalidTransaction, "invalid", true},
	{coord.ErrEphemeralParent, "invalid", true},
	{context.DeadlineExceeded, "timeout", true},
	{coord.ErrClosed, "closed", false},
	{context.Canceled, "canceled", false},
	{coord.ErrNotFound, "not_found", false},
	{coord.ErrExists, "exists", false},
	{coord.ErrConflict, "conflict", false},
	{coord.ErrNotEmpty, "not_empty", false},
	{lock.ErrBusy, "busy", false},
}

func classify(err error) outcome {
	if err == nil {
		return outcome{}
	}
	for _, o := range outcomes {
		if errors.Is(err, o.err) {
			return o
		}
	}
	return outcome{err, "_OTHER", true}
}

func (o outcome) attributes() []attribute.KeyValue {
	if o.err == nil {
		return nil
	}
	return []attribute.KeyValue{attribute.String("error.type", o.name)}
}
