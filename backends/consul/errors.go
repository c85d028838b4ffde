package consul

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"

	"github.com/hashicorp/consul/api"

	"github.com/quorate-go/quorate/coord/driver"
)

var (
	errClosed  = fmt.Errorf("%w: it was closed", driver.ErrExpired)
	errExpired = fmt.Errorf("%w: Consul no longer has it", driver.ErrExpired)
)

// classify wraps the error of a request in one of the driver's errors, if it
// proves that the request had no effect.
func classify(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if proof := refusal(err); proof != nil {
		return fmt.Errorf("%w: %w", proof, err)
	}
	if ctx.Err() != nil {
		// net/http reports the context's cause, which might pass for a proof.
		return fmt.Errorf("no answer from Consul: %w", ctx.Err())
	}
	return err
}

func refusal(err error) error {
	if status, ok := errors.AsType[api.StatusError](err); ok {
		return statusRefusal(status)
	}
	if handshakeFailed(err) {
		return driver.ErrDenied
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" {
		return driver.ErrUnavailable
	}
	return nil
}

func statusRefusal(status api.StatusError) error {
	switch {
	case status.Code == http.StatusUnauthorized, status.Code == http.StatusForbidden,
		containsAny(status.Body, "Permission denied", "ACL not found", "HTTP request to an HTTPS server"):
		return driver.ErrDenied
	case status.Code == http.StatusRequestEntityTooLarge:
		return driver.ErrTooLarge
	case status.Code == http.StatusTooManyRequests, strings.HasSuffix(status.Body, "No cluster leader"):
		return driver.ErrUnavailable
	case status.Code >= http.StatusMultipleChoices && status.Code < http.StatusInternalServerError:
		return driver.ErrRejected
	}
	return nil
}

func handshakeFailed(err error) bool {
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "remote error" {
		return containsAny(op.Err.Error(), "certificate", "handshake failure", "protocol version")
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return untrusted || errors.Is(err, http.ErrSchemeMismatch)
}

// agentAtFault reports whether another agent might do better.
func agentAtFault(err error) bool {
	return err != nil && !slices.ContainsFunc(
		[]error{driver.ErrDenied, driver.ErrTooLarge, driver.ErrRejected, driver.ErrExpired},
		func(final error) bool { return errors.Is(err, final) })
}

// harmless marks the error of a request whose outcome does not matter, such as
// a read, as one that trying again may cure.
func harmless(err error) error {
	if agentAtFault(err) && !errors.Is(err, driver.ErrUnavailable) {
		return fmt.Errorf("%w: %w", driver.ErrUnavailable, err)
	}
	return err
}

func containsAny(text string, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}
